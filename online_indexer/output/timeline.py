"""The answer so far: a fold over events, whether they come live or from a log."""

from bisect import insort
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, Self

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
from online_indexer.output.turns import Lane, Totals, by_end, by_start, reassigned, without_self_overlap
from online_indexer.runtime.extras import import_extra

if TYPE_CHECKING:
    import numpy as np
    from pyannote.core import Annotation


class _Before(NamedTuple):
    """What an edit changed, as it was. A turn that the edit made is None."""

    turns: dict[int, Turn | None]
    names: dict[str, str | None]
    embeddings: "dict[str, np.ndarray]"


class Timeline:
    """The last version of every turn, corrected by the edits. What a live screen asks costs no more as it grows."""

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
        self._turns: dict[int, Turn] = {}
        self._lanes: dict[str, Lane] = {}
        self._names: dict[str, str | None] = {}
        self._before: list[_Before] = []  # one for each of `edits`
        for event in events:
            self.apply(event)

    def apply(self, event: Event) -> None:
        match event:
            case Start():
                self.start = event
            case Turn() | Speaker():
                named = {speaker for speaker, name in self._names.items() if name} if self.edits else set()
                edits = [self._undo() for _ in range(len(self.edits))]  # they hold over what the machine says later
                self._revise(event)
                for edit in reversed(self._following(edits, event, named) if isinstance(event, Speaker) else edits):
                    self._edit(edit)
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
                if self.edits:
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
        return sorted(self._turns.values(), key=by_start)

    @property
    def totals(self) -> dict[str, Totals]:
        """The speakers who have turns, in order of arrival."""
        speakers = sorted(self._lanes, key=lambda speaker: (len(speaker), speaker))  # S2 before S10
        return {speaker: self._lanes[speaker].totals for speaker in speakers}

    def name_of(self, speaker: str) -> str | None:
        """The speaker's latest name, which also holds for turns that came before it."""
        return self._names.get(speaker)

    def between(self, start: float, end: float) -> list[Turn]:
        """The turns that overlap a stretch of time, by start. Nothing earlier than the stretch is looked at."""
        later = (turn for lane in self._lanes.values() for turn in lane.ending_after(start))
        return sorted((turn for turn in later if turn.start < end), key=by_start)

    def latest(self, count: int) -> list[Turn]:
        """The `count` turns that ended last, oldest first."""
        if count < 1:
            return []
        recent = sorted((turn for lane in self._lanes.values() for turn in lane.turns[-count:]), key=by_end)
        return sorted(recent[-count:], key=by_start)

    def unedited(self) -> "Timeline":
        """The turns and names as the machine gave them."""
        if not self.edits:
            return self
        turns: dict[int, Turn | None] = dict(self._turns)
        for before in reversed(self._before):
            turns |= before.turns
        machine = Timeline(filter(None, turns.values()))
        machine._names = dict(self._before[0].names)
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

    def _revise(self, event: Turn | Speaker) -> None:
        match event:
            case Turn():
                self._put(event.id, event)
                if event.name:
                    self._names[event.speaker] = event.name
            case Speaker(state="merged", into=str(into)) if into != event.speaker:
                self._pool_embeddings(event.speaker, into)
                self._names.pop(event.speaker, None)  # the label may go to someone else
                for turn in list(self._lanes.get(event.speaker, Lane()).turns):
                    self._put(turn.id, replace(turn, speaker=into, name=self.name_of(into)))
            case Speaker() if event.name or event.state in ("recognised", "named"):
                self._names[event.speaker] = event.name

    def _following(self, edits: list[Edit], news: Speaker, named: set[str]) -> list[Edit]:
        """The edits, still about the same people once the machine has given up a label or taken one into use."""
        old = news.speaker
        if news.state == "merged" and news.into:
            new = news.into
        elif news.state == "established" and any(e.action == "assign" and e.name and e.into == old for e in edits):
            new = next_label([*self._lanes, *(edit.into or "" for edit in edits)])
        else:
            return edits
        return [
            Edit("merge", new, new)  # as in any merge, `into` keeps their name; this does nothing, and can be undone
            if (edit.action, edit.speaker) == ("name", old) and new in named
            else replace(edit, **{field: new for field in ("speaker", "into") if getattr(edit, field) == old})  # type: ignore[arg-type]
            for edit in edits
        ]

    def _edit(self, edit: Edit) -> None:
        """report/meeting.js does the same in the page."""
        before = _Before({}, dict(self._names), dict(self.embeddings))
        self.edits.append(edit)
        self._before.append(before)
        turns = list(self._turns.values())
        match edit:
            case Edit(action="name", speaker=str(changed)):
                self._names[changed] = edit.name
            case Edit(action="merge", speaker=str(speaker), into=str(changed)) if speaker != changed:
                self._pool_embeddings(speaker, changed)
                name = self._names.pop(speaker, None)
                self._names[changed] = edit.name or self.name_of(changed) or name
                turns = [replace(turn, speaker=changed) if turn.speaker == speaker else turn for turn in turns]
            case Edit(action="assign", into=str(changed)):
                self._names[changed] = edit.name or self.name_of(changed)
                turns = reassigned(turns, edit.start, edit.end, edit.speaker, changed)
            case _:
                return
        name = self.name_of(changed)
        after = {
            turn.id: replace(turn, name=name) if turn.speaker == changed and turn.name != name else turn
            for turn in (turns if edit.action == "name" else without_self_overlap(turns, changed))
        }
        for id in self._turns.keys() | after.keys():
            if self._turns.get(id) is not after.get(id):
                before.turns[id] = self._turns.get(id)
                self._put(id, after.get(id))

    def _undo(self) -> Edit:
        turns, self._names, embeddings = self._before.pop()
        for id, turn in turns.items():
            self._put(id, turn)
        if self.edits[-1].action == "merge":
            self.embeddings |= embeddings
        return self.edits.pop()

    def _pool_embeddings(self, speaker: str, into: str) -> None:
        """The mean of the two, weighted by talk time, scaled to the mean of their lengths so that units stay units."""
        if (moved := self.embeddings.pop(speaker, None)) is None:
            return
        kept = self.embeddings.get(into, moved)
        own, other = (self._lanes.get(each, Lane()).totals.seconds for each in (speaker, into))
        share = own / (own + other) if own + other else 0.5
        mean = share * moved + (1 - share) * kept
        moved_length, kept_length, length = (float(vector @ vector) ** 0.5 for vector in (moved, kept, mean))
        self.embeddings[into] = mean * ((share * moved_length + (1 - share) * kept_length) / (length or 1))

    def _put(self, id: int, turn: Turn | None) -> None:
        if old := self._turns.pop(id, None):
            self._lanes[old.speaker].remove(old)
            if not self._lanes[old.speaker].turns:
                del self._lanes[old.speaker]
        if turn:
            self._turns[id] = turn
            self._lanes.setdefault(turn.speaker, Lane()).add(turn)
