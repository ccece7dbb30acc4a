"""Recordings whose timestamps, packets or formats are not one clean run."""

import numpy as np
import pytest
import soundfile
import soxr
from scipy.signal import correlate

from online_indexer.audio.file import AudioFile
from online_indexer.runtime.bundled import bundled
from online_indexer.runtime.errors import IndexerError
from tests.support.speech import excerpt, ffmpeg

RATE = 16000
VIDEO = ["-f", "lavfi", "-i", "color=s=16x16:r=5:d=11"]


@pytest.fixture
def clean(tmp_path):
    return excerpt(tmp_path / "clean.wav", bundled("demos/discussion.opus"), seconds=6)


def decode(path, **options):
    with AudioFile(path, **options) as audio:
        return soxr.resample(np.concatenate(list(audio.blocks())), audio.sample_rate, RATE)[:, 0], audio


def place(samples, clean, second, after=0):
    """When that second of the clean recording is heard."""
    part = soundfile.read(clean)[0][second * RATE : (second + 1) * RATE]
    return after + correlate(samples[after * RATE :], part, "valid").argmax() / RATE


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_sound_that_starts_late_keeps_the_videos_times(suffix, clean, tmp_path):
    ffmpeg(*VIDEO, "-itsoffset", 5, "-i", clean, "-c:v", "mpeg2video", "-c:a", "aac", tmp_path / f"a.{suffix}")
    samples, audio = decode(tmp_path / f"a.{suffix}")
    assert place(samples, clean, 2) == pytest.approx(7, abs=0.08)
    assert not audio.truncated


def test_a_hole_is_silence(clean, tmp_path):
    ffmpeg("-i", clean, "-af", "aselect='not(between(t,2,3.5))'", "-c:a", "pcm_s16le", tmp_path / "a.mkv")
    samples, audio = decode(tmp_path / "a.mkv")
    assert [place(samples, clean, second) for second in (1, 4)] == pytest.approx([1, 4], abs=0.002)
    assert not samples[round(2.3 * RATE) : round(3.4 * RATE)].any()
    assert not audio.truncated


def test_a_bad_packet_costs_only_itself(clean, tmp_path):
    ffmpeg("-i", clean, tmp_path / "a.m4a")
    content = bytearray((tmp_path / "a.m4a").read_bytes())
    content[len(content) // 3 : len(content) // 3 + 900] = b"\xff" * 900
    (tmp_path / "a.m4a").write_bytes(content)
    samples, audio = decode(tmp_path / "a.m4a")
    assert place(samples, clean, 4) == pytest.approx(4, abs=0.01)
    assert (audio.damaged, audio.truncated) == (True, False)


@pytest.mark.parametrize("second_format", ["", "-ac 2", "-ac 2 -ar 44100"])
@pytest.mark.parametrize("suffix", ["aac", "ts", "mp3", "ogg", "opus"])
def test_joined_parts_are_read_whole_whatever_their_formats(suffix, second_format, clean, tmp_path):
    ffmpeg("-i", clean, tmp_path / f"a.{suffix}")
    ffmpeg(
        "-i",
        clean,
        *second_format.replace("44100", "48000" if suffix == "opus" else "44100").split(),
        tmp_path / f"b.{suffix}",
    )
    (tmp_path / f"c.{suffix}").write_bytes(b"".join((tmp_path / f"{part}.{suffix}").read_bytes() for part in "ab"))
    samples, audio = decode(tmp_path / f"c.{suffix}")
    assert len(samples) / RATE == pytest.approx(12, abs=0.25)
    assert place(samples, clean, 4, after=6) == pytest.approx(10, abs=0.25)
    assert (audio.damaged, audio.truncated) == (False, False)
    if suffix in ("ogg", "opus"):
        assert audio.duration == pytest.approx(12, abs=0.05)


def test_tags_that_are_not_utf_8_do_no_harm(clean, tmp_path):
    ffmpeg("-i", clean, "-metadata", "title=Reunion", "-metadata:s:a", "title=Reunion", tmp_path / "a.mka")
    (tmp_path / "a.mka").write_bytes((tmp_path / "a.mka").read_bytes().replace(b"Reunion", b"R\xe9union"))
    assert len(decode(tmp_path / "a.mka")[0]) / RATE == pytest.approx(6, abs=0.1)


def test_one_channel_can_be_read_alone(clean, tmp_path):
    ffmpeg("-i", clean, "-af", "pan=stereo|c1=c0", tmp_path / "a.wav")
    samples, audio = decode(tmp_path / "a.wav", channel=2)
    assert audio.channels == 1
    assert np.array_equal(samples, decode(clean)[0])
    assert not decode(tmp_path / "a.wav", channel=1)[0].any()
    with pytest.raises(IndexerError, match="no channel 3: it has 2"):
        AudioFile(tmp_path / "a.wav", channel=3)
