"""How loud the input is, and whether it has gone dead."""

import math
from typing import NamedTuple

import numpy as np

from online_indexer.audio.source import QUIET_DB, Block, Source

SILENT = "No sound is coming in: is the microphone muted?"

_SILENT_SECONDS = 3.0
_FALL_DB_PER_SECOND = 40.0
_CLIPPED = 0.999


class Level(NamedTuple):
    """What the dashboard shows of an input."""

    decibels: float = QUIET_DB
    clipping: bool = False
    label: str = ""  # if the source has several parts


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


class Meters:
    """A meter for each part of a source, or one for all of it."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._meters = [LevelMeter(source.sample_rate) for _ in range(len(source.parts) or 1)]

    @property
    def levels(self) -> list[Level]:
        labels = [part.label for part in self._source.parts] or [""]
        return [Level(meter.level, meter.clipping, label) for meter, label in zip(self._meters, labels, strict=True)]

    @property
    def trouble(self) -> str | None:
        """A microphone that has gone dead, if there is one."""
        if not self._source.parts:
            return SILENT if self._source.kind == "device" and self._meters[0].silent else None
        pairs = zip(self._source.parts, self._meters, strict=True)
        muted = next((part.name for part, meter in pairs if part.is_microphone and meter.silent), None)
        return muted and f"No sound is coming from {muted}: is it muted?"

    def measure(self, block: Block) -> None:
        for meter, columns in zip(self._meters, np.hsplit(block, len(self._meters)), strict=True):
            meter.measure(columns)
