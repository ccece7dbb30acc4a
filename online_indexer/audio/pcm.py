"""Raw samples, as pipes and sockets deliver them."""

import io
from functools import cache

import numpy as np
import soundfile

from online_indexer.audio.source import Block
from online_indexer.runtime.errors import IndexerError

ENCODINGS = ("s16le", "f32le", "mulaw", "alaw")  # that users may name; the rest come with a WAV header

_FORMATS = {  # libsndfile's subtype, and bytes per sample
    "u8": ("PCM_U8", 1),
    "s16le": ("PCM_16", 2),
    "s24le": ("PCM_24", 3),
    "s32le": ("PCM_32", 4),
    "f32le": ("FLOAT", 4),
    "f64le": ("DOUBLE", 8),
    "mulaw": ("ULAW", 1),
    "alaw": ("ALAW", 1),
}


class PcmDecoder:
    """Turns interleaved bytes into blocks, wherever they were cut."""

    def __init__(self, encoding: str = "s16le", channels: int = 1) -> None:
        if encoding not in _FORMATS:
            raise IndexerError(f"encoding must be one of {', '.join(ENCODINGS)}, not {encoding!r}")
        self._encoding, self._channels = encoding, channels
        self.frame_bytes = _FORMATS[encoding][1] * channels
        self._held = b""

    def decode(self, data: bytes) -> Block:
        """The whole frames so far, as (frames, channels). Part of a frame waits for the next call."""
        data = self._held + data
        whole = len(data) - len(data) % self.frame_bytes
        self._held = data[whole:]
        return _samples(data[:whole], self._encoding).reshape(-1, self._channels)


def _samples(data: bytes, encoding: str) -> np.ndarray:
    """A socket's encodings go round libsndfile, which takes longer to open than a short message takes to convert."""
    subtype, size = _FORMATS[encoding]
    if encoding == "s16le":
        return np.frombuffer(data, "<i2") / np.float32(2**15)
    if encoding == "f32le":
        return np.frombuffer(data, "<f4").astype(np.float32)
    return _byte_values(subtype).take(np.frombuffer(data, np.uint8)) if size == 1 else _read(data, subtype)


@cache
def _byte_values(subtype: str) -> np.ndarray:
    return _read(bytes(range(256)), subtype)


def _read(data: bytes, subtype: str) -> np.ndarray:
    layout = {"format": "RAW", "subtype": subtype, "endian": "LITTLE", "samplerate": 8000, "channels": 1}
    return soundfile.read(io.BytesIO(data), dtype="float32", **layout)[0]
