"""Streaming polyphase resampling to 16 kHz, with a Kaiser-windowed sinc."""

import math
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import as_strided

from online_indexer.runtime.blas import ONE_THREAD
from online_indexer.runtime.clock import RATE
from online_indexer.runtime.state import StateDict, StateReader, require

HALF_WIDTH = 32  # of the filter, in samples at the lower of the two rates: 2 to 4 ms
CUTOFF = 0.955  # of the lower Nyquist frequency
KAISER_BETA = 8.0  # an 80 dB stop band
PHASES = 4096  # per sample at the lower rate, where a rate has too many to hold them all

_TILE = 32  # outputs
_MOST_TILES = 20  # as 11,025 Hz needs
_GATHERED = 256  # outputs at a time


class Resampler:
    """Output n is the signal at time n / 16000, given as soon as the filter's half width past it has come."""

    def __init__(self, sample_rate: int) -> None:
        self._rate = sample_rate
        self._held = np.empty(0, np.float32)  # the latest input
        self._taken = self._given = 0

    def push(self, samples: np.ndarray) -> np.ndarray:
        """Mono float32 in, and out."""
        if self._rate == RATE:
            return samples
        self._held = np.concatenate([self._held, samples])
        self._taken += len(samples)
        return self._give(-(-(self._taken - _reach(self._rate)) * RATE // self._rate))

    def flush(self) -> np.ndarray:
        """The rest, as if silence followed. The next push starts afresh."""
        rest = self._give(round(self._taken * RATE / self._rate))
        self._held, self._taken, self._given = self._held[:0], 0, 0
        return rest

    def state_dict(self) -> StateDict:
        return {"held": self._held, "taken": self._taken, "given": self._given}

    def load_state_dict(self, state: StateReader) -> None:
        self._held = state.rows("held", self._held, most=self._rate)
        self._taken, self._given = state.integer("taken"), state.integer("given")
        require(abs(self._taken * RATE // self._rate - self._given) <= RATE)

    def _give(self, end: int) -> np.ndarray:
        if end <= self._given:
            return np.empty(0, np.float32)
        matrices = _tile_matrices(self._rate)
        output = self._gathered(end) if matrices is None else self._tiled(end, matrices)
        self._given = end
        self._held = self._held[-2 * _reach(self._rate) - 1 :].copy()
        return output

    def _tiled(self, end: int, matrices: np.ndarray) -> np.ndarray:
        """The phases repeat after a few tiles of outputs, so the tiles that share phases are one matrix product."""
        tiles, width, _ = matrices.shape
        first, skipped = divmod(self._given, tiles * _TILE)
        periods = -(-end // (tiles * _TILE)) - first
        batches = -(-periods // (ONE_THREAD // (width * _TILE)))
        count = batches * -(-periods // batches) * tiles
        starts = (np.arange(count) * _TILE * self._rate // RATE).reshape(batches, -1, tiles).transpose(0, 2, 1)
        windows = self._windows(first * tiles * _TILE * self._rate // RATE, int(starts[-1, -1, -1]) + 1, width)
        return (windows[starts] @ matrices).transpose(0, 2, 1, 3).ravel()[skipped : skipped + end - self._given]

    def _gathered(self, end: int) -> np.ndarray:
        """Each output takes the nearest of a table of phases."""
        table = _phase_table(self._rate)
        before, remainders = np.divmod(np.arange(self._given, end, dtype=np.int64) * self._rate, RATE)
        phases = (remainders * (len(table) - 1) + RATE // 2) // RATE
        starts = before - before[0]
        windows = self._windows(int(before[0]), int(starts[-1]) + 1, table.shape[1])
        parts = (slice(start, start + _GATHERED) for start in range(0, len(starts), _GATHERED))
        return np.concatenate([np.einsum("nt,nt->n", windows[starts[part]], table[phases[part]]) for part in parts])

    def _windows(self, centre: int, count: int, width: int) -> np.ndarray:
        """Input from the filter's reach before sample `centre` on, zero where none is held; (count, width)."""
        span = np.zeros(count - 1 + width, np.float32)
        offset = self._taken - len(self._held) - (centre - _reach(self._rate))
        held = self._held[max(0, -offset) : len(span) - offset]
        span[max(0, offset) :][: len(held)] = held
        return as_strided(span, (count, width), span.strides * 2)


def _reach(rate: int) -> int:
    """The filter's half width in input samples."""
    return -(-HALF_WIDTH * max(rate, RATE) // RATE)


def _weights(lags: np.ndarray, rate: int) -> np.ndarray:
    """The impulse response at lags given in input samples."""
    band, inside = CUTOFF * min(1, RATE / rate), 1 - (lags / _reach(rate)) ** 2
    window = np.i0(KAISER_BETA * np.sqrt(inside.clip(0))) / np.i0(KAISER_BETA)
    return (band * np.sinc(band * lags) * window * (inside > 0)).astype(np.float32)


@lru_cache(maxsize=16)
def _tile_matrices(rate: int) -> np.ndarray | None:
    """Weights (tiles, inputs, outputs) until the phases repeat; None if that takes too many."""
    tiles = RATE // math.gcd(rate * _TILE, RATE)
    if tiles > _MOST_TILES:
        return None
    times = np.arange(tiles * _TILE).reshape(tiles, 1, _TILE) * rate
    inputs = np.arange(-_reach(rate), _TILE * rate // RATE + _reach(rate) + 2)[:, None] + times[..., :1] // RATE
    return _weights(inputs - times / RATE, rate)


@lru_cache(maxsize=16)
def _phase_table(rate: int) -> np.ndarray:
    """Weights (phases, taps) for outputs that lie from 0 to 1 input samples past the middle tap."""
    fractions = np.linspace(0, 1, PHASES * min(rate, RATE) // rate + 1)
    return _weights(np.arange(-_reach(rate), _reach(rate) + 1) - fractions[:, None], rate)
