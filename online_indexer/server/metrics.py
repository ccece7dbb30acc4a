"""The workers' figures, in memory that they share, so that any of them can answer for all."""

from collections.abc import Iterator
from multiprocessing.sharedctypes import RawArray

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

GAUGES = {  # the help text, and how the workers' values combine
    "streams": ("Live streams.", sum),
    "subscribers": ("Subscribers to calls.", sum),
    "accepting": ("Workers that have room for another stream.", sum),
    "load": ("The share of a core that the busiest worker's streams need in real time.", max),
    "lag_seconds": ("How long a frame waits for its turn in the slowest worker.", max),
}
COUNTERS = {
    "accepted": "Streams that were started.",
    "audio_seconds": "Live audio that was indexed.",
    "errors": "Streams that were closed with an error.",
    "uploads": "Files that were diarized, and reports that were made.",
}
REFUSALS = ("host", "origin", "token", "capacity", "size")

_COLUMNS = {name: place for place, name in enumerate((*GAUGES, *COUNTERS, *REFUSALS))}


class Metrics(Collector):
    """A row for each worker. Only that worker writes it, so there is no lock."""

    def __init__(self, workers: int) -> None:
        self._rows = [RawArray("d", len(_COLUMNS)) for _ in range(workers)]
        self.worker = 0

    def set(self, name: str, value: float) -> None:
        self._rows[self.worker][_COLUMNS[name]] = value

    def add(self, name: str, amount: float = 1) -> None:
        self._rows[self.worker][_COLUMNS[name]] += amount

    def by_worker(self, name: str) -> list[float]:
        return [row[_COLUMNS[name]] for row in self._rows]

    def total(self, name: str) -> float:
        return sum(self.by_worker(name))

    def clear_gauges(self, worker: int) -> None:
        """For a worker that has died. Its counters still hold."""
        for name in GAUGES:
            self._rows[worker][_COLUMNS[name]] = 0

    def collect(self) -> Iterator[Metric]:
        for name, (text, combine) in GAUGES.items():
            yield GaugeMetricFamily(f"online_indexer_{name}", text, combine(self.by_worker(name)))  # type: ignore[operator]
        for name, text in COUNTERS.items():
            yield CounterMetricFamily(f"online_indexer_{name}", text, self.total(name))
        refusals = CounterMetricFamily("online_indexer_refusals", "Requests that were refused.", labels=["reason"])
        for reason in REFUSALS:
            refusals.add_metric([reason], self.total(reason))
        yield refusals
