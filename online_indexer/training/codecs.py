"""What a phone line or a low bit rate does to a recording, by the real codecs."""

import io
from typing import Any, NamedTuple

import numpy as np
import soundfile
import soxr
from scipy import signal

from online_indexer.runtime.clock import RATE
from online_indexer.training.acoustics import decibels, rms

OVERDRIVEN = 0.25  # the share of calls that are clipped
_TELEPHONE_BAND = signal.butter(2, (300, 3400), "bandpass", fs=RATE, output="sos")


class Codec(NamedTuple):
    options: dict[str, Any]  # soundfile's
    telephone: bool = False
    delay: int = 0  # samples that it puts in front


def _mp3(kilobits: int) -> Codec:
    return Codec({"format": "MP3", "bitrate_mode": "CONSTANT", "compression_level": (160 - kilobits) / 152}, delay=1105)


def _opus(kilobits: int) -> Codec:
    return Codec({"format": "OGG", "subtype": "OPUS", "compression_level": (256 - kilobits) / 250})


CODECS = (
    _mp3(16),
    _mp3(24),
    _mp3(32),
    _opus(8),
    Codec({"format": "WAV", "subtype": "GSM610"}, telephone=True),
    Codec({"format": "WAV", "subtype": "ULAW"}, telephone=True),
    Codec({"format": "WAV", "subtype": "PCM_U8"}),
)


def transmitted(rng: np.random.Generator, samples: np.ndarray, telephone: bool = False) -> np.ndarray:
    """The samples after any codec or a `telephone`'s, at some level, perhaps clipped, and at their old times."""
    codecs = [codec for codec in CODECS if codec.telephone or not telephone]
    codec, file = codecs[rng.integers(len(codecs))], io.BytesIO()
    sent, rate = samples * (decibels(rng.uniform(-38, -24)) / rms(samples)), RATE
    if codec.telephone:
        sent, rate = soxr.resample(signal.sosfilt(_TELEPHONE_BAND, sent), RATE, 8000), 8000
    soundfile.write(file, sent.clip(-1, 1), rate, **codec.options)
    file.seek(0)
    received = soundfile.read(file, dtype="float32")[0][codec.delay :]
    received = np.resize(soxr.resample(received, rate, RATE), len(samples))
    ceiling = rms(received) * decibels(rng.uniform(2, 12)) if rng.random() < OVERDRIVEN else np.inf
    return received.clip(-ceiling, ceiling)
