"""The diarization error rate and its companions, as pyannote.metrics computes them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, replace
from itertools import pairwise
from types import ModuleType
from typing import Any, Self

from online_indexer.evaluation.rttm import Span
from online_indexer.events import Event, Label, Turn
from online_indexer.output.timeline import Timeline
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.extras import import_extra

CHANGE_TOLERANCE = 1.0  # seconds between a change that is found and the true one

Speech = Sequence[Span | Label | Turn]
Regions = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Rules:
    """What DER and JER leave unscored. The collar is its whole width in seconds, half on each side of a boundary."""

    collar: float = 0.0
    skip_overlap: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.collar < math.inf:
            raise IndexerError(f"collar must be 0 seconds or more, not {self.collar}")


STRICT = Rules()


@dataclass(frozen=True)
class Errors:
    """Seconds of reference speech, and of each kind of error. Add them to pool recordings."""

    speech: float = 0.0
    missed: float = 0.0
    false_alarm: float = 0.0
    confusion: float = 0.0

    def __add__(self, other: Self) -> "Errors":
        return Errors(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    @property
    def der(self) -> float:
        return self.percent(self.missed + self.false_alarm + self.confusion)

    def percent(self, seconds: float) -> float:
        """As a percentage of the speech. Where nobody speaks, any error counts as 100, as in pyannote."""
        return 100 * (seconds / self.speech if self.speech else seconds > 0)


@dataclass(frozen=True)
class Jaccard:
    """The number of reference speakers, and the sum of their Jaccard errors, each from 0 to 1."""

    speakers: int = 0
    error: float = 0.0

    def __add__(self, other: Self) -> "Jaccard":
        return Jaccard(self.speakers + other.speakers, self.error + other.error)

    @property
    def jer(self) -> float:
        """The Jaccard error rate in percent. With no speakers it is 100, as in pyannote."""
        return 100 * self.error / self.speakers if self.speakers else 100.0


@dataclass(frozen=True)
class Changes:
    """How many changes of speaker there were, how many were found, and how many of those were right."""

    true: int = 0
    found: int = 0
    matched: int = 0

    def __add__(self, other: Self) -> "Changes":
        return Changes(self.true + other.true, self.found + other.found, self.matched + other.matched)

    @property
    def precision(self) -> float:
        return 100 * self.matched / self.found if self.found else 100.0

    @property
    def recall(self) -> float:
        return 100 * self.matched / self.true if self.true else 100.0


@dataclass(frozen=True)
class Result:
    """Every measure of one recording, or of several: `sum(results, Result())` pools them."""

    live: Errors = Errors()
    final: Errors = Errors()
    changes: Changes = Changes()
    true_speakers: int = 0
    found_speakers: int = 0
    miscounted: int = 0
    recordings: int = 0
    truncated: int = 0  # recordings whose audio stops before its stated end
    live_jaccard: Jaccard = Jaccard()
    final_jaccard: Jaccard = Jaccard()
    final_only: int = 0  # recordings that have no live answer
    damaged: int = 0  # recordings with parts that cannot be decoded

    def __add__(self, other: Self) -> "Result":
        return Result(**{name: value + getattr(other, name) for name, value in vars(self).items()})

    @property
    def count_error(self) -> float:
        """By how many speakers a recording's count is off, on average."""
        return self.miscounted / max(self.recordings, 1)


def score_events(
    events: Sequence[Event], reference: Speech, uem: Regions | None = None, rules: Rules = STRICT
) -> Result:
    """Score one recording's events: the labels as the live answer, and the last turns as the final one."""
    labels = [event for event in events if isinstance(event, Label)]
    return replace(
        score_turns(Timeline(events).turns, reference, uem, rules),
        live=score(reference, labels, uem, rules),
        live_jaccard=score_jaccard(reference, labels, uem, rules),
        final_only=0,
    )


def score_turns(turns: Speech, reference: Speech, uem: Regions | None = None, rules: Rules = STRICT) -> Result:
    """Score a final answer that has no live one."""
    true, found = (len(_annotation(speech, uem).labels()) for speech in (reference, turns))
    return Result(
        final=score(reference, turns, uem, rules),
        final_jaccard=score_jaccard(reference, turns, uem, rules),
        changes=score_changes(change_points(reference, uem), change_points(turns, uem)),
        true_speakers=true,
        found_speakers=found,
        miscounted=abs(found - true),
        recordings=1,
        final_only=1,
    )


def score(reference: Speech, hypothesis: Speech, uem: Regions | None = None, rules: Rules = STRICT) -> Errors:
    """The errors within the UEM or, without one, in the whole recording."""
    parts = _components("DiarizationErrorRate", reference, hypothesis, uem, rules)
    return Errors(*(float(parts[name]) for name in ("total", "missed detection", "false alarm", "confusion")))


def score_jaccard(reference: Speech, hypothesis: Speech, uem: Regions | None = None, rules: Rules = STRICT) -> Jaccard:
    parts = _components("JaccardErrorRate", reference, hypothesis, uem, rules)
    return Jaccard(int(parts["speaker count"]), float(parts["speaker error"]))


def change_points(speech: Speech, uem: Regions | None = None) -> list[float]:
    """The times at which someone other than the last speaker takes the floor.

    An interjection that lies wholly within another's turn does not take it.
    """
    floor: list[Span] = []
    tracks = _annotation(speech, uem).itertracks(yield_label=True)
    spans = (Span(segment.start, segment.end, speaker) for segment, _, speaker in tracks)
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if not floor or span.end > floor[-1].end:
            floor.append(span)
    return [after.start for before, after in pairwise(floor) if after.speaker != before.speaker]


def score_changes(true: Sequence[float], found: Sequence[float], tolerance: float = CHANGE_TOLERANCE) -> Changes:
    """Match two sorted lists of change points one to one, the nearest first."""
    metric = pyannote("metrics.segmentation").SegmentationPrecision(tolerance=tolerance)
    last = max([0.0, *true, *found]) + 1
    parts = metric.compute_components(*(_timeline(pairwise([-1.0, *points, last])) for points in (true, found)))
    return Changes(len(true), len(found), int(parts["number of matches"]))


def pyannote(module: str) -> ModuleType:
    return import_extra(f"pyannote.{module}", "eval", "scoring")


def _components(name: str, reference: Speech, hypothesis: Speech, uem: Regions | None, rules: Rules) -> Any:
    """Collars lie at the reference's boundaries as they are written, also between one speaker's abutting spans."""
    everything = [(0.0, max((span.end for span in (*reference, *hypothesis)), default=0.0))]
    metric = getattr(pyannote("metrics.diarization"), name)()
    scored = metric.extrude(_timeline(uem or everything), _as_written(reference), rules.collar, rules.skip_overlap)
    return metric.compute_components(_annotation(reference), _annotation(hypothesis), uem=scored)


def _timeline(regions: Iterable[tuple[float, float]]) -> Any:
    core = pyannote("core")
    return core.Timeline([core.Segment(start, end) for start, end in regions])


def _as_written(speech: Speech) -> Any:
    core = pyannote("core")
    records = ((core.Segment(span.start, span.end), track, span.speaker) for track, span in enumerate(speech))
    return core.Annotation.from_records(record for record in records if record[0])


def _annotation(speech: Speech, uem: Regions | None = None) -> Any:
    """Each speaker's speech, joined where it touches: nobody speaks twice at once."""
    annotation = _as_written(speech).support()
    return annotation.crop(_timeline(uem)) if uem else annotation
