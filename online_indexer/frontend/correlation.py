"""Whether two channels that sound together carry one sound or two, and which of them has it first.

Levels cannot tell an echo from a second person who speaks at the same time. The waveforms can: a sound and its copy
have a peak in their cross-correlation, at the copy's delay. This is GCC-PHAT (Knapp and Carter, 1976).
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view

from online_indexer.frontend.copies import are_copies, channel_products
from online_indexer.runtime.state import StateDict, StateReader, require

RATE = 8000  # at which the waveforms are compared
WINDOW, TRANSFORM = RATE, 12288  # samples; the transform leaves room for delays of half a second each way
BAND_HZ = (300, 3300)
POWER_HZ = 40  # up to which the changes of a waveform's power are followed
PEAK = 6.5  # standard deviations of the cross-correlation; two unrelated voices reach about 5
SAME_HARMONICS = 0.1  # the cosine of two spectra's ripples; that of two unrelated voices is seldom higher
RIPPLE_BINS = 7  # over which a spectrum is smoothed to leave its ripple
MOST_CHANNELS = 8  # that are compared in a hop: those that sound the longest
CLEAR_SHARE = 0.7  # of the comparisons, which must agree

# In seconds:
LEAST_TOGETHER = 0.04  # of a hop, in which two channels must sound to be compared
LATE = 0.015  # from which a delay is a sound card's, and not that of the air between two microphones
UNRELATED = 0.4  # of different sounds, after which two channels are known not to hear each other
REPEATED = 0.29  # of a late copy, from which it is a steady echo; a phone line's shows only for moments
MEMORY = 20.0  # of sound

_BINS = slice(*(hertz * TRANSFORM // RATE for hertz in BAND_HZ))
_SMOOTHING = np.linspace(1, 0, POWER_HZ * TRANSFORM // RATE, dtype=np.float32) ** 2
_TAPER = np.minimum(np.bartlett(WINDOW) * 20, 1).astype(np.float32)


class _Whitened(NamedTuple):
    """Of a channel's window, with every magnitude in the band made 1."""

    spectrum: np.ndarray
    power_spectrum: np.ndarray  # the spectrum of the waveform's square, smoothed


class Tally(NamedTuple):
    """The seconds in which two channels sounded together, each (channels, channels)."""

    different: np.ndarray  # with different sounds
    same: np.ndarray  # with one sound; these include the next two
    instant: np.ndarray  # with no delay at all
    late: np.ndarray  # with the second channel later than the first by LATE or more


class Correlations:
    """What the comparisons so far have shown. Each property is (channels, channels)."""

    def __init__(self, sample_rate: int, channels: int) -> None:
        self._rate = sample_rate
        self._window = np.zeros((WINDOW, channels), np.float32)
        self._seconds = np.zeros((len(Tally._fields), channels, channels))
        self._delays = np.zeros((channels, channels))  # in seconds, when the second channel was last late

    @property
    def unrelated(self) -> np.ndarray:
        """Whether two channels have sounded together, and nearly always with different sounds."""
        tally = self._tally
        return tally.different >= np.maximum(UNRELATED, CLEAR_SHARE * (tally.different + tally.same))

    @property
    def simultaneous(self) -> np.ndarray:
        """Whether they have had the same sounds at about the same time, as microphones in a room do."""
        tally = self._tally
        return tally.late + tally.late.T < tally.same / 2

    @property
    def panned(self) -> np.ndarray:
        """Whether they have had the same sounds with no delay at all, which takes a mixing desk."""
        return (self._tally.instant > CLEAR_SHARE * self._tally.same) & ~self.unrelated

    @property
    def delays(self) -> np.ndarray:
        """The seconds after which the second channel repeats the first; 0 unless it mostly does so late."""
        tally = self._tally
        return np.where((tally.late > tally.same / 2 + tally.late.T) & ~self.unrelated, self._delays, 0)

    def measure(self, hop: np.ndarray, spectra: np.ndarray, sounding: np.ndarray, frame_seconds: float) -> np.ndarray:
        """Take a hop, and its frames' magnitudes and whether they are sounds, which begin with (frames, channels).

        Returns where the second channel has just begun to repeat the first, as when headphones are unplugged.
        """
        self._window = np.concatenate([self._window, soxr.resample(hop, self._rate, RATE, "LQ")])[-WINDOW:]
        together = (sounding.T * frame_seconds) @ sounding
        tally, was_repeated = self._tally, self._repeated
        self._seconds *= np.exp(-np.maximum.outer(together.diagonal(), together.diagonal()) / MEMORY)
        channels = np.argsort(-together.diagonal(), kind="stable")[:MOST_CHANNELS].tolist()
        pairs = [pair for pair in combinations(channels, 2) if together[pair] >= LEAST_TOGETHER]
        newest = self._window[-round(len(hop) * RATE / self._rate) :]
        copies = bool(pairs) and are_copies(channel_products(newest))
        whitened = {} if copies else {channel: _whitened(self._window[:, channel]) for channel in set().union(*pairs)}
        for first, second in pairs:
            both_ways, seconds = ([first, second], [second, first]), together[first, second]
            delay = 0.0 if copies else _delay(whitened[first], whitened[second])
            if delay is None:
                shared = spectra[sounding[:, first] & sounding[:, second]]
                same = _have_same_harmonics(shared[:, first], shared[:, second])
                (tally.same if same else tally.different)[both_ways] += seconds
                continue
            tally.same[both_ways] += seconds
            if delay == 0:
                tally.instant[both_ways] += seconds
            elif abs(delay) >= LATE:
                order = (first, second) if delay > 0 else (second, first)
                tally.late[order] += seconds
                self._delays[order] = abs(delay)
        return self._repeated & ~was_repeated

    def pass_over_copies(self, seconds: float) -> None:
        """Count a hop in which all the channels had one waveform."""
        self._window[:] = 0
        self._seconds *= np.exp(-seconds / MEMORY)
        others = ~np.eye(len(self._delays), dtype=bool)
        self._tally.same[others] += seconds
        self._tally.instant[others] += seconds

    def state_dict(self) -> StateDict:
        return {"window": self._window, "seconds": self._seconds, "delays": self._delays}

    def load_state_dict(self, state: StateReader) -> None:
        self._window, self._seconds = state.like("window", self._window), state.like("seconds", self._seconds)
        self._delays = state.like("delays", self._delays)
        require(((self._delays >= 0) & (self._delays <= TRANSFORM / RATE / 2)).all())

    @property
    def _repeated(self) -> np.ndarray:
        return (self.delays > 0) & (self._tally.late >= REPEATED)

    @property
    def _tally(self) -> Tally:
        return Tally(*self._seconds)


def _whitened(window: np.ndarray) -> _Whitened:
    band = np.fft.rfft(window * _TAPER, TRANSFORM, norm="forward")[_BINS]
    spectrum = np.pad(band / (np.abs(band) + 1e-20), (_BINS.start, 0))
    power = np.square(np.fft.irfft(spectrum, TRANSFORM))
    return _Whitened(spectrum, np.fft.rfft(power)[: len(_SMOOTHING)] * _SMOOTHING)


def _delay(first: _Whitened, second: _Whitened) -> float | None:
    """The seconds by which the second of two channels' sound follows the first; None if there is no clear peak.

    Chance gives higher values at delays that make two loud moments meet, so each delay has its own variance.
    """
    correlation, variance = (
        np.fft.irfft(later * earlier.conj(), TRANSFORM) for earlier, later in zip(first, second, strict=True)
    )
    deviations = np.abs(correlation) / np.sqrt(np.maximum(variance, variance.mean()) + 1e-20)
    lag = int(deviations.argmax())
    if deviations[lag] <= PEAK:
        return None
    return (lag if lag < TRANSFORM // 2 else lag - TRANSFORM) / RATE


def _have_same_harmonics(first: np.ndarray, second: np.ndarray) -> bool:
    """Of two channels' (frames, bins). Far microphones in a hall have these in common, though not their waveforms."""
    one, other = _ripple(first), _ripple(second)
    return bool((one * other).sum() > SAME_HARMONICS * np.linalg.norm(one) * np.linalg.norm(other))


def _ripple(spectra: np.ndarray) -> np.ndarray:
    """The log spectra less their smooth shapes. The faintest bins are flattened, as they hold only noise."""
    logs = np.log(spectra + 0.1 * spectra.mean(axis=1, keepdims=True) + 1e-20)
    nearby = sliding_window_view(logs, RIPPLE_BINS, axis=1)
    return nearby[..., RIPPLE_BINS // 2] - nearby.mean(axis=2)
