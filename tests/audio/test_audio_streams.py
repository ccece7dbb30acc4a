"""Files with several audio streams, surround sound, or a date."""

import numpy as np
import pytest
import soundfile

from online_indexer import IndexerError, diarize
from online_indexer.audio.file import AudioFile
from online_indexer.audio.media import MediaDecoder
from online_indexer.runtime.clock import RATE
from tests.support.engines import demo_samples, loaded
from tests.support.speech import ffmpeg

SECONDS = 8


def voice(start, at=0, seconds=4, length=SECONDS):
    """The demo's speakers begin at 1, 13 and 35 s."""
    samples = np.zeros(length * RATE, np.float32)
    samples[at * RATE : (at + seconds) * RATE] = demo_samples()[start * RATE : (start + seconds) * RATE] / 2
    return samples


def video(path, streams, *options, picture=SECONDS, codec="aac"):
    inputs = ["-f", "lavfi", "-i", f"color=s=16x16:r=5:d={picture}"]
    for number, samples in enumerate(streams):
        soundfile.write(wav := path.with_name(f"stream{number}.wav"), samples, RATE)
        inputs += ["-i", wav]
    maps = [word for number in range(len(streams) + 1) for word in ("-map", number)]
    ffmpeg(*inputs, *maps, "-c:v", "mpeg4", "-c:a", codec, *options, path)
    return path


def read(path, **options):
    with AudioFile(path, **options) as audio:
        return np.concatenate(list(audio.blocks())), audio


def sounding(samples, rate=RATE):
    """For each channel, the first and the last second in which it sounds."""
    seconds = samples[: len(samples) // rate * rate].reshape(-1, rate, samples.shape[1])
    seconds = seconds[:, rate // 10 : -rate // 10].std(axis=1).T > 0.005  # AAC delays the sound by a frame
    return [tuple(np.flatnonzero(each)[[0, -1]]) if each.any() else None for each in seconds]


@pytest.mark.parametrize("suffix", ["mkv", "mp4", "ts"])
def test_every_stream_is_heard_whatever_its_rate_and_length(tmp_path, suffix):
    stereo = np.column_stack([voice(13, at=4), 0 * voice(13)])
    path = video(tmp_path / f"a.{suffix}", [voice(1, length=5), stereo], "-ar:a:1", 48_000)
    samples, audio = read(path)
    assert (audio.sample_rate, audio.heard, audio.left_out, audio.truncated) == (48_000, (1, 2, 3), [], False)
    assert sounding(samples, 48_000) == [(0, 3), (4, 7), None]
    assert sounding(read(path, channel=2)[0], 48_000) == [(4, 7)]
    with pytest.raises(IndexerError, match="no channel 4: it has 3"):
        AudioFile(path, 4)


def test_the_tracks_of_an_ogg_file_are_streams_too(tmp_path):
    path = video(tmp_path / "a.mkv", [voice(1), voice(13, at=4)])
    ffmpeg("-i", path, "-map", "0:a", "-c:a", "libvorbis", tmp_path / "a.ogg")
    assert sounding(read(tmp_path / "a.ogg")[0]) == [(0, 3), (4, 7)]


def test_a_talker_on_each_stream_is_a_speaker(tmp_path):
    turns = diarize(video(tmp_path / "a.mkv", [voice(1), voice(13, at=4)]), loaded("gmm")).turns
    assert [(turn.speaker, round(turn.end)) for turn in (turns[0], turns[-1])] == [("S1", 4), ("S2", 8)]


def test_a_dub_is_left_out_and_can_be_chosen(tmp_path):
    tags = "-metadata:s:a:0", "language=fra", "-metadata:s:a:1", "language=eng"
    path = video(tmp_path / "a.mkv", [voice(1), voice(13, at=4)], *tags, "-disposition:a:0", 0, "-disposition:a:1", 1)
    samples, audio = read(path)
    assert sounding(samples) == [(4, 7)]
    assert audio.left_out == ["audio stream 1 (channel 1) is left out, as it is in another language (fra, not eng)"]
    assert sounding(read(path, channel=1)[0]) == [(0, 3)]


def test_copies_mixes_and_silence_are_left_out(tmp_path):
    own, far = voice(1), voice(13, at=3)
    streams = [own + far / 2, own, far, np.roll(own, 600) / 4, 0 * own]
    _, audio = read(video(tmp_path / "a.mkv", streams, "-c:a:3", "libmp3lame", "-ar:a:3", 22_050))
    assert audio.heard == (2, 3)
    assert [remark.partition(", as it is ")[2] for remark in audio.left_out] == [
        "a mix of streams 2 and 3",
        "a copy of stream 2",
        "silent",
    ]


def test_streams_with_the_same_bytes_are_left_out_without_decoding(tmp_path, monkeypatch):
    path = video(tmp_path / "a.mkv", [voice(1)] * 3)
    monkeypatch.setattr(MediaDecoder, "chunks", lambda _: pytest.fail("a stream was decoded"))
    with AudioFile(path) as audio:
        assert (audio.heard, [remark[-18:] for remark in audio.left_out]) == ((1,), ["a copy of stream 1"] * 2)


@pytest.mark.parametrize("share", [0, 1], ids=["silent until then", "a copy until then"])
def test_a_stream_with_one_late_remark_of_its_own_is_heard(tmp_path, share):
    own = voice(1, seconds=10, length=40)
    late = share * own + voice(13, at=37, seconds=1, length=40) / 4
    assert read(video(tmp_path / "a.mkv", [own, late], codec="flac"))[1].heard == (1, 2)


@pytest.mark.parametrize(("name", "codec"), [("a.mkv", "ac3"), ("a.flac", "flac"), ("a.ogg", "libvorbis")])
def test_of_surround_sound_only_the_dialogue_is_heard(tmp_path, name, codec):
    centre, crowd = voice(1, at=1, seconds=6), voice(13, seconds=8) / 4
    soundfile.write(
        wav := tmp_path / "six.wav", np.column_stack([centre / 4, crowd, centre, 0 * centre, crowd, crowd]), RATE
    )
    ffmpeg("-i", wav, "-c:a", codec, "-ar", 48_000, tmp_path / name)
    samples, audio = read(tmp_path / name)
    assert sounding(samples, 48_000) == [(1, 6)]
    assert samples.std() == pytest.approx(centre.std(), rel=0.1)
    assert "only the dialogue in the centre" in audio.left_out[0]
    assert read(tmp_path / name, centre_only=False)[1].channels == 6


@pytest.mark.parametrize("unused", [None, 2, 3])
def test_six_microphones_are_not_surround_sound(tmp_path, unused):
    talkers = [voice(1 + number, at=number, seconds=1) * (number != unused) for number in (2, 1, 0, 3, 4, 5)]
    soundfile.write(tmp_path / "a.flac", np.column_stack(talkers), RATE)
    assert read(tmp_path / "a.flac")[1].heard == (1, 2, 3, 4, 5, 6)


def test_surround_sound_with_an_empty_centre_is_heard_whole(tmp_path):
    speech = voice(1)
    path = video(tmp_path / "a.mp4", [np.column_stack([speech, speech, *[0 * speech] * 4])])
    assert read(path)[1].channels == 6


@pytest.mark.parametrize(("suffix", "codec"), [("mkv", "aac"), ("mp4", "aac"), ("wmv", "wmav2"), ("avi", "mp3")])
def test_a_longer_picture_does_not_make_the_sound_cut_short(tmp_path, suffix, codec):
    options = ("-movflags", "faststart") if suffix == "mp4" else ()
    path = video(tmp_path / f"a.{suffix}", [voice(1, seconds=8)], *options, picture=11, codec=codec)
    assert not read(path)[1].truncated
    if suffix in ("mkv", "mp4"):
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
        assert read(path)[1].truncated


@pytest.mark.parametrize(
    ("name", "options", "date"),
    [
        ("a.m4a", "-metadata creation_time=2021-05-04T10:30:00Z", "2021-05-04T10:30:00+00:00"),
        ("a.m4a", "", None),
        ("a.mka", "-metadata creation_time=1970-01-01T00:00:05Z", None),
        ("a.flac", "-metadata date=2021-05-04", "2021-05-04"),
        ("a.flac", "-metadata date=2021", None),
        (
            "a.wav",
            "-write_bext 1 -metadata origination_date=2021:05:04 -metadata origination_time=10:30:00",
            "2021-05-04T10:30:00",
        ),
    ],
)
def test_a_recordings_own_date_is_read(tmp_path, name, options, date):
    ffmpeg("-f", "lavfi", "-i", "sine=d=0.2", *options.split(), tmp_path / name)
    assert read(tmp_path / name)[1].recorded_at == date
