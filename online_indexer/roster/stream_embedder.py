"""From a stream's channels to one run of embedded segments: each side has a front end, and all share one roster."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import Protocol

import numpy as np

from online_indexer.frontend.conditioning import Conditioner
from online_indexer.frontend.resampling import Resampler
from online_indexer.frontend.sides import Separator
from online_indexer.frontend.tdnn import STEP
from online_indexer.roster.live_labeller import AHEAD
from online_indexer.roster.segment_embedder import EmbeddedSegment, Observation, SegmentEmbedder
from online_indexer.roster.tuning import Tuning
from online_indexer.runtime.clock import FRAME, to_frames

MARK = 12.0  # added to one dimension of the first view for each side but the first; voices are about 1 long
SHARING_COST = 4.0  # log-odds against one more speaker on a side, beyond those in a mix: most sides hold one person
NEWCOMER_COST = 32.0  # the same for a stranger in one segment
REMEMBERED = 64  # of a side's latest segments, which a new one may be tied to
SLIVER = 12  # frames; what is left of a segment that another side took is dropped if it is shorter

_NOTHING = np.empty(0, np.float32)


class FrontEnds(Protocol):
    def front_end(self, latency: float) -> SegmentEmbedder: ...


class Side:
    """One side's front end. It has its own buffer, segmenter and segment ids."""

    def __init__(self, embedder: SegmentEmbedder, resampler: Resampler) -> None:
        self.embedder, self.resampler = embedder, resampler
        self.ids: dict[int, int] = {}  # in the stream, by its own
        self.resting = False  # whether its channel has ceased to be a separate side
        self.offset = 0  # from its buffer's frames to the stream's, until the first gap

    def step(self, samples: np.ndarray, now: int, open_before: int) -> Observation:
        return self.embedder.step(self.resampler.push(samples), now, open_before)

    def flush(self, samples: np.ndarray, now: int, resuming: int) -> Observation:
        rest = np.concatenate([self.resampler.push(samples) if len(samples) else samples, self.resampler.flush()])
        return self.embedder.flush(rest, now, resuming)

    def begin(self, start: int) -> None:
        """Say at which frame of the stream its first sample is."""
        self.flush(_NOTHING, start, start)
        self.offset = start - self.embedder.buffer.heard // FRAME


class StreamEmbedder:
    """The PLDA scores only differences, so a mark in the embeddings parts the sides and changes nothing within one.

    A mono stream, or one whose channels are not separate, is side 0 alone, whose segments pass unchanged.
    """

    def __init__(self, engine: FrontEnds, sample_rate: int, latency: float, live: bool = True) -> None:
        """A stream that is not `live` may take longer hops, and gives no open segments."""
        first = engine.front_end(latency)
        self._engine, self._latency, self._live = engine, latency, live
        self._hop = first.segmenter.hop if live else first.segmenter.offline_hop
        self.conditioner, self._rate = Conditioner(sample_rate, self._hop), int(sample_rate)
        self.first = Side(first, self.conditioner.resampler)
        self.others: dict[int, Side] = {}
        self.separator: Separator | None = None
        self.skipped = 0.0  # seconds, in gaps
        self._sides_by_id: list[int] = []  # of every segment, unless the stream is live
        self._count = 0  # segments closed
        self._ceded: list[tuple[int, int]] = []  # frames that side 0 heard in the mix, and that proved to be another's

    @property
    def time(self) -> float:
        """The seconds of stream that the hops so far have used, gaps included."""
        return self.conditioner.seconds + self.skipped

    @property
    def separate(self) -> bool:
        """Whether there are several sides now."""
        return any(not side.resting for side in self.others.values())

    def push(self, block: np.ndarray) -> Iterator[tuple[Observation, int]]:
        """For each hop that the block completes: what it brings, and the frame before which labels are due."""
        for hop in self.conditioner.cut(block):
            now, due = to_frames(self.time), to_frames(self.time + self._hop - self._latency)
            signals, heard = self._signals(hop, now), {}
            for number, side in self._sides.items():
                if number in signals:
                    heard[number] = side.step(signals[number], now, due + AHEAD if self._live else -1)
                elif not side.resting:
                    heard[number], side.resting = side.flush(_NOTHING, now, now), True
            yield self._joined(heard), due

    def flush(self, gap: float = 0.0) -> tuple[Observation, int]:
        """Close everything, as one more hop. What comes next was heard `gap` seconds later."""
        rest, now, resuming = self.conditioner.rest(), to_frames(self.time), to_frames(self.time + gap)
        signals = self._signals(rest, now) if len(rest) else {}
        if self.separator:
            self.separator.interrupt()
        heard = {n: side.flush(signals.get(n, _NOTHING), now, resuming) for n, side in self._sides.items()}
        self.skipped += gap
        return self._joined(heard), now

    def frame_embeddings(self, segment: EmbeddedSegment) -> np.ndarray:
        """Of a segment that has just closed, marked in proportion as the segment is; (steps, dimensions)."""
        own = self._sides[side := self._sides_by_id[segment.id]]
        first, last = ((frame - own.offset) // STEP for frame in (segment.start, segment.end))
        frames = own.embedder.buffer.embeddings(np.arange(first, last))
        if side and len(frames):
            return frames + mark(side, frames.shape[1]) * np.linalg.norm(frames.mean(axis=0))
        return frames

    def unmark(self, embeddings: np.ndarray) -> None:
        """Take the marks out of the segments' embeddings, so that they can be compared with other recordings'."""
        for embedding, side in zip(embeddings, self._sides_by_id, strict=False):
            embedding -= mark(side, len(embedding))

    @property
    def _sides(self) -> dict[int, Side]:
        return {0: self.first, **self.others}

    def _signals(self, hop: np.ndarray, now: int) -> dict[int, np.ndarray]:
        """Each side's samples, with a front end ready for them."""
        mix, channels = self.conditioner.mono(hop), hop.shape[1]
        if channels != (self.separator.channels if self.separator else 1):
            self.separator = Separator(self._rate, channels) if channels > 1 else None
        signals = self.separator.split(hop, mix) if self.separator else {0: mix}
        for number in (n for n in signals if n and (n not in self.others or self.others[n].resting)):
            start, proved = (max(now - to_frames(len(each) / self._rate), 0) for each in (signals[number], hop))
            self.others[number] = Side(self._engine.front_end(self._latency), Resampler(self._rate))
            self.others[number].begin(start)
            self._ceded = [*self._ceded[-REMEMBERED:], (start, now if signals[0] is mix else proved)]
        return signals

    def _joined(self, heard: dict[int, Observation]) -> Observation:
        """With the segments in one run of ids, in the order of the sides, and the open ones after all that closed."""
        sides, closed, unclosed = self._sides, list[EmbeddedSegment](), list[EmbeddedSegment]()
        for number, observation in heard.items():
            closed += self._adopted(observation.closed, number, sides[number].ids, self._count + len(closed))
            if not self._live:
                self._sides_by_id += [number] * (self._count + len(closed) - len(self._sides_by_id))
        self._count += len(closed)
        for number, observation in heard.items():
            ids = sides[number].ids
            unclosed += self._adopted(observation.open, number, ids.copy(), self._count + len(unclosed))
            while len(ids) > REMEMBERED:
                del ids[next(iter(ids))]
        return Observation(closed, [*chain(*(each.changes for each in heard.values()))], unclosed)

    def _adopted(
        self, segments: list[EmbeddedSegment], side: int, ids: dict[int, int], first: int
    ) -> list[EmbeddedSegment]:
        """With ids from `first` on, which are entered in `ids`, and with the side's mark."""
        if not self._ceded:
            ids.update((segment.id, segment.id) for segment in segments)
            return segments
        adopted: list[EmbeddedSegment] = []
        for segment in segments if side else filter(None, map(self._trimmed, segments)):
            ids[segment.id] = first + len(adopted)
            ties = {ids[other]: change for other, change in segment.ties.items() if other in ids}
            embedding = segment.embedding + mark(side, len(segment.embedding))
            adopted.append(segment._replace(id=ids[segment.id], ties=ties, embedding=embedding))
        return adopted

    def _trimmed(self, segment: EmbeddedSegment) -> EmbeddedSegment | None:
        """A segment of side 0 without what was ceded."""
        for start, end in self._ceded:
            if start < min(segment.end, end) and segment.start < end:
                first, last = max((segment.start, start), (end, segment.end), key=lambda part: part[1] - part[0])
                if last - first < SLIVER:
                    return None
                segment = segment._replace(start=first, end=last, impure=True)
        return segment


@cache
def for_sides(tuning: Tuning) -> Tuning:
    """What the clustering goes by while the sides are separate. Speakers of different sides never merge anyway."""
    return replace(
        tuning,
        speaker_log_odds=tuning.speaker_log_odds + SHARING_COST,
        stranger_log_odds=tuning.stranger_log_odds - NEWCOMER_COST,
    )


def mark(side: int, dimensions: int) -> np.ndarray:
    """What is added to a side's embeddings."""
    return np.float32(MARK) * (np.arange(dimensions) == side - 1)
