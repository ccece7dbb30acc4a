"""How loud each channel is in the band of speech, and by how much it tends to lead each other one."""

import numpy as np

from online_indexer.runtime.state import StateDict, StateReader

FRAME_SECONDS = 0.025
BAND_HZ = (200, 3600)
SILENT_DB = -110.0  # of full scale
RISE_DB = 10.0  # over a channel's floor, from which a frame is a sound; steady noise stays under it
RANGE_DB, PEAK_DECAY_DB = 50.0, 0.01  # under the stream's peak, in which sounds count; and that peak's fall in a frame
NEAR_DB = 6.0  # under the loudest channel, in which a channel may be a sound's own
CENTRE_DB, MOST_DB = 3, 35  # of lead: a smaller one says nothing, and a larger one no more
MEMORY_SECONDS = 20.0  # of leading

# In frames:
HISTORY = 120  # of which a channel's quietest is its floor
HOLD, FALL = 8, 16  # for which an envelope waits for a line's echo, and then falls as a room's does
_DECAY_DB = 2.5 * np.maximum(np.arange(HOLD + FALL) - HOLD, 0)[::-1]


class Levels:
    """The last seconds of levels in dB, and for each two channels a histogram of the first one's lead in dB."""

    def __init__(self, sample_rate: int, channels: int) -> None:
        self.frame = int(FRAME_SECONDS * sample_rate)  # samples
        self.levels = np.empty((0, channels))  # (frames, channels)
        self.sounding = np.empty((0, channels), bool)
        self._peak = SILENT_DB
        self._seconds = np.zeros((channels, channels, MOST_DB - CENTRE_DB + 1), np.float32)

    @property
    def seconds(self) -> np.ndarray:
        """For how long each channel has lately led each other one; (channels, channels)."""
        return self._seconds.sum(axis=2)

    @property
    def leads(self) -> np.ndarray:
        """The median lead of each channel over each other one, while it leads; (channels, channels)."""
        sums = self._seconds.cumsum(axis=2)
        return CENTRE_DB + (sums < sums[..., -1:] / 2).sum(axis=2)

    def measure(self, hop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Take (samples, channels). Of its whole frames: magnitudes (frames, channels, bins), and the envelopes."""
        frames = hop[len(hop) % self.frame :].reshape(-1, self.frame, hop.shape[1]).transpose(0, 2, 1)
        low, high = (round(hertz * FRAME_SECONDS) for hertz in BAND_HZ)
        spectra = np.abs(np.fft.rfft(frames * np.hanning(self.frame).astype(np.float32))[..., low:high]) / self.frame
        levels = 10 * np.log10(np.vecdot(spectra, spectra) + 10 ** (SILENT_DB / 10))
        self.levels = np.concatenate([self.levels, levels])[-HISTORY:]
        sounding = levels > self.levels.min(axis=0) + RISE_DB
        self.sounding = np.concatenate([self.sounding, sounding])[-HISTORY:]
        past = np.arange(len(self.levels) - len(levels), len(self.levels))[:, None] + np.arange(1 - HOLD - FALL, 1)
        envelopes = (self.levels[past.clip(0)] - _DECAY_DB[:, None]).max(axis=1)
        self._peak = max(self._peak - PEAK_DECAY_DB * len(levels), float(levels.max()))
        self._count(sounding & (levels > self._peak - RANGE_DB) & (levels > envelopes - RISE_DB), envelopes)
        return spectra, envelopes

    def state_dict(self) -> StateDict:
        return {"levels": self.levels, "sounding": self.sounding, "peak": self._peak, "leads": self._seconds}

    def load_state_dict(self, state: StateReader) -> None:
        self.levels = state.rows("levels", self.levels, HISTORY)
        self.sounding = state.array("sounding", bool, *self.levels.shape)
        self._peak, self._seconds = state.number("peak"), state.like("leads", self._seconds)

    def _count(self, loud: np.ndarray, envelopes: np.ndarray) -> None:
        loud &= envelopes > np.where(loud, envelopes, SILENT_DB).max(axis=1, keepdims=True) - NEAR_DB
        leads = envelopes[:, :, None] - envelopes[:, None]
        leading = loud[:, :, None] & (leads >= CENTRE_DB)
        _, leader, other = leading.nonzero()
        self._seconds *= np.exp(-leading.sum(axis=0) * FRAME_SECONDS / MEMORY_SECONDS)[..., None]
        bins = np.minimum(leads[leading], MOST_DB).astype(int) - CENTRE_DB
        np.add.at(self._seconds, (leader, other, bins), FRAME_SECONDS)
