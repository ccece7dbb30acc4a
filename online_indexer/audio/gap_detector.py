"""Keeps a device's stream true to the wall clock.

No driver says how much audio it lost, and some do not say that they lost any. But blocks that come late
and then catch up were only buffered, while blocks that stay late follow a hole as long as their lateness.
"""

from collections import deque
from collections.abc import Iterator

from online_indexer.audio.ring import Capture
from online_indexer.audio.source import PAUSED, Block, Loss

STALLED = "the process or the device stalled"

_JITTER = 0.25  # seconds of lateness that mean nothing by themselves
_JITTER_AFTER_FAULT = 0.03
_CATCHING_UP = 0.1  # a fall in lateness that shows a buffer being emptied
_SETTLING = 1.0  # how long blocks must stay late
_DRIFT = 1e-3  # a device's clock may be this much slower than the computer's


class GapDetector:
    """Takes captured blocks in order, and gives them back with a `Loss` wherever audio is missing."""

    def __init__(self, sample_rate: int, jitter: float = _JITTER) -> None:
        self._jitter = jitter
        self.sample_rate = sample_rate  # may change after a flush
        self._held: deque[Capture] = deque()
        self.reached: float | None = None  # the wall time of the last sample given back
        self._fault: str | None = None

    def add(self, capture: Capture) -> Iterator[Block | Loss]:
        self._held.append(capture)
        return self._release(final=False)

    def flush(self) -> Iterator[Block | Loss]:
        """Give back what is held, because no more will follow for now."""
        return self._release(final=True)

    def lose_until(self, time: float, reason: str) -> Iterator[Loss]:
        """Account for a known outage while it lasts."""
        self._fault = reason
        if self.reached is not None and time > self.reached:
            yield self._loss(time - self.reached)

    def _release(self, final: bool) -> Iterator[Block | Loss]:
        while self._held:
            first = self._held[0]
            seconds = len(first.samples) / self.sample_rate
            if self.reached is None:
                self.reached = first.arrived - seconds
            self._fault = self._fault or first.fault
            lateness = [held.arrived - self.reached - seconds * count for count, held in enumerate(self._held, 1)]
            least = min(lateness)
            if least <= (_JITTER_AFTER_FAULT if self._fault else self._jitter):
                self._fault = None
                self.reached += min(lateness[0], _DRIFT * seconds)
            elif least > lateness[0] - _CATCHING_UP:
                if not final and self._held[-1].arrived - self._held[min(1, len(self._held) - 1)].arrived < _SETTLING:
                    return
                yield self._loss(least)
                self._fault = None
            self.reached += seconds
            self._held.popleft()
            yield Loss(len(first.samples), PAUSED) if first.paused else first.samples

    def _loss(self, seconds: float) -> Loss:
        assert self.reached is not None
        self.reached += seconds
        return Loss(round(seconds * self.sample_rate), self._fault or STALLED)
