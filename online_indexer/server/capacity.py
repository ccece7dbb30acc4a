"""Whether a worker has room for another stream, from what its streams are measured to cost."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median

from online_indexer.server.metrics import Metrics
from online_indexer.server.options import Options

MEMORY_SECONDS = 30.0  # of audio, over which a stream's cost is averaged
PRIOR_SECONDS = 3.0  # the weight of the cost that is expected of a new stream
MESSAGE_SECONDS = 60e-6  # what the socket takes for a frame, in or out, outside the part that is timed
LONGEST_STEP = 0.25  # seconds; a step that took longer was suspended
MAX_STREAM_LOAD = 0.25  # that one stream counts for, so that an odd one cannot shut the others out
MAX_LAG = 0.15  # seconds


class Cost:
    """One stream's seconds of work per second of audio. Sending faster than real time does not raise it."""

    def __init__(self, expected: float) -> None:
        self._work, self._audio = expected * PRIOR_SECONDS, PRIOR_SECONDS
        self.words_behind = False

    def add(self, work: float, audio: float, messages: int) -> None:
        kept = MEMORY_SECONDS / (MEMORY_SECONDS + audio)
        self._work = kept * self._work + min(work, LONGEST_STEP) + messages * MESSAGE_SECONDS
        self._audio = kept * self._audio + audio

    @property
    def load(self) -> float:
        return min(self._work / self._audio, MAX_STREAM_LOAD)


class Capacity:
    def __init__(self, options: Options, metrics: Metrics, speech_load: float) -> None:
        """`speech_load` is what a stream costs at least once people speak, so silent ones are counted at that."""
        self._options, self._metrics, self._least = options, metrics, speech_load
        self._costs: set[Cost] = set()
        self._lags: deque[float] = deque([0.0] * 10, maxlen=10)
        self.stopping = False

    def refusal(self) -> str | None:
        """Why a new stream cannot be taken, if it cannot."""
        if self.stopping:
            return "the server is stopping"
        if self._metrics.total("streams") >= (limit := self._options.stream_limit):
            return f"the server is full: its limit of streams is {limit}"
        if not self._costs:
            return None
        loads = self._loads()
        if sum(loads) + self._expected(loads) > self._options.max_load or median(self._lags) > MAX_LAG:
            return "the server is full: another stream would make the others late"
        if any(cost.words_behind for cost in self._costs):
            return "the server is full: recognition is behind"
        return None

    @contextmanager
    def place(self) -> Iterator[Cost]:
        cost = Cost(self._expected(self._loads()))
        self._costs.add(cost)
        self._metrics.add("accepted")
        self._metrics.add("streams")
        try:
            yield cost
        finally:
            self._costs.remove(cost)
            self._metrics.add("streams", -1)

    def observe(self, lag: float) -> None:
        """Take the delay of the latest timer, which is what any frame would have waited, and publish the gauges."""
        self._lags.append(lag)
        self._metrics.set("lag_seconds", median(self._lags))
        self._metrics.set("load", sum(self._loads()))
        self._metrics.set("accepting", self.refusal() is None)

    def _expected(self, loads: list[float]) -> float:
        """Of a new stream. A few costly ones say little about the next."""
        return median([*loads, *[self._least] * 5])

    def _loads(self) -> list[float]:
        return [max(self._least, cost.load) for cost in self._costs]
