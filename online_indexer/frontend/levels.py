"""How loud each channel is in the band of speech, and by how much it tends to lead each other one."""

from typing import NamedTuple

import numpy as np

from online_indexer.frontend.copies import are_copies, channel_products
from online_indexer.frontend.correlation import Correlations
from online_indexer.runtime.state import StateDict, StateReader

FRAME_SECONDS = 0.025
BAND_HZ = (200, 3600)
SILENT_DB = -110.0  # of full scale
RISE_DB = 10.0  # over a channel's floor, from which a frame is a sound; steady noise stays under it
RANGE_DB, PEAK_DECAY_DB = 50.0, 0.01  # under the stream's peak, in which sounds count; and that peak's fall in a frame
NEAR_DB = 6.0  # under the loudest channel, in which a channel may be a sound's own
CENTRE_DB, MOST_DB = 3, 35  # of lead: a smaller one says nothing, and a larger one no more
MEMORY_SECONDS = 20.0  # of leading
KEPT_SECONDS = 0.25  # of that memory when an echo begins: enough for the channels to stay separate

# In frames:
HISTORY = 120  # of which a channel's quietest is its floor
HOLD, FALL = 8, 16  # for which an envelope waits for a line's echo, and then falls as a room's does
_DECAY_DB = 2.5 * np.maximum(np.arange(HOLD + FALL) - HOLD, 0)[::-1]

DECIBELS = np.arange(-MOST_DB, MOST_DB + 1)  # the bins of a histogram of leads


class Frames(NamedTuple):
    """The whole frames of a hop. Each array begins with (frames, channels)."""

    spectra: np.ndarray  # magnitudes
    levels: np.ndarray  # dB
    envelopes: np.ndarray  # dB; held for longer in a channel that another one repeats late
    sounding: np.ndarray


class Levels:
    """The last seconds of levels, and for each two channels histograms of the first one's lead: seconds by DECIBELS."""

    def __init__(self, sample_rate: int, channels: int) -> None:
        self.frame = int(FRAME_SECONDS * sample_rate)  # samples
        self.levels = np.empty((0, channels))  # (frames, channels)
        self.sounding = np.empty((0, channels), bool)
        self.while_leading = np.zeros((channels, channels, len(DECIBELS)), np.float32)
        self.while_loud = np.zeros_like(self.while_leading)  # also where another channel is louder
        self.correlations = Correlations(sample_rate, channels)
        self._peak = SILENT_DB

    def measure(self, hop: np.ndarray) -> Frames:
        """Take (samples, channels), with a frame at least."""
        frames = hop[len(hop) % self.frame :].reshape(-1, self.frame, hop.shape[1]).transpose(0, 2, 1)
        low, high = (round(hertz * FRAME_SECONDS) for hertz in BAND_HZ)
        spectra = np.abs(np.fft.rfft(frames * np.hanning(self.frame).astype(np.float32), norm="forward")[..., low:high])
        levels = 10 * np.log10(np.vecdot(spectra, spectra) + 10 ** (SILENT_DB / 10))
        self.levels = np.concatenate([self.levels, levels])[-HISTORY:]
        sounding = levels > self.levels.min(axis=0) + RISE_DB
        self.sounding = np.concatenate([self.sounding, sounding])[-HISTORY:]
        self._forget(self.correlations.measure(hop, spectra, sounding, FRAME_SECONDS))

        rows = np.tile(np.arange(len(self.levels) - len(levels), len(self.levels))[:, None], hop.shape[1])
        delays = (self.correlations.delays.max(axis=1) / FRAME_SECONDS).astype(int)
        heard_now = (rows - delays).clip(0)  # the rows whose echoes arrive in these frames
        envelopes, channels = self._envelopes(heard_now), np.arange(hop.shape[1])
        self._peak = max(self._peak - PEAK_DECAY_DB * len(levels), float(levels.max()))
        least = np.maximum(self._peak - RANGE_DB, envelopes - RISE_DB)
        self._count(self.sounding[heard_now, channels] & (self.levels[heard_now, channels] > least), envelopes)
        if delays.any():
            envelopes = np.maximum(envelopes, self._envelopes(rows))
        return Frames(spectra, levels, envelopes, sounding)

    def pass_over_centred(self, hop: np.ndarray) -> bool:
        """Leave a hop unmeasured if every channel has its one waveform and none leads, and say whether it was."""
        products = channel_products(hop)
        powers = products.diagonal()
        if not (are_copies(products) and powers.max() < powers.min() * 10 ** (CENTRE_DB / 10)):
            return False
        self.levels, self.sounding = self.levels[:0], self.sounding[:0]
        self.correlations.pass_over_copies(len(hop) / self.frame * FRAME_SECONDS)
        return True

    def state_dict(self) -> StateDict:
        return {
            "levels": self.levels,
            "sounding": self.sounding,
            "peak": self._peak,
            "while_leading": self.while_leading,
            "while_loud": self.while_loud,
            "correlations": self.correlations.state_dict(),
        }

    def load_state_dict(self, state: StateReader) -> None:
        self.levels, self._peak = state.rows("levels", self.levels, HISTORY), state.number("peak")
        self.sounding = state.array("sounding", bool, *self.levels.shape)
        self.while_leading = state.like("while_leading", self.while_leading)
        self.while_loud = state.like("while_loud", self.while_loud)
        self.correlations.load_state_dict(state.part("correlations"))

    def _forget(self, pairs: np.ndarray) -> None:
        """Make room for the leads of a new echo."""
        seconds = self.while_leading[pairs].sum(axis=1, keepdims=True)
        self.while_leading[pairs] *= KEPT_SECONDS / np.maximum(seconds, KEPT_SECONDS)
        self.while_loud[pairs] = 0

    def _envelopes(self, rows: np.ndarray) -> np.ndarray:
        """At (frames, channels) of rows of the levels."""
        past = (rows[:, None] + np.arange(1 - HOLD - FALL, 1)[:, None]).clip(0)
        return (self.levels[past, np.arange(rows.shape[1])] - _DECAY_DB[:, None]).max(axis=1)

    def _count(self, loud: np.ndarray, envelopes: np.ndarray) -> None:
        if not loud.any():
            return
        nearest = loud & (envelopes > np.where(loud, envelopes, SILENT_DB).max(axis=1, keepdims=True) - NEAR_DB)
        leads = envelopes[:, :, None] - envelopes[:, None]
        bins = (leads.clip(-MOST_DB, MOST_DB) + MOST_DB).astype(int)
        _add(self.while_leading, nearest[:, :, None] & (leads >= CENTRE_DB), bins)
        _add(self.while_loud, np.broadcast_to(loud[:, :, None], bins.shape), bins)


def _add(histograms: np.ndarray, counted: np.ndarray, bins: np.ndarray) -> None:
    """Add the counted of (frames, channels, channels), and let as much of the past fade."""
    histograms *= np.exp(-counted.sum(axis=0) * FRAME_SECONDS / MEMORY_SECONDS)[..., None]
    np.add.at(histograms, (*counted.nonzero()[1:], bins[counted]), FRAME_SECONDS)


def quantiles(histograms: np.ndarray, share: float) -> np.ndarray:
    """The lead in dB below which each histogram has this share of its seconds."""
    sums = histograms.cumsum(axis=-1)
    return DECIBELS[0] + (sums < share * sums[..., -1:]).sum(axis=-1)
