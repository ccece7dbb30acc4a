"""The fixed-size buffer between the audio callback and the analysis."""

from typing import NamedTuple

import numpy as np

from online_indexer.audio.source import Block

FELL_BEHIND = "the indexer fell behind"
OVERFLOW = "the device overflowed"
RING_SECONDS = 30


class Capture(NamedTuple):
    """A block from the device, and what was known when it came."""

    samples: Block
    arrived: float  # wall clock
    fault: str | None = None  # why audio before this block may be missing
    paused: bool = False


class RingBuffer:
    """For one writer and one reader. Each moves only its own count, so the writer never waits for a lock."""

    def __init__(self, slots: int, frames: int, channels: int) -> None:
        self._samples = np.zeros((slots, frames, channels), np.float32)
        self._captures: list[Capture] = [Capture(slot, 0.0) for slot in self._samples]
        self._written = self._read = 0
        self._dropped = False

    def __len__(self) -> int:
        return self._written - self._read

    def write(self, capture: Capture) -> None:
        """Copy a block in. If the ring is full, drop it, and mark the next one that fits."""
        if len(self) == len(self._samples):
            self._dropped = True
            return
        slot = self._written % len(self._samples)
        self._samples[slot] = capture.samples
        fault = FELL_BEHIND if self._dropped else capture.fault
        self._captures[slot] = capture._replace(samples=self._samples[slot], fault=fault)
        self._dropped = False
        self._written += 1

    def read(self) -> Capture | None:
        if not len(self):
            return None
        capture = self._captures[self._read % len(self._samples)]
        capture = capture._replace(samples=capture.samples.copy())
        self._read += 1
        return capture
