"""Words and voices together: logs that are linked to their recordings, and `index --transcribe`."""

import json
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from online_indexer import Engine, Library, read_log
from online_indexer.batch.diarizing import diarize_recording
from online_indexer.batch.recording import AudioInput
from online_indexer.library import playback
from online_indexer.output import edits
from online_indexer.output.log import append_to_log
from online_indexer.runtime.bundled import bundled
from online_indexer.runtime.clock import RATE
from tests.support.engines import demo_samples, loaded
from tests.support.meetings import said, write_log
from tests.support.pulse import Room
from tests.support.speech import COMMAND, command, ffmpeg
from tests.support.whisper import whisper_folder

SCRIPT = json.loads(bundled("demos/discussion.json").read_text("utf-8"))["segments"]
SECONDS = 26  # of the demo: the chair speaks until 12 s, and then John


def demo(start, end):
    return demo_samples()[start * RATE : end * RATE]


@pytest.fixture(scope="module")
def indexed(tmp_path_factory):
    """A library that holds the recording, and the events of its log."""
    folder = tmp_path_factory.mktemp("meeting")
    soundfile.write(audio := folder / "meeting.wav", demo(0, SECONDS), RATE)
    Library(folder / "library").index(audio)
    words = [
        word
        for each in SCRIPT
        if each["end"] < SECONDS + 0.5
        for word in said(each["start"], each["end"], each["text"])
    ]
    return audio, [*diarize_recording(AudioInput(audio), engine := loaded("gmm"), engine.settings), *words]


@pytest.fixture
def library(indexed, tmp_path):
    return Library(shutil.copy(indexed[0].with_name("library"), tmp_path))


def speakers(library, text, **options):
    return [hit.speaker for hit in library.search(text, **options).hits]


def test_a_voice_that_is_enrolled_later_is_named_and_found_with_its_words(indexed, library, tmp_path):
    audio, events = indexed
    library.index(log := write_log(tmp_path / "notes.jsonl", events))
    assert [(hit.recording, hit.log, hit.speaker) for hit in library.search("walked").hits] == [
        (str(audio), str(log), "S2")
    ]
    library.enroll("John", demo(66, 73))
    assert (speakers(library, "walked", speaker="john"), speakers(library, "council")) == (["John"], ["S1"])
    hits = sorted(library.find("John").hits)
    assert " ".join(hit.text for hit in hits) == " ".join(each["text"] for each in SCRIPT if 12 < each["start"] < 25)
    assert f"{audio}: I walked over" in command("find", "John", "--library", library.path).stdout
    library.rename("John", "Jon")
    assert speakers(library, "walked") == ["Jon"]
    library.forget("Jon")
    assert (speakers(library, "walked"), b"Jon" in library.path.read_bytes()) == (["S2"], False)

    library.enroll("John", demo(66, 73))
    append_to_log(log, [edits.name(read_log(log), "S1", "John")])  # the user knows better
    library.index()
    assert (speakers(library, "council"), speakers(library, "walked")) == (["John"], ["S2"])
    assert (library.remove(audio), library.transcripts(), b"council" in library.path.read_bytes()) == (2, [], False)


def without_digest(events, source):
    return [replace(events[0], source=source, settings={}), *events[1:]]


def test_a_live_log_is_linked_by_its_name_and_pauses_and_a_namesake_is_not(indexed, library, tmp_path):
    audio, events = indexed
    (tmp_path / "other").mkdir()
    soundfile.write(other := tmp_path / "other" / "meeting.wav", demo(28, 28 + SECONDS), RATE)
    others = diarize_recording(AudioInput(other), loaded("gmm"), loaded("gmm").settings)
    logs = {
        write_log(tmp_path / "replayed.jsonl", without_digest(events, "meeting.wav")): audio,
        write_log(tmp_path / "meeting.jsonl", without_digest(events, "Built-in microphone")): audio,
        write_log(tmp_path / "unrelated.jsonl", without_digest(events, "interview.wav")): None,
        write_log(other.with_suffix(".jsonl"), others): None,
    }
    library.index(*logs)
    assert {each.path: each.recording for each in library.transcripts()} == logs
    library.index(other)
    assert {each.path: each.recording for each in library.transcripts()} == logs | {other.with_suffix(".jsonl"): other}


def test_a_search_says_when_names_wait_for_another_model(indexed, library, tmp_path):
    library.index(write_log(tmp_path / "notes.jsonl", indexed[1]))
    Library(library, model=bundled("tests/data/0.2.0/model.npz")).enroll("John", demo(66, 73), force=True)
    assert (speakers(library, "walked"), library.search("walked").unnamed) == (["S2"], 1)
    library.refresh()
    assert (speakers(library, "walked"), library.search("walked").unnamed) == (["John"], 0)


def test_index_transcribes_a_folder_once_and_a_log_takes_the_place_of_its_words(tmp_path):
    (folder := tmp_path / "audio").mkdir()
    soundfile.write(audio := folder / "john.flac", demo(12, 20), RATE)
    library, options = Library(tmp_path / "library"), {"transcribe": True, "asr_model": whisper_folder()}
    library.enroll("John", demo(20, 26), demo(66, 73))
    done = command("index", folder, "--transcribe", "--asr-model", whisper_folder(), "--library", library.path)
    assert (done.stdout, done.stderr) == (
        "Indexed 1 recording, and transcribed 1 recording; 0 unchanged, 0 failed\n",
        "",
    )
    assert [(hit.recording, hit.log, hit.speaker) for hit in library.search("yesterday").hits] == [
        (str(audio), None, "John")
    ]
    assert (library.index(folder, **options).transcribed, list(folder.iterdir())) == ([], [audio])

    events = diarize_recording(AudioInput(audio), engine := Engine(), engine.settings)
    log = write_log(folder / "john.jsonl", [*events, *said(1, 2, "Corrected yesterday.")])
    assert library.index(folder, **options).transcribed == []
    assert [(hit.log, hit.speaker) for hit in library.search("yesterday").hits] == [(str(log), "John")]


def test_truncated_and_damaged_audio_is_reported(tmp_path):
    soundfile.write(whole := tmp_path / "whole.flac", demo(0, 8), RATE)
    soundfile.write(cut := tmp_path / "cut.wav", demo(0, 8), RATE)
    cut.write_bytes(cut.read_bytes()[: 2 * 5 * RATE])
    ffmpeg("-i", whole, damaged := tmp_path / "damaged.m4a")
    content = bytearray(damaged.read_bytes())
    content[20_000:24_000] = np.random.default_rng(0).bytes(4000)
    damaged.write_bytes(content)
    assert [line.split(": ")[1] for line in command("index", tmp_path).stderr.splitlines()] == [
        f"{cut} is cut short",
        f"{damaged} is damaged in places",
    ]


@pytest.mark.parametrize("suffix", [".flac", ".mka"])
def test_the_stretch_to_play_is_the_same_with_and_without_seeking(indexed, tmp_path, suffix):
    ffmpeg("-i", indexed[0], "-c:a", "flac", path := tmp_path / f"meeting{suffix}")
    with AudioInput(path).open() as audio:
        assert playback._stretch(audio, 9, 12)[:, 0] == pytest.approx(demo(9, 12), abs=1e-4)


def test_a_hit_is_played_from_the_recording_beside_its_log(indexed, tmp_path):
    shutil.copy(indexed[0], tmp_path)
    Library().index(write_log(tmp_path / "notes.jsonl", indexed[1]))
    with Room() as room:
        recorder = room.start(
            "parec", "-d", "room.monitor", "--rate=16000", "--channels=1", "--latency-msec=50", stdout=subprocess.PIPE
        )
        recorder.stdout.read(2)
        assert room.start(COMMAND, "search", "walked", "--play").wait(60) == 0
        recorder.terminate()
        heard = np.frombuffer(recorder.stdout.read(), "<i2") / 2**15
    sentence = demo_samples()[round(12.56 * RATE) : round(14.11 * RATE)]
    assert np.sum(heard**2) == pytest.approx(np.sum(sentence**2), rel=0.25)
