"""The diarization error rate and its companions, as pyannote.metrics computes them: no collar, overlap scored."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from itertools import pairwise
from types import ModuleType
from typing import Any, Self

from online_indexer.evaluation.rttm import Span
from online_indexer.events import Event, Label, Turn
from online_indexer.output.timeline import Timeline
from online_indexer.runtime.extras import import_extra

CHANGE_TOLERANCE = 1.0  # seconds between a change that is found and the true one

Speech = Sequence[Span | Label | Turn]
Regions = Sequence[tuple[float, float]]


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

    def __add__(self, other: Self) -> "Result":
        return Result(**{name: value + getattr(other, name) for name, value in vars(self).items()})

    @property
    def count_error(self) -> float:
        """By how many speakers a recording's count is off, on average."""
        return self.miscounted / max(self.recordings, 1)


def score_events(events: Sequence[Event], reference: Speech, uem: Regions | None = None) -> Result:
    """Score one recording's events: the labels as the live answer, and the last turns as the final one."""
    labels = [event for event in events if isinstance(event, Label)]
    turns = Timeline(events).turns
    true, found = (len(_annotation(speech, uem).labels()) for speech in (reference, turns))
    return Result(
        live=score(reference, labels, uem),
        final=score(reference, turns, uem),
        changes=score_changes(change_points(reference, uem), change_points(turns, uem)),
        true_speakers=true,
        found_speakers=found,
        miscounted=abs(found - true),
        recordings=1,
    )


def score(reference: Speech, hypothesis: Speech, uem: Regions | None = None) -> Errors:
    """The errors within the UEM or, without one, in the whole recording."""
    everything = [(0.0, max((span.end for span in (*reference, *hypothesis)), default=0.0))]
    metric = pyannote("metrics.diarization").DiarizationErrorRate(collar=0.0, skip_overlap=False)
    parts = metric.compute_components(_annotation(reference), _annotation(hypothesis), uem=_timeline(uem or everything))
    return Errors(*(float(parts[name]) for name in ("total", "missed detection", "false alarm", "confusion")))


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


def _timeline(regions: Iterable[tuple[float, float]]) -> Any:
    core = pyannote("core")
    return core.Timeline([core.Segment(start, end) for start, end in regions])


def _annotation(speech: Speech, uem: Regions | None = None) -> Any:
    """Each speaker's speech, joined where it touches: nobody speaks twice at once."""
    core = pyannote("core")
    records = ((core.Segment(span.start, span.end), track, span.speaker) for track, span in enumerate(speech))
    annotation = core.Annotation.from_records(record for record in records if record[0]).support()
    return annotation.crop(_timeline(uem)) if uem else annotation
