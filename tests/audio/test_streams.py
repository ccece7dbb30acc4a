"""Standard input, the recorder, the ring buffer and the clock."""

import os
import stat
from itertools import pairwise

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from online_indexer.audio.file import AudioFile
from online_indexer.audio.gap_detector import STALLED, GapDetector
from online_indexer.audio.pcm import ENCODINGS, PcmDecoder
from online_indexer.audio.pipe import AudioPipe
from online_indexer.audio.recorder import Recorder
from online_indexer.audio.replay import Replay
from online_indexer.audio.ring import FELL_BEHIND, Capture, RingBuffer
from online_indexer.audio.source import PAUSED, Loss
from online_indexer.runtime.errors import IndexerError
from tests.support.speech import ffmpeg

NOISE = np.random.default_rng(0).integers(-20000, 20000, (12345, 2)).astype(np.int16)


@pytest.fixture
def wav(tmp_path):
    soundfile.write(tmp_path / "noise.wav", NOISE, 8000)
    return tmp_path / "noise.wav"


@pytest.fixture
def piped(tmp_path):
    def read(content, **options):
        (tmp_path / "input").write_bytes(content)
        with (tmp_path / "input").open("rb") as file:
            pipe = AudioPipe(file.fileno(), **options)
            return np.concatenate(list(pipe.blocks())) * 32768, pipe

    return read


@pytest.mark.parametrize(
    ("codec", "error"), [("s16le", 0), ("s24le", 0), ("s32le", 0), ("f32le", 0), ("u8", 256), ("mulaw", 1024)]
)
def test_wav_from_ffmpeg(codec, error, wav, piped):
    samples, pipe = piped(ffmpeg("-i", wav, "-c:a", f"pcm_{codec}", "-f", "wav", "-"))
    assert (pipe.sample_rate, pipe.channels, pipe.duration, pipe.truncated) == (8000, 2, None, False)
    np.testing.assert_allclose(samples, NOISE, atol=error)


def test_raw_pcm_with_a_torn_last_frame(piped):
    assert np.array_equal(piped(NOISE.tobytes() + b"abc", rate=8000, channels=2)[0], NOISE)


def test_a_piped_header_is_believed_only_when_it_states_a_length(wav, piped):
    content = wav.read_bytes()
    assert np.array_equal(piped(content + b"LIST" + bytes(100))[0], NOISE)
    assert np.array_equal(piped(content[:40] + bytes(4) + content[44:])[0], NOISE)
    samples, pipe = piped(content[:20044])
    assert pipe.truncated
    assert np.array_equal(samples, NOISE[:5000])


def test_unclear_input_is_refused_with_its_cause(wav, piped):
    cases = [
        (b"", {}, "is empty"),
        (NOISE.tobytes(), {}, "give --rate"),
        (NOISE.tobytes(), {"rate": 16}, "16 Hz"),
        (NOISE.tobytes(), {"rate": 8000, "channels": 0}, "0 channels"),
        (wav.read_bytes(), {"rate": 16000}, "leave out --rate"),
        (wav.read_bytes()[:30], {}, "damaged"),
        (NOISE.tobytes(), {"rate": 8000, "encoding": "gsm"}, "one of s16le, f32le, mulaw, alaw"),
        (ffmpeg("-i", wav, "-c:a", "adpcm_ms", "-f", "wav", "-"), {}, "compressed"),
    ]
    for content, options, cause in cases:
        with pytest.raises(IndexerError, match=cause):
            piped(content, **options)


def test_a_quiet_pipe_does_not_block_and_a_paused_one_is_dropped():
    reading, writing = os.pipe()
    os.write(writing, bytes(1600))
    source = Replay(AudioPipe(reading, rate=8000), speed=None)
    stream = source.stream()
    assert len(next(stream)) == 800
    assert next(stream) is None
    source.paused = True
    os.write(writing, bytes(1600))
    os.close(writing)
    assert list(stream) == [Loss(800, PAUSED)]
    os.close(reading)


def test_a_paused_file_waits_and_loses_nothing(wav):
    with AudioFile(wav) as audio:
        source = Replay(audio, speed=100)
        stream = source.stream()
        first = next(stream)
        source.paused = True
        assert next(stream) is None
        source.paused = False
        assert np.array_equal(np.concatenate([first, *stream]) * 32768, NOISE)


@pytest.mark.parametrize("suffix", ["wav", "FLAC"])
def test_a_recording_is_private_aligned_and_readable_before_it_is_closed(suffix, tmp_path):
    path = tmp_path / f"a.{suffix}"
    recorder = Recorder(path, 8000, 2)
    recorder.write(NOISE / np.float32(32768))
    recorder.write_silence(9000)
    recorder.write(NOISE / np.float32(32768))
    expected = np.concatenate([NOISE, np.zeros((9000, 2)), NOISE])
    with AudioFile(path) as audio:
        so_far = np.concatenate(list(audio.blocks())) * 32768
    assert np.array_equal(so_far[:32000], expected[:32000])
    recorder.close()
    assert np.array_equal(soundfile.read(path, dtype="int16")[0], expected)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_full_ring_keeps_the_oldest_and_marks_the_hole():
    ring, block = RingBuffer(slots=2, frames=4, channels=1), np.zeros((4, 1), np.float32)
    for number in range(4):
        block[:] = number  # PortAudio reuses its buffer too
        ring.write(Capture(block, number))
    first = ring.read()
    ring.write(Capture(block + 1, 4))
    read = [first, ring.read(), ring.read()]
    assert [(capture.samples[0, 0], capture.fault) for capture in read] == [(0, None), (1, None), (4, FELL_BEHIND)]
    assert ring.read() is None


def losses(arrivals, faults=None):
    """Each loss among blocks of 0.1 s, as (blocks before it, seconds, reason)."""
    gap_detector, block, found, blocks = GapDetector(1000), np.zeros((100, 1), np.float32), [], 0
    captures = [Capture(block, time, (faults or {}).get(number)) for number, time in enumerate(arrivals)]
    for audio in [*(audio for capture in captures for audio in gap_detector.add(capture)), *gap_detector.flush()]:
        if isinstance(audio, Loss):
            found.append((blocks, audio.frames / 1000, audio.reason))
        else:
            blocks += 1
    assert blocks == len(arrivals)
    return found


STEADY = np.arange(100) / 10


def test_blocks_that_stay_late_follow_a_hole():
    assert losses(STEADY + 3 * (STEADY >= 5)) == [(50, 3, STALLED)]


def test_blocks_that_catch_up_were_only_buffered():
    assert losses(np.where((STEADY > 2) & (STEADY < 6), 6, STEADY)) == []


def test_a_hole_comes_after_what_a_full_buffer_kept():
    ((place, seconds, _),) = losses(np.where(STEADY < 2, STEADY, np.maximum(STEADY + 5, 10)))
    assert 48 <= place <= 50
    assert seconds == pytest.approx(5, abs=0.01)


def test_a_small_hole_counts_if_the_device_reports_it():
    arrivals = STEADY + 0.1 * (STEADY >= 5)
    assert losses(arrivals) == []
    assert losses(arrivals, {50: "overflow"}) == [(50, 0.1, "overflow")]


@settings(derandomize=True, max_examples=4, deadline=None)
@given(drift=st.floats(-3e-4, 3e-4), seed=st.integers(0, 99))
def test_jitter_and_drift_make_no_gap_in_an_hour(drift, seed):
    jitter = np.random.default_rng(seed).uniform(0, 0.09, 36000)
    assert losses((np.arange(36000) / 10 * (1 + drift) + jitter).tolist()) == []


@pytest.mark.parametrize("encoding", [*ENCODINGS, "s24le"])
def test_raw_bytes_decode_as_ffmpeg_does_however_they_are_cut(encoding, wav, tmp_path):
    (tmp_path / "raw").write_bytes(content := ffmpeg("-i", wav, "-f", encoding, "-"))
    expected = np.frombuffer(ffmpeg("-f", encoding, "-i", tmp_path / "raw", "-f", "f32le", "-"), np.float32)
    decoder, cuts = PcmDecoder(encoding, channels=2), [0, 0, 1, 2, 7, 1001, 1002, len(content)]
    samples = np.concatenate([decoder.decode(content[start:end]) for start, end in pairwise(cuts)])
    assert samples.dtype == np.float32
    assert np.array_equal(samples, expected.reshape(-1, 2))


def test_one_channel_of_a_pipe_can_be_read_alone(wav, piped):
    samples, pipe = piped(wav.read_bytes(), channel=2)
    assert (pipe.channels, pipe.duration) == (1, len(NOISE) / 8000)
    assert np.array_equal(samples, NOISE[:, 1:])
