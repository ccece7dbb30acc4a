import resource
import stat
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

from online_indexer.batch.speaker_audio import gain
from online_indexer.evaluation.rttm import read_rttm
from online_indexer.events import End, Turn
from online_indexer.output.log import to_line
from online_indexer.runtime.bundled import bundled
from tests.support.engines import demo_samples
from tests.support.speech import command, refusal

RATE = 44_100
SPANS = read_rttm(bundled("demos/discussion.rttm"))[:4]
WHO = {"ljspeech": ("S1", None), "john": ("S2", "../Zoë: O'Neil")}


@pytest.fixture
def meeting(tmp_path):
    samples = soxr.resample(demo_samples(34), 16_000, RATE)
    soundfile.write(tmp_path / "talk.wav", np.column_stack([samples / 2, samples / 4]), RATE, "PCM_16")
    turns = [Turn(id, start, end, *WHO[who], 1.0) for id, (start, end, who) in enumerate(SPANS)]
    (tmp_path / "log").write_text("".join(map(to_line, [*turns, End(34.0, 30.0, 2, 4)])))
    return tmp_path / "log", tmp_path / "talk.wav", tmp_path / "tracks"


def test_each_track_is_private_full_length_and_holds_its_speaker_alone(meeting):
    paths = [Path(line) for line in command("tracks", *meeting).stdout.splitlines()]
    assert paths == sorted(meeting[2].iterdir()) == [meeting[2] / "S1.flac", meeting[2] / "S2-_Zoë_O'Neil.flac"]
    source, _ = soundfile.read(meeting[1])
    times = np.arange(len(source)) / RATE
    for path, who in zip(paths, WHO, strict=True):
        track, rate = soundfile.read(path)
        assert (track.shape, rate, stat.S_IMODE(path.stat().st_mode)) == (source.shape, RATE, 0o600)
        depth = np.max([np.minimum(times - start, end - times) for start, end, name in SPANS if name == who], axis=0)
        assert np.array_equal(track[depth > 0.011], source[depth > 0.011])
        assert not track[depth < -0.011].any()


def test_a_recording_that_seems_to_be_another_is_taken_with_force(meeting):
    log, _, folder = meeting
    soundfile.write(other := log.with_name("other.wav"), demo_samples(20), 16_000)
    assert "--force" in refusal("tracks", log, other, folder)
    assert command("tracks", log, other, folder, "--force").returncode == 0
    assert [soundfile.info(path).duration for path in folder.iterdir()] == [20, 20]


def test_fades_are_gradual_and_abutting_turns_have_no_dip():
    times = np.arange(4000) / 1000
    first, second = gain(np.array([[0.5, 1], [1, 2]]), times), gain(np.array([[2.0, 3]]), times)
    assert np.abs(np.diff(first)).max() == pytest.approx(0.05)
    assert (first + second)[510:2990] == pytest.approx(1)


def test_a_refusal_leaves_no_track_and_overwrites_nothing(meeting):
    log, _, folder = meeting
    soundfile.write(other := log.with_name("other.wav"), demo_samples(20), 16_000)
    assert "that the log was made of" in refusal("tracks", log, other, folder)
    assert not folder.exists()
    command("tracks", *meeting)
    first, second = sorted(folder.iterdir())
    largest, kept = max(path.stat().st_size for path in (first, second)), second.read_bytes()
    first.unlink()
    assert "already exists" in refusal("tracks", *meeting)
    assert [path.read_bytes() for path in folder.iterdir()] == [kept]
    second.unlink()
    for size in (100_000, largest - 5):
        full = {"preexec_fn": lambda size=size: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}
        assert "has room" in refusal("tracks", *meeting, **full)
        assert not list(folder.iterdir())
