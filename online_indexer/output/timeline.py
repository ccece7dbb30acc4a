"""The answer so far: a fold over events, whether they come live or from a log. web/timeline.js follows this."""

from bisect import insort
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from online_indexer.events import (
    INTERRUPTED,
    Edit,
    End,
    Event,
    Gap,
    Label,
    Speaker,
    Start,
    Transcript,
    Turn,
    Unrecognised,
    Word,
)
from online_indexer.output.names import distinct_names, next_label
from online_indexer.output.turns import Totals, TurnSet, by_end, by_start
from online_indexer.runtime.extras import import_extra

if TYPE_CHECKING:
    import numpy as np
    from pyannote.core import Annotation


class Timeline:
    """The last version of every turn, corrected by the edits.

    The edits hold over whatever the machine says later. So its answer is kept apart, and they are applied to a copy
    of it only when somebody asks. Reading a log therefore takes time in proportion to its length.
    """

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.start: Start | None = None
        self.end: End | None = None
        self.gaps: list[Gap] = []
        self.news: list[Speaker] = []  # as they came
        self.duration = 0.0
        self.words: list[Word] = []  # as recognised, by start; `transcript.spoken_words` adds speakers and edits
        self.unrecognised: list[Unrecognised] = []  # by start
        self.edits: list[Edit] = []  # those that hold, oldest first
        self.embeddings: dict[str, np.ndarray] = {}  # by speaker, if the timeline's maker gives them; never logged
        self._machine = _Answer(TurnSet(), {})
        self._corrected: _Answer | None = None  # None while it is out of date
        self._embeddings_before: list[dict[str, np.ndarray]] = []  # one for each of `edits`
        for event in events:
            self.apply(event)

    def apply(self, event: Event) -> None:
        match event:
            case Start():
                self.start = event
            case Turn() | Speaker():
                if isinstance(event, Speaker):
                    self.edits = self._following(event)
                self._revise(event)
                self._corrected = None
            case Gap():
                self.gaps.append(event)
                self.end = None if event.reason == INTERRUPTED else self.end
            case End():
                self.end = event
                self.duration = max(self.duration, event.duration)
            case Transcript():
                self.words, self.unrecognised = [], []
            case Unrecognised():
                insort(self.unrecognised, event, key=lambda speech: speech.start)
            case Word():
                insort(self.words, event, key=lambda word: word.start)
            case Edit(action="undo"):
                for _ in self.last_correction:
                    self._undo()
            case Edit():
                self._edit(event)
        if isinstance(event, Speaker):
            self.news.append(event)
        if isinstance(event, Label | Turn | Gap) or (isinstance(event, Word) and not self.end):
            self.duration = max(self.duration, event.end)

    @property
    def turns(self) -> list[Turn]:
        """All turns, by start."""
        return self._answer.named(sorted(self._answer.turns.by_id.values(), key=by_start))

    @property
    def totals(self) -> dict[str, Totals]:
        """The speakers who have turns, in order of arrival."""
        lanes = self._answer.turns.lanes
        speakers = sorted(lanes, key=lambda speaker: (len(speaker), speaker))  # S2 before S10
        return {speaker: lanes[speaker].totals for speaker in speakers}

    @property
    def last_correction(self) -> list[Edit]:
        """The edits that an undo would take back."""
        first = len(self.edits) - 1
        while first > 0 and self.edits[first].continues:
            first -= 1
        return self.edits[first:]

    def name_of(self, speaker: str) -> str | None:
        """The speaker's latest name, which also holds for turns that came before it."""
        return self._answer.names.get(speaker)

    def between(self, start: float, end: float) -> list[Turn]:
        """The turns that overlap a stretch of time, by start. Nothing far from the stretch is looked at."""
        return self._answer.named(self._answer.turns.between(start, end))

    def latest(self, count: int) -> list[Turn]:
        """The `count` turns that ended last, oldest first."""
        if count < 1:
            return []
        recent = sorted(
            (turn for lane in self._answer.turns.lanes.values() for turn in lane.turns[-count:]), key=by_end
        )
        return self._answer.named(sorted(recent[-count:], key=by_start))

    def unedited(self) -> "Timeline":
        """The turns and names as the machine gave them."""
        if not self.edits:
            return self
        machine = Timeline()
        machine._machine = self._machine.copy()
        machine.duration = max((turn.end for turn in machine.latest(1)), default=0.0)
        return machine

    def to_annotation(self, uri: str | None = None) -> "Annotation":
        """A track per turn, labelled with the speaker's name, or label if there is none."""
        core = import_extra("pyannote.core", "eval", "an Annotation")
        annotation, names = core.Annotation(uri=uri), distinct_names(self)
        for turn in self.turns:
            annotation[core.Segment(turn.start, turn.end), turn.id] = names[turn.speaker]
        return annotation

    @classmethod
    def from_annotation(cls, annotation: "Annotation") -> Self:
        """A finished timeline with a turn per track, of confidence 1. The labels become the speakers."""
        tracks = enumerate(annotation.itertracks(yield_label=True), start=1)
        timeline = cls(Turn(id, float(s.start), float(s.end), str(label), None, 1.0) for id, (s, *_, label) in tracks)
        speech = sum(totals.seconds for totals in timeline.totals.values())
        timeline.apply(End(timeline.duration, speech, len(timeline.totals), len(timeline.turns)))
        return timeline

    @property
    def _answer(self) -> "_Answer":
        if not self.edits:
            return self._machine
        if self._corrected is None:
            corrected = self._machine.copy()
            for edit in self.edits:
                corrected.edit(edit)
            self._corrected = corrected  # only now, as a screen may ask from another thread
        return self._corrected

    def _revise(self, event: Turn | Speaker) -> None:
        turns, names = self._machine.turns, self._machine.names
        match event:
            case Turn():
                turns.put(event)
                if event.name:
                    names[event.speaker] = event.name
            case Speaker(state="merged", into=str(into)) if into != event.speaker:
                self._pool_embeddings(event.speaker, into)
                names.pop(event.speaker, None)  # the label may go to someone else
                for turn in turns.of(event.speaker):
                    turns.put(replace(turn, speaker=into, name=names.get(into)))
            case Speaker() if event.name or event.state in ("recognised", "named"):
                names[event.speaker] = event.name

    def _following(self, news: Speaker) -> list[Edit]:
        """The edits, still about the same people once the machine has given up a label or taken one into use."""
        old, edits = news.speaker, self.edits
        if news.state == "merged" and news.into:
            new = news.into
        elif news.state == "established" and any(e.action == "assign" and e.name and e.into == old for e in edits):
            new = next_label([*self._machine.turns.lanes, *(edit.into or "" for edit in edits)])
        else:
            return edits
        names = dict(self._machine.names)
        for edit in edits:
            _rename(names, edit)
        return [relabelled(edit, old, new, named=bool(names.get(new))) for edit in edits]

    def _edit(self, edit: Edit) -> None:
        merges = edit.action == "merge" and edit.speaker != edit.into
        self._embeddings_before.append(dict(self.embeddings) if merges else {})
        if merges and edit.speaker and edit.into:
            self._pool_embeddings(edit.speaker, edit.into)
        self.edits.append(edit)
        if self._corrected:
            self._corrected.edit(edit)

    def _undo(self) -> None:
        self.edits.pop()
        self.embeddings |= self._embeddings_before.pop()
        self._corrected = None

    def _pool_embeddings(self, speaker: str, into: str) -> None:
        """The mean of the two, weighted by talk time, scaled to the mean of their lengths so that units stay units."""
        if (moved := self.embeddings.pop(speaker, None)) is None:
            return
        kept = self.embeddings.get(into, moved)
        own, other = (self.totals.get(each, Totals(0, 0)).seconds for each in (speaker, into))
        share = own / (own + other) if own + other else 0.5
        mean = share * moved + (1 - share) * kept
        moved_length, kept_length, length = (float(vector @ vector) ** 0.5 for vector in (moved, kept, mean))
        self.embeddings[into] = mean * ((share * moved_length + (1 - share) * kept_length) / (length or 1))


def relabelled(edit: Edit, old: str, new: str, named: bool) -> Edit:
    """The edit, for a speaker whose label has changed. As in any merge, `new` keeps their name if they are `named`."""
    if old not in (edit.speaker, edit.into):
        return edit
    if edit.action == "name" and named:
        return Edit("merge", new, new)  # this does nothing, and can be undone
    return replace(
        edit, speaker=new if edit.speaker == old else edit.speaker, into=new if edit.into == old else edit.into
    )


class _Answer:
    """Who speaks when, and what they are called."""

    def __init__(self, turns: TurnSet, names: dict[str, str | None]) -> None:
        self.turns, self.names = turns, names
        self._edited: set[str | None] = set()  # the speakers whose turns may bear an outdated name

    def copy(self) -> "_Answer":
        return _Answer(self.turns.copy(), dict(self.names))

    def edit(self, edit: Edit) -> None:
        _rename(self.names, edit)
        self._edited.add(edit.speaker if edit.action == "name" else edit.into)
        match edit:
            case Edit(action="merge", speaker=str(speaker), into=str(into)) if speaker != into:
                self.turns.merge(speaker, into)
            case Edit(action="assign", into=str(into)):
                self.turns.assign(edit.start, edit.end, edit.speaker, into)

    def named(self, turns: list[Turn]) -> list[Turn]:
        """The turns with the names that the edits give. This is left until now, so that a name costs little."""
        return [
            replace(turn, name=self.names.get(turn.speaker))
            if turn.speaker in self._edited and turn.name != self.names.get(turn.speaker)
            else turn
            for turn in turns
        ]


def _rename(names: dict[str, str | None], edit: Edit) -> None:
    match edit:
        case Edit(action="name", speaker=str(speaker)):
            names[speaker] = edit.name
        case Edit(action="merge", speaker=str(speaker), into=str(into)) if speaker != into:
            leaving = names.pop(speaker, None)
            names[into] = edit.name or names.get(into) or leaving
        case Edit(action="assign", into=str(into)):
            names[into] = edit.name or names.get(into)
