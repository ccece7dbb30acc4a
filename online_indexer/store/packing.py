"""Arrays and speech as the bytes that the library holds."""

import io
from collections.abc import Sequence

import numpy as np
import soundfile

from online_indexer.runtime.clock import RATE

TIMES = np.dtype(np.int32).newbyteorder("<")  # of each turn's start and end, in frames
HALVES = np.dtype(np.float16).newbyteorder("<")


def pack(*arrays: np.ndarray) -> bytes:
    """As `.npy` files, end to end."""
    buffer = io.BytesIO()
    for array in arrays:
        np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def unpack(blob: bytes) -> list[np.ndarray]:
    buffer, arrays = io.BytesIO(blob), []
    while buffer.tell() < len(blob):
        arrays.append(np.load(buffer))
    return arrays


def pack_turns(turns: np.ndarray) -> bytes:
    return turns.astype(TIMES).tobytes()


def unpack_turns(blob: bytes) -> np.ndarray:
    return np.frombuffer(blob, TIMES).reshape(-1, 2)


def quantise(array: np.ndarray) -> bytes:
    """A byte for each number, and a scale for each row. It moves a score by less than its second decimal."""
    rows = np.empty(array.shape[:-1], _row(array.shape[-1]))
    rows["scale"] = np.abs(array).max(axis=-1) / 127 + 1e-30
    rows["steps"] = np.rint(array / rows["scale"][..., None])
    return rows.tobytes()


def dequantise(blobs: Sequence[bytes], shape: tuple[int, ...]) -> np.ndarray:
    """Arrays of one shape, stacked."""
    rows = np.frombuffer(b"".join(blobs), _row(shape[-1]))
    return (rows["steps"] * rows["scale"][:, None]).reshape(len(blobs), *shape)


def row_length(blob: bytes) -> int:
    """Of a quantised vector."""
    return len(blob) - _row(0).itemsize


def to_flac(samples: np.ndarray) -> bytes:
    soundfile.write(buffer := io.BytesIO(), samples * (0.5 / np.abs(samples).max()), RATE, "PCM_16", format="FLAC")
    return buffer.getvalue()


def from_flac(blob: bytes) -> np.ndarray:
    return soundfile.read(io.BytesIO(blob), dtype="float32")[0]


def _row(length: int) -> np.dtype:
    return np.dtype([("scale", "<f4"), ("steps", "i1", (length,))])
