"""From samples as they come to clean 16 kHz mono, in hops that do not depend on how the samples were cut."""

from collections.abc import Iterable, Iterator

import numpy as np
import soxr

from online_indexer.runtime.clock import RATE
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.settings import MAX_CHANNELS, MAX_SAMPLE_RATE, MIN_SAMPLE_RATE

MEMORY = 0.95  # of the DC offset and the channels' polarity, from one hop to the next
OPPOSED = -0.3  # correlation with the loudest channel below which a channel counts as inverted
CEILING = 1e6  # beyond it a sample is no sound but corruption


class Conditioner:
    """Mixes down, drops what is not a number, removes DC and resamples."""

    def __init__(self, sample_rate: int, hop: float) -> None:
        if not MIN_SAMPLE_RATE <= sample_rate <= MAX_SAMPLE_RATE:
            raise IndexerError(f"sample_rate must be from {MIN_SAMPLE_RATE} to {MAX_SAMPLE_RATE} Hz, not {sample_rate}")
        self.seconds = 0.0  # of the source, that the hops so far have used
        self._rate, self._hop = sample_rate, int(hop * sample_rate)
        self._resampler = None if sample_rate == RATE else soxr.ResampleStream(sample_rate, RATE, 1)
        self._waiting = np.empty((0, 1), np.float32)
        self._taken = 0
        self._offset: float | None = None
        self._covariance = np.zeros((1, 1))

    def push(self, block: np.ndarray) -> Iterator[np.ndarray]:
        """Each hop that the block completes."""
        block = _checked(block)
        if len(block) and block.shape[1] != self._waiting.shape[1]:  # as when another device takes over
            self._waiting = np.repeat(self._waiting.mean(axis=1, keepdims=True), block.shape[1], axis=1)
            self._covariance = np.zeros((block.shape[1],) * 2)
        while len(block):
            room = self._hop - len(self._waiting)
            self._waiting, block = np.concatenate([self._waiting, _as_float(block[:room])]), block[room:]
            if len(self._waiting) == self._hop:
                yield self._take(last=False)

    def flush(self) -> np.ndarray:
        """Whatever is still held. The next push starts afresh."""
        rest = self._take(last=True)
        if self._resampler:
            self._resampler.clear()
        return rest

    def _take(self, last: bool) -> np.ndarray:
        hop, self._waiting = self._waiting, self._waiting[:0]
        self._taken += len(hop)
        self.seconds = self._taken / self._rate
        mono = self._centred(self._mixed(np.where(np.abs(hop) < CEILING, hop, 0))) if len(hop) else hop[:, 0]
        return self._resampler.resample_chunk(mono, last) if self._resampler else mono

    def _mixed(self, hop: np.ndarray) -> np.ndarray:
        """The mean of the channels, with inverted ones turned back so that they do not cancel the rest."""
        if hop.shape[1] == 1:
            return hop[:, 0]
        centred = hop - hop.mean(axis=0)
        self._covariance = MEMORY * self._covariance + centred.T @ centred
        spreads = np.sqrt(self._covariance.diagonal())
        inverted = self._covariance[spreads.argmax()] < OPPOSED * spreads.max() * spreads
        signs = np.where(inverted == inverted[0], 1, -1)  # the first channel's polarity stays, whichever is loudest
        return hop @ (signs / len(signs)).astype(np.float32)

    def _centred(self, mono: np.ndarray) -> np.ndarray:
        mean = float(mono.sum()) / len(mono)
        self._offset = mean if self._offset is None else MEMORY * self._offset + (1 - MEMORY) * mean
        return mono - self._offset


def conditioned(blocks: Iterable[np.ndarray], sample_rate: int) -> Iterator[np.ndarray]:
    """A whole stream of blocks as the indexer would hear it."""
    conditioner = Conditioner(sample_rate, hop=0.25)
    for block in blocks:
        yield from conditioner.push(block)
    yield conditioner.flush()


def _checked(block: np.ndarray) -> np.ndarray:
    block = np.asarray(block)
    if block.dtype.kind != "f" and block.dtype not in (np.int16, np.int32):
        raise IndexerError(f"samples must be float, int16 or int32, not {block.dtype}")
    if block.ndim == 1:
        return block[:, None]
    if block.ndim != 2 or not 1 <= block.shape[1] <= MAX_CHANNELS:
        raise IndexerError(f"samples must be (frames,) or (frames, 1 to {MAX_CHANNELS} channels), not {block.shape}")
    return block


def _as_float(block: np.ndarray) -> np.ndarray:
    if block.dtype.kind == "i":
        return block.astype(np.float32) / -np.iinfo(block.dtype).min
    return block if block.dtype == np.float32 else block.astype(np.float64).clip(-CEILING, CEILING).astype(np.float32)
