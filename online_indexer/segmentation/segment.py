"""The first seam: what any segmenter gives."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from online_indexer.frontend.frame_buffer import FrameBuffer


@dataclass(frozen=True, slots=True, eq=False)
class Segment:
    """A few seconds at most that one person speaks, as frames of the buffer."""

    id: int
    start: int
    end: int
    frames: np.ndarray  # those that are fit to tell the voice by
    ties: dict[int, float]  # earlier segments' ids, with the log-odds that each has the same speaker
    impure: bool = False  # the frames may hold another voice or music: good for a guess, not to learn from


class Segmenter(Protocol):
    """Segments are closed a little behind the buffer. Until then the segmenter gives its present view of them."""

    hop: float  # seconds between two steps
    change_threshold: float

    @property
    def change_score(self) -> float | None:
        """How much the newest speech sounds like a change of speaker."""

    def step(self, buffer: FrameBuffer) -> list[Segment]:
        """Listen to the newest audio, and return the segments that it closes."""

    def open_segments(self, before: int) -> list[Segment]:
        """The speech that is not yet in a closed segment and begins before the given frame."""

    def flush(self) -> list[Segment]:
        """Close everything: what follows, if anything, is not continuous with it."""
