"""From the hops of a stream to one sequence of embedded segments, whatever the number of channels."""

from collections.abc import Iterable

import numpy as np

from online_indexer.engine import Engine
from online_indexer.frontend.routing import Hop
from online_indexer.frontend.separation import BETWEEN
from online_indexer.pipeline.analyser import SignalAnalyser
from online_indexer.roster.observation import NO_CHANNEL, EmbeddedSegment, Observation
from online_indexer.runtime.clock import to_frames
from online_indexer.runtime.state import StateDict, StateReader

AHEAD = 100  # frames after what is being labelled, within which open speech is worth embedding
REMEMBERED = 64  # of a path's latest segments, which a new one may follow
SLIVER = 12  # frames; a shorter remainder of a segment that was ceded to another channel is dropped


class SegmentStream:
    """Each signal path has its own analyser, which numbers its segments from 0. Here they get the stream's ids."""

    def __init__(self, engine: Engine, live: bool) -> None:
        self._engine, self._live = engine, live
        self.analysers = {0: SignalAnalyser(engine, live)}  # by path
        self._ids: dict[int, dict[int, int]] = {0: {}}  # by path: the stream's id for each of the analyser's
        self._closed = 0  # segments so far
        self._ceded: list[tuple[int, int]] = []  # frames that path 0 carried, and that proved to be another path's

    def observe(self, hop: Hop, due: int) -> Observation:
        """The closed segments come in the order of their paths, and the open ones get the ids after those."""
        self._ceded = [*self._ceded, *((to_frames(start), to_frames(end)) for start, end in hop.ceded)][-REMEMBERED:]
        was_mixed = self.analysers[0].channel == NO_CHANNEL
        observations = {}
        for path, signal in hop.signals.items():
            if path not in self.analysers:
                self.analysers[path], self._ids[path] = SignalAnalyser(self._engine, self._live), {}
            observations[path] = self.analysers[path].step(signal, to_frames(hop.end), due + AHEAD)

        joined = Observation([], [], due, self.analysers[0].channel if was_mixed else NO_CHANNEL, hop.isolation_db)
        for path, own in observations.items():
            joined.closed.extend(self._renumbered(own.closed, path, self._ids[path], self._closed + len(joined.closed)))
        self._closed += len(joined.closed)
        for path, own in observations.items():
            ids = self._ids[path]
            joined.open.extend(self._renumbered(own.open, path, ids.copy(), self._closed + len(joined.open)))
            while len(ids) > REMEMBERED:
                del ids[next(iter(ids))]
        return joined

    def _renumbered(
        self, segments: list[EmbeddedSegment], path: int, ids: dict[int, int], first: int
    ) -> list[EmbeddedSegment]:
        """The segments with ids from `first` on, which are entered in `ids`."""
        renumbered: list[EmbeddedSegment] = []
        for segment in segments if path else filter(None, map(self._without_ceded, segments)):
            ids[segment.id] = first + len(renumbered)
            predecessors = {ids[other]: change for other, change in segment.predecessors.items() if other in ids}
            renumbered.append(segment._replace(id=ids[segment.id], predecessors=predecessors))
        return renumbered

    def _without_ceded(self, segment: EmbeddedSegment) -> EmbeddedSegment | None:
        for start, end in self._ceded:
            if start < min(segment.end, end) and segment.start < end:
                first, last = max((segment.start, start), (end, segment.end), key=lambda part: part[1] - part[0])
                if last - first < SLIVER:
                    return None
                segment = segment._replace(start=first, end=last, impure=True, frame_embeddings=None)
        return segment

    def state_dict(self) -> StateDict:
        return {
            "paths": [
                {"number": path, "analyser": analyser.state_dict(), "ids": _pairs(self._ids[path].items())}
                for path, analyser in self.analysers.items()
            ],
            "closed": self._closed,
            "ceded": _pairs(self._ceded),
        }

    def load_state_dict(self, state: StateReader) -> None:
        for saved in state.parts("paths", BETWEEN):
            path = saved.integer("number", high=BETWEEN)
            self.analysers[path] = SignalAnalyser(self._engine, self._live)
            self.analysers[path].load_state_dict(saved.part("analyser"))
            self._ids[path] = dict(saved.rows("ids", _pairs([]), REMEMBERED).tolist())
        self._closed = state.integer("closed")
        self._ceded = [(start, end) for start, end in state.rows("ceded", _pairs([]), REMEMBERED).tolist()]


def _pairs(pairs: Iterable[tuple[int, int]]) -> np.ndarray:
    return np.array(list(pairs), np.int64).reshape(-1, 2)
