"""MFCCs and pitch, one row per 10 ms frame.

A row holds two overlapping views. `SOUND` says which sound is being made: it is centred on the recording's running
mean, so that a microphone's response does not decide which Gaussian a frame falls to. `VOICE` says how this person
makes it, and keeps that response, because within one recording that tells people apart. Neither depends on the level.
"""

import numpy as np
from numpy import fft

from online_indexer.runtime.blas import product
from online_indexer.runtime.clock import FRAME, RATE
from online_indexer.runtime.state import StateDict, StateReader

WINDOW, FFT_SIZE, BANDS = 512, 1024, 64
COARSE, FINE = 13, 24  # cepstra in the two views
DELTA_REACH = 2  # frames to each side
PRE_EMPHASIS = 0.97
VOICED = 0.2  # harmonicity above which a frame counts towards the running mean
MEMORY = 6000  # voiced frames over which that mean forgets

# Columns: centred cepstra 1-12 | centred energy, 13 deltas, harmonicity | cepstra 1-23, log pitch
SOUND, VOICE = slice(0, 27), slice(12, 51)
ENERGY, HARMONICITY, CEPSTRA, PITCH, COLUMNS = 12, 26, slice(27, 50), 50, 51

_HERTZ = np.arange(FFT_SIZE // 2 + 1) * RATE / FFT_SIZE
MEL_EDGES = np.linspace(np.log1p(50 / 700), np.log1p(7700 / 700), BANDS + 2)  # as log(1 + hertz / 700)
_PITCHES = np.geomspace(62, 500, 108)


def _mel_filters() -> np.ndarray:
    """Triangles on the mel scale with the pre-emphasis folded in; (bins, bands)."""
    triangles = 1 - np.abs(np.log1p(_HERTZ / 700)[:, None] - MEL_EDGES[1:-1]) / (MEL_EDGES[1] - MEL_EDGES[0])
    emphasis = np.abs(1 - PRE_EMPHASIS * np.exp(-2j * np.pi * _HERTZ / RATE)) ** 2
    return (triangles.clip(0) * emphasis[:, None]).astype(np.float32)


def _harmonic_sieves() -> np.ndarray:
    """For each candidate pitch, a comb with teeth at its harmonics below 2 kHz; (bins, pitches)."""
    hertz = _HERTZ[_HERTZ < 2000, None]
    harmonic = hertz / _PITCHES
    combs = np.cos(2 * np.pi * harmonic) * np.select([harmonic > 0.75, harmonic > 0.25], [1, 0.5])
    combs *= np.minimum(1, (2000 - hertz) / 500) / np.sqrt(np.maximum(hertz, 60))
    return (combs / np.linalg.norm(combs.clip(0), axis=0)).astype(np.float32)


_TAPER = np.hanning(WINDOW + 2)[1:-1].astype(np.float32) * FFT_SIZE**0.5  # which undoes the FFT's norm
_FILTERS, _SIEVES = _mel_filters(), _harmonic_sieves()
_FILTER_GROUPS = [  # each filter covers few bins, so a group of filters needs only its own
    (bins := slice(*np.flatnonzero(group.any(axis=1))[[0, -1]] + [0, 1]), group[bins].copy())
    for group in np.split(_FILTERS, 4, axis=1)
]
COSINES = np.cos(np.outer(np.arange(BANDS) + 0.5, np.arange(FINE)) * np.pi / BANDS)  # the orthonormal DCT
COSINES = (COSINES / np.linalg.norm(COSINES, axis=0)).astype(np.float32)


def _power(windows: np.ndarray) -> np.ndarray:
    """The power spectra of (frames, WINDOW) samples. NumPy stays in float32 only with a norm, and pads slowly."""
    padded = np.zeros((len(windows), FFT_SIZE), np.float32)
    np.multiply(windows, _TAPER, out=padded[:, :WINDOW])
    magnitudes = np.abs(fft.rfft(padded, norm="ortho"))
    return np.square(magnitudes, out=magnitudes)


def _mel(power: np.ndarray) -> np.ndarray:
    return np.concatenate([product(power[:, bins], filters) for bins, filters in _FILTER_GROUPS], axis=1)


def mel_power(samples: np.ndarray) -> np.ndarray:
    """The mel spectrum of a whole clip, as the stream would measure it; (len(samples) // FRAME, BANDS)."""
    padded = np.pad(samples.astype(np.float32, copy=False), (WINDOW - FRAME) // 2)
    return _mel(_power(np.lib.stride_tricks.sliding_window_view(padded, WINDOW)[::FRAME]))


def log_mel(bands: np.ndarray) -> np.ndarray:
    """With a floor 40 dB under each frame's mean, which fills the holes that codecs leave."""
    return np.log(bands + (bands.sum(axis=-1, keepdims=True) * (1e-4 / BANDS) + 1e-12))


def _measure(windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of (frames, WINDOW) samples: cepstra, log pitch and harmonicity, side by side; and the log mel spectrum."""
    power = _power(windows)
    bands = log_mel(_mel(power))
    peaks = np.sqrt(np.sqrt(power[:, : len(_SIEVES)]))
    fit = product(peaks, _SIEVES)
    rows = np.empty((len(windows), FINE + 2), np.float32)
    rows[:, :FINE] = bands @ COSINES
    rows[:, FINE] = np.log(_PITCHES[fit.argmax(axis=1)])
    rows[:, FINE + 1] = fit.max(axis=1) / (np.sqrt(np.einsum("ij,ij->i", peaks, peaks)) + 1e-9)
    return rows, bands


class FeatureStream:
    """Features of 16 kHz audio as it arrives. A frame comes out 31 ms after its last sample went in."""

    def __init__(self) -> None:
        self._samples = np.zeros((WINDOW - FRAME) // 2 + DELTA_REACH * FRAME, np.float32)
        self._measured = np.empty((0, FINE + 2), np.float32)
        self._sums = np.zeros(COARSE + 1)  # weighted cepstra, and their weight

    def push(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The features, (frames, COLUMNS); and the log mel spectra, (frames, BANDS), which come DELTA_REACH sooner."""
        self._samples = np.concatenate([self._samples, samples], dtype=np.float32)
        bands = np.empty((0, BANDS), np.float32)
        if len(self._samples) >= WINDOW:
            count = (len(self._samples) - WINDOW) // FRAME + 1
            windows = np.ndarray((count, WINDOW), np.float32, self._samples, strides=(4 * FRAME, 4))  # they overlap
            self._samples = self._samples[count * FRAME :]
            rows, bands = _measure(windows)
            bands = bands[max(DELTA_REACH - len(self._measured), 0) :]  # the first rows lie before the stream
            self._measured = np.concatenate([self._measured, rows])
        if len(self._measured) <= 2 * DELTA_REACH:
            return np.empty((0, COLUMNS), np.float32), bands
        around, now = self._measured[:, :COARSE], self._measured[DELTA_REACH:-DELTA_REACH]
        self._measured = self._measured[-2 * DELTA_REACH :]
        deltas = (2 * (around[4:] - around[:-4]) + around[3:-1] - around[1:-3]) / 10
        pitch, harmonicity = now[:, FINE : FINE + 1], now[:, FINE + 1 :]
        centred = now[:, :COARSE] - self._running_mean(now[:, :COARSE], harmonicity)
        columns = [centred[:, 1:], centred[:, :1], deltas, harmonicity, now[:, 1:FINE], pitch]
        return np.concatenate(columns, axis=1, dtype=np.float32), bands

    def state_dict(self) -> StateDict:
        return {"samples": self._samples, "measured": self._measured, "cepstral_sums": self._sums}

    def load_state_dict(self, state: StateReader) -> None:
        self._samples = state.rows("samples", self._samples, WINDOW)
        self._measured = state.rows("measured", self._measured, 2 * DELTA_REACH)
        self._sums = state.like("cepstral_sums", self._sums)

    def _running_mean(self, cepstra: np.ndarray, harmonicity: np.ndarray) -> np.ndarray:
        """The mean of the voiced frames up to each frame, older ones fading."""
        weights = np.where(harmonicity > VOICED, 1.0, 1e-6)
        growth = np.exp(weights.cumsum(axis=0) / MEMORY)
        terms = np.concatenate([cepstra, np.ones_like(weights)], axis=1) * (weights * growth)
        sums = self._sums + terms.cumsum(axis=0)
        self._sums = sums[-1] / growth[-1]
        return sums[:, :-1] / sums[:, -1:]


def features(samples: np.ndarray) -> np.ndarray:
    """Features of a whole clip; (len(samples) // FRAME, COLUMNS)."""
    stream, padded = FeatureStream(), np.pad(samples, (0, WINDOW))
    blocks = [stream.push(padded[start : start + 4 * RATE])[0] for start in range(0, len(padded), 4 * RATE)]
    return np.concatenate(blocks)[: len(samples) // FRAME]
