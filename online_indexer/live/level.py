"""How loud the input is, and whether it has gone dead."""

import math

import numpy as np

from online_indexer.audio.source import QUIET_DB, Block

_SILENT_SECONDS = 3.0
_FALL_DB_PER_SECOND = 40.0
_CLIPPED = 0.999


class LevelMeter:
    """The loudest channel's level in dB below full scale. It falls slowly, so that the eye can follow it."""

    def __init__(self, sample_rate: int) -> None:
        self._sample_rate = sample_rate
        self._silence = 0.0
        self.level = QUIET_DB
        self.clipping = False

    @property
    def silent(self) -> bool:
        """No room is this quiet for this long."""
        return self._silence >= _SILENT_SECONDS

    def measure(self, block: Block) -> None:
        channels = np.nan_to_num(block.T.copy(), copy=False).clip(-1, 1)
        seconds = len(block) / self._sample_rate
        level = 10 * math.log10(max(float(channels.var(axis=1).max()), 1e-12))
        self._silence = self._silence + seconds if level <= QUIET_DB else 0.0
        self.level = max(level, self.level - _FALL_DB_PER_SECOND * seconds, QUIET_DB)
        self.clipping = bool(np.abs(channels).max() >= _CLIPPED)
