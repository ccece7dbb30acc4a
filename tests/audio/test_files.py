import shutil
import sys
import tracemalloc

import numpy as np
import pytest
import soundfile
import soxr

from online_indexer.audio.file import AudioFile, audio_files
from online_indexer.runtime.bundled import bundled
from online_indexer.runtime.errors import IndexerError
from tests.support.speech import excerpt, ffmpeg

RATE, SECONDS = 16000, 6


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    samples, rate = soundfile.read(bundled("demos/discussion.opus"))
    path = tmp_path_factory.mktemp("clean") / "clean.wav"
    soundfile.write(path, soxr.resample(samples[: SECONDS * rate], rate, RATE), RATE, "PCM_16")
    return path


@pytest.fixture
def without_media(monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)


def decode(path):
    with AudioFile(path) as audio:
        return np.concatenate([np.empty((0, audio.channels), np.float32), *audio.blocks()]), audio


def likeness(samples, rate, clean):
    """The correlation with the clean samples, within 10 ms."""
    ours, theirs = soxr.resample(samples[:, 0], rate, RATE), soundfile.read(clean)[0]
    count = min(len(ours), len(theirs))
    return max(np.corrcoef(ours[lag:count], theirs[: count - lag])[0, 1] for lag in range(RATE // 100))


def with_stated_size(clean, path, size):
    content = bytearray(clean.read_bytes())
    content[4:8], content[40:44] = (size and size + 36).to_bytes(4, "little"), size.to_bytes(4, "little")
    path.write_bytes(content)
    return path


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("8-bit.wav", "-c:a pcm_u8"),
        ("24-bit.wav", "-c:a pcm_s24le -ar 96000"),
        ("float.wav", "-c:a pcm_f32le -ac 2"),
        ("mu-law.wav", "-c:a pcm_mulaw -ar 8000"),
        ("rf64.wav", "-rf64 always"),
        ("Réunion du 3 mai.FLAC", "-ar 44100 -ac 6 -af pan=5.1|FL=c0"),
        ("a.aiff", ""),
        ("a.MP3", "-b:a 24k"),
        ("a.ogg", ""),
        ("a.opus", ""),
        ("10:30 call.m4a", "-ar 44100 -ac 2"),
        ("video.mp4", "-f lavfi -i color=s=16x16:r=1 -shortest -c:v mpeg4"),
        ("a.webm", "-ac 2"),
    ],
)
def test_every_form_decodes_to_the_clean_samples_in_silence(name, options, clean, tmp_path, capfd):
    ffmpeg("-i", clean, *options.split(), tmp_path / name)
    samples, audio = decode(tmp_path / name)
    assert samples.dtype == np.float32
    assert len(samples) / audio.sample_rate == pytest.approx(SECONDS, abs=0.1)
    assert likeness(samples, audio.sample_rate, clean) > 0.95
    assert not audio.truncated
    assert capfd.readouterr() == ("", "")


def test_blocks_have_the_asked_length_and_join_exactly(clean, tmp_path):
    ffmpeg("-i", clean, tmp_path / "a.mp3")  # seeking between reads would corrupt it
    with AudioFile(tmp_path / "a.mp3") as audio:
        blocks = list(audio.blocks(seconds=0.7))
    assert [len(block) for block in blocks] == [11200] * 8 + [6400]
    np.testing.assert_allclose(np.concatenate(blocks)[:, 0], soundfile.read(tmp_path / "a.mp3")[0], atol=1e-6)


@pytest.mark.parametrize("suffix", ["wav", "aiff", "flac", "mp3", "ogg", "opus", "webm"])
def test_a_truncated_file_gives_what_it_has_and_says_so(suffix, clean, tmp_path, capfd):
    path = tmp_path / f"a.{suffix}"
    ffmpeg("-i", clean, path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 7 // 10])
    samples, audio = decode(path)
    assert (audio.truncated, audio.damaged) == (True, False)
    assert 2.5 < len(samples) / audio.sample_rate < 5
    assert likeness(samples, audio.sample_rate, clean) > 0.95
    assert capfd.readouterr() == ("", "")


def with_zeros(path, *shares):
    """Overwrite a twentieth of the file at each of these places."""
    content = bytearray(path.read_bytes())
    length = len(content) // 20
    for start in (round(share * len(content)) for share in shares):
        content[start : start + length] = bytes(length)
    path.write_bytes(content)
    return path


def test_a_damaged_flac_file_is_read_to_its_end_with_true_times(clean, tmp_path):
    whole, _ = decode(clean)
    soundfile.write(tmp_path / "a.flac", whole, RATE)
    samples, audio = decode(with_zeros(tmp_path / "a.flac", 0.3, 0.7))
    assert (audio.truncated, audio.damaged, len(samples)) == (False, True, len(whole))
    lost = samples != whole
    assert 0.1 < lost.mean() < 0.25
    assert not samples[lost].any()


@pytest.mark.parametrize("suffix", ["ogg", "opus", "mp3"])
def test_damage_in_the_middle_is_named(suffix, clean, tmp_path):
    ffmpeg("-i", clean, "-b:a", "64k", tmp_path / f"a.{suffix}")
    _, audio = decode(with_zeros(tmp_path / f"a.{suffix}", 0.5))
    assert (audio.truncated, audio.damaged) == (False, True)


@pytest.mark.parametrize("options", [[], ["-write_xing", "0"]])
def test_a_damaged_mp3_file_is_read_to_its_end_with_nearly_true_times(options, clean, tmp_path, capfd):
    ffmpeg("-i", clean, "-b:a", "64k", *options, tmp_path / "a.mp3")
    whole = decode(tmp_path / "a.mp3")[0].ravel()
    samples = decode(with_zeros(tmp_path / "a.mp3", 0.3, 0.7))[0].ravel()
    match = (
        np.correlate(samples[-RATE:], whole[-RATE // 2 : -RATE // 4]) / np.square(whole[-RATE // 2 : -RATE // 4]).sum()
    )
    assert match.max() > 0.99
    assert len(samples) == pytest.approx(len(whole), abs=0.15 * RATE)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("form", ["wav", "flac"])
def test_a_file_saved_from_a_pipe_has_no_true_length_but_is_whole(form, clean, tmp_path):
    (tmp_path / "a").write_bytes(ffmpeg("-i", clean, "-f", form, "-"))
    samples, audio = decode(tmp_path / "a")
    assert np.array_equal(samples, decode(clean)[0])
    assert not audio.truncated


@pytest.mark.parametrize("shape", ["apad=pad_dur=10", "adelay=1000"])
def test_a_variable_rate_mp3_without_a_length_tag_is_read_whole(shape, clean, tmp_path):
    """Its length is guessed from the first frame: too short after a loud start, too long after a silent one."""
    loud = excerpt(tmp_path / "loud.wav", clean, start=2)
    ffmpeg("-i", loud, "-af", shape, "-q:a", "2", "-write_xing", "0", tmp_path / "a.mp3")
    samples, audio = decode(tmp_path / "a.mp3")
    expected = np.frombuffer(ffmpeg("-i", tmp_path / "a.mp3", "-f", "f32le", "-"), np.float32)
    np.testing.assert_allclose(samples[:, 0], expected, atol=1e-3)
    assert not audio.truncated


def test_joined_mp3_files_are_read_whole(clean, tmp_path):
    ffmpeg("-i", clean, tmp_path / "a.mp3")
    (tmp_path / "twice.mp3").write_bytes((tmp_path / "a.mp3").read_bytes() * 2)
    assert len(decode(tmp_path / "twice.mp3")[0]) == 2 * SECONDS * RATE


@pytest.mark.parametrize("size", [0, 3200])
def test_a_wav_that_a_crashed_recorder_left_is_read_whole(size, clean, tmp_path):
    samples, audio = decode(with_stated_size(clean, tmp_path / "a.wav", size))
    assert np.array_equal(samples, decode(clean)[0])
    assert not audio.truncated


def test_without_the_extra_a_zero_length_header_is_refused(clean, tmp_path, without_media):
    with pytest.raises(IndexerError, match=r"zero length.*media"):
        AudioFile(with_stated_size(clean, tmp_path / "a.wav", 0))


def test_tags_after_the_samples_are_not_audio(clean, tmp_path, without_media):
    (tmp_path / "a.wav").write_bytes(clean.read_bytes() + b"id3 " + (90000).to_bytes(4, "little") + bytes(90000))
    assert len(decode(tmp_path / "a.wav")[0]) == SECONDS * RATE


def test_a_wav_that_really_is_empty_is_no_error(tmp_path, without_media):
    soundfile.write(tmp_path / "a.wav", np.empty(0), RATE)
    assert len(decode(tmp_path / "a.wav")[0]) == 0


def test_without_the_extra_m4a_names_it(clean, tmp_path, without_media):
    ffmpeg("-i", clean, tmp_path / "a.m4a")
    with pytest.raises(IndexerError, match=r"a\.m4a needs the media extra"):
        AudioFile(tmp_path / "a.m4a")


def test_what_is_not_audio_is_refused_with_its_cause(tmp_path):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "notes.wav").write_text("Minutes of the meeting\n" * 50)
    ffmpeg("-f", "lavfi", "-i", "color=s=16x16:r=1:d=1", "-c:v", "mpeg4", tmp_path / "mute.mp4")
    causes = {
        "missing.wav": "No such file",
        ".": "Is a directory",
        "empty.wav": "is empty",
        "notes.wav": "not audio",
        "mute.mp4": "no audio track",
    }
    for name, cause in causes.items():
        with pytest.raises(IndexerError, match=cause):
            AudioFile(tmp_path / name)


def test_a_playlist_does_not_open_other_files(clean, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(clean, "private.wav")
    (tmp_path / "a.m4a").write_text("ffconcat version 1.0\nfile private.wav\n")
    with pytest.raises(IndexerError, match="not audio"):
        AudioFile("a.m4a")


@pytest.mark.parametrize(("rate", "channels", "cause"), [(4000, 1, "4000 Hz"), (768000, 1, "Hz"), (8000, 65, "65 ch")])
def test_audio_past_a_limit_is_refused(rate, channels, cause, tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros((10, channels)), rate)
    with pytest.raises(IndexerError, match=cause):
        AudioFile(tmp_path / "a.wav")


def test_a_long_file_is_never_held_whole(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros(300 * RATE, np.int16), RATE)
    tracemalloc.start()
    with AudioFile(tmp_path / "a.wav") as audio:
        frames = sum(map(len, audio.blocks()))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert frames == 300 * RATE
    assert peak < frames * 4 / 20


def test_recordings_are_found_at_any_depth_and_in_any_case(tmp_path):
    (tmp_path / "b.wav").mkdir()
    for name in ("c.M4A", "b.wav/a.opus", "a.flac", "a.rttm", "._a.flac"):
        (tmp_path / name).touch()
    assert audio_files(tmp_path) == [tmp_path / name for name in ("a.flac", "b.wav/a.opus", "c.M4A")]
