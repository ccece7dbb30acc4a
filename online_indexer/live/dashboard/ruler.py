"""Where a moment of the last minute falls in a row of cells."""

import math

from online_indexer.live.dashboard.state import WINDOW
from online_indexer.output.text import clock


class Ruler:
    """Cells are tied to the stream's time and not to the present, so a scrolling shape does not shimmer."""

    def __init__(self, now: float, width: int) -> None:
        self.width = width
        self._step = WINDOW / width
        self._first = max(0, math.ceil(now / self._step) - width)
        self.start = self._first * self._step
        self.elapsed = self.cells(self.start, now).stop  # the cells that are not yet in the future

    def cell(self, time: float) -> int:
        return math.floor(time / self._step) - self._first

    def cells(self, start: float, end: float) -> range:
        """The visible cells of a stretch: at least one, however short it is."""
        first, last = (round(time / self._step) - self._first for time in (start, end))
        first = min(first, self.width - 1)
        return range(max(0, first), min(self.width, max(last, first + 1)))

    def ticks(self) -> str:
        row = [" "] * self.width
        every = 10 if self.width >= 54 else 15 if self.width >= 36 else 30
        for time in range(math.ceil(self.start / every) * every, int(self.start + WINDOW), every):
            mark, place = f"╵{clock(time)}", max(0, self.cell(time))
            if place + len(mark) <= self.width:
                row[place : place + len(mark)] = mark
        return "".join(row)
