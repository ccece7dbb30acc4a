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
# So that an odd stream cannot shut the others out, it counts for at most the greater of these:
MAX_STREAM_LOAD = 0.25  # of a core
MAX_SURPRISE = 3.0  # times what its format should cost
MAX_LAG = 0.15  # seconds
CROWDED = 0.75  # of the load that is allowed


class Cost:
    """One stream's seconds of work per second of audio. Sending faster than real time does not raise it."""

    def __init__(self, expected: float, least: float = 0.0) -> None:
        """`least` is what its format costs once people speak, so it counts for that while they are silent."""
        self._least, self._most = least, max(MAX_STREAM_LOAD, MAX_SURPRISE * least)
        self._work, self._audio = expected * PRIOR_SECONDS, PRIOR_SECONDS
        self.words_behind = False

    def add(self, work: float, audio: float, messages: int) -> None:
        kept = MEMORY_SECONDS / (MEMORY_SECONDS + audio)
        self._work = kept * self._work + min(work, LONGEST_STEP) + messages * MESSAGE_SECONDS
        self._audio = kept * self._audio + audio

    @property
    def load(self) -> float:
        return min(max(self._work / self._audio, self._least), self._most)


class Capacity:
    def __init__(self, options: Options, metrics: Metrics, speech_load: float) -> None:
        """`speech_load` is what a plain stream of one channel costs while people speak."""
        self._options, self._metrics, self._least = options, metrics, speech_load
        self._costs: set[Cost] = set()
        self._lags: deque[float] = deque([0.0] * 10, maxlen=10)
        self.stopping = False

    @property
    def is_crowded(self) -> bool:
        """Whether other work on this core could make the streams late."""
        return sum(self._loads()) > CROWDED * self._options.max_load

    def refusal(self, load: float | None = None) -> str | None:
        """Why a new stream cannot be taken, if it cannot. `load` is what its format costs, if that is known."""
        if self.stopping:
            return "the server is stopping"
        if self._metrics.total("streams") >= (limit := self._options.stream_limit):
            return f"the server is full: its limit of streams is {limit}"
        if not self._costs:
            return None
        loads = self._loads()
        if sum(loads) + self._expected(loads, load) > self._options.max_load or median(self._lags) > MAX_LAG:
            return "the server is full: another stream would make the others late"
        if any(cost.words_behind for cost in self._costs):
            return "the server is full: recognition is behind"
        return None

    @contextmanager
    def place(self, load: float | None = None) -> Iterator[Cost]:
        cost = Cost(self._expected(self._loads(), load), load or self._least)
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

    def _expected(self, loads: list[float], load: float | None) -> float:
        """Of a new stream. A few costly ones say little about the next."""
        return max(load or 0.0, median([*loads, *[self._least] * 5]))

    def _loads(self) -> list[float]:
        return [cost.load for cost in self._costs]
