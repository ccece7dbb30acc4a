"""What the screen shows: a fold over events, and the latest readings."""

import threading
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from online_indexer.events import Event, Gap, Label, Speaker, Status, Turn
from online_indexer.live.level import Level
from online_indexer.output.timeline import Timeline
from online_indexer.output.transcript import SpokenWord, spoken_words

WINDOW = 60.0  # seconds that the lanes show

_SPEAKING_HOLD = 1.0  # a breath does not end "speaking now"
_NOTICE_SECONDS = 10.0
_RECENT_TURNS = 256
_RECENT_LABELS = 2048
_RECENT_WORDS = 300
_OPEN_RUNS = 4  # of labels, that may be growing at once


class Notice(NamedTuple):
    time: float
    text: str
    warning: bool


class Correction(NamedTuple):
    time: float
    was: str


@dataclass
class State:
    """The analysis writes it and the screen reads it, both under `lock`.

    Beyond the timeline's turns and a few facts per speaker, it holds only the recent past.
    """

    source: str
    engine: str
    latency: float
    mode: str = "LIVE"
    duration: float | None = None
    recording: bool = False
    keys: bool = False
    transcribing: bool = False
    drawn: bool = True  # False if the run prints plain lines

    time: float = 0.0
    status: Status = field(default_factory=Status)
    levels: Sequence[Level] = (Level(),)
    backlog: float = 0.0
    undecoded: float = 0.0  # seconds of audio that wait for their words
    paused: bool = False
    trouble: str | None = None
    notice: Notice | None = None
    naming: tuple[str, str] | None = None  # the speaker, and what has been typed
    merging: bool = False  # whether that is whom to merge them into, and not their name

    def __post_init__(self) -> None:
        self.lock = threading.RLock()
        self.timeline = Timeline()
        self.labels: deque[Label] = deque(maxlen=_RECENT_LABELS)
        self._runs: deque[Label] = deque(maxlen=_RECENT_TURNS)  # labels in a row that say the same, joined
        self.gaps: deque[Gap] = deque(maxlen=_RECENT_TURNS)
        self.scores: deque[tuple[float, float]] = deque(maxlen=_RECENT_LABELS)  # time, and score less threshold
        self.corrections: dict[int, Correction] = {}  # by turn id
        self.last_heard: dict[str, float] = {}
        self._since: dict[str, float] = {}
        self._recent_speakers: dict[int, str] = {}  # by turn id
        self._captions: list[SpokenWord] | None = None

    def apply(self, events: Iterable[Event]) -> None:
        with self.lock:
            for event in events:
                match event:
                    case Label():
                        self._hear(event)
                    case Turn():
                        self._remember(event)
                    case Speaker():
                        self._announce(event)
                    case Gap():
                        self.gaps.append(event)
                self.timeline.apply(event)
                if not isinstance(event, Label):
                    self._captions = None

    def observe(self, time: float, status: Status | None = None) -> None:
        with self.lock:
            self.time, self.status = time, status or self.status
            if status and status.change_score is not None and (not self.scores or status.time > self.scores[-1][0]):
                self.scores.append((status.time, status.change_score - status.change_threshold))
            while self.scores and self.scores[0][0] < time - WINDOW:
                self.scores.popleft()
            while len(self.labels) > 1 and self.labels[0].end < time - WINDOW:
                self.labels.popleft()
            if self.notice and time > self.notice.time + _NOTICE_SECONDS:
                self.notice = None

    def observe_input(self, levels: Sequence[Level], backlog: float, paused: bool, trouble: str | None) -> None:
        with self.lock:
            self.levels = levels
            self.backlog, self.paused, self.trouble = backlog, paused, trouble

    def observe_words(self, undecoded: float) -> None:
        self.undecoded = undecoded

    def notify(self, text: str, warning: bool = False) -> None:
        """Show a passing line. News does not push a warning off the screen."""
        with self.lock:
            if warning or not (self.notice and self.notice.warning):
                self.notice = Notice(self.time, text, warning)

    def current(self, speaker: str) -> str:
        """The label that the machine's speaker has after the user's edits."""
        for edit in self.timeline.edits:
            if edit.action == "merge" and edit.speaker == speaker:
                speaker = edit.into or speaker
        return speaker

    def spoken(self, since: float) -> list[SpokenWord]:
        """The words from `since` on. Those that came before their turn go by the live labels."""
        settled = max([since, *(turn.end for turn in self.timeline.latest(1))])
        later = (label for label in self.labels if label.end > settled)
        guesses = [Turn(0, max(each.start, settled), each.end, each.speaker, None, 0.0, each.channel) for each in later]
        return spoken_words(self.timeline, since, guesses)

    @property
    def captions(self) -> list[SpokenWord]:
        """The latest words."""
        if self._captions is None:
            recent = self.timeline.words[-_RECENT_WORDS:]
            self._captions = self.spoken(recent[0].start) if recent else []
        return self._captions

    def call(self, speaker: str) -> str:
        return self.timeline.name_of(speaker) or speaker

    def doubts(self, speaker: str, start: float, end: float) -> bool:
        """Whether a speaker's name is doubtful for a stretch: it has live labels, and none was sure of them."""
        runs = [run for run in self._runs if run.start < end and run.end > start]
        sure = any(not run.provisional and self.current(run.speaker) == speaker for run in runs)
        return bool(runs and not sure and self.timeline.name_of(speaker))

    def call_during(self, speaker: str, start: float, end: float) -> str:
        return self.call(speaker) + "?" * self.doubts(speaker, start, end)

    def speaking(self) -> dict[str, Label]:
        """Each present speaker's latest label, stretched back to when they took the floor."""
        present: dict[str, Label] = {}
        if self.paused or not self.labels or self.labels[-1].end < self.time - self.latency - _SPEAKING_HOLD:
            return present
        for label in reversed(self.labels):
            if label.end <= self.labels[-1].start:
                break
            speaker = self.current(label.speaker)
            present.setdefault(speaker, replace(label, start=self._since[label.speaker], speaker=speaker))
        return dict(sorted(present.items(), key=lambda item: item[1].start))

    def _hear(self, label: Label) -> None:
        speaker = self.current(label.speaker)
        if label.start > self.last_heard.get(speaker, 0.0) + _SPEAKING_HOLD:
            self._since[label.speaker] = label.start
        self._since.setdefault(label.speaker, label.start)
        self.last_heard[speaker] = label.end
        self.labels.append(label)
        for back in range(1, min(len(self._runs), _OPEN_RUNS) + 1):
            run = self._runs[-back]
            if (run.speaker, run.provisional) == (label.speaker, label.provisional) and run.end >= label.start:
                self._runs[-back] = replace(run, end=label.end)
                return
        self._runs.append(label)

    def _remember(self, turn: Turn) -> None:
        was = self._recent_speakers.get(turn.id, turn.speaker)
        if was != turn.speaker:
            self.corrections[turn.id] = Correction(self.time, was)
        self._recent_speakers[turn.id] = turn.speaker
        if len(self._recent_speakers) > _RECENT_TURNS:
            oldest = min(self._recent_speakers)
            del self._recent_speakers[oldest]
            self.corrections.pop(oldest, None)

    def _hand_over(self, speaker: str, into: str) -> None:
        """Nothing stays under a merged label, as it may go to someone else."""
        for labels in (self.labels, self._runs):
            moved = [replace(label, speaker=into) if label.speaker == speaker else label for label in labels]
            labels.clear()
            labels.extend(moved)
        heard, since = self.last_heard.pop(speaker, 0.0), self._since.pop(speaker, 0.0)
        if heard >= self.last_heard.get(into, 0.0):
            self.last_heard[into], self._since[into] = heard, since
        self._since.setdefault(into, since)
        if self.naming and self.naming[0] == speaker:
            self.naming = into, self.naming[1]

    def _announce(self, event: Speaker) -> None:
        if event.state == "merged" and event.into:
            self.notify(f"{self.call(event.speaker)} and {self.call(event.into)} are one voice: merged")
            self._hand_over(event.speaker, event.into)
        elif event.state == "established":
            self.notify(f"A new voice: {event.speaker}")
        elif event.name:
            self.notify(f"{event.speaker} is {'recognised as ' if event.state == 'recognised' else ''}{event.name}")
        else:
            self.notify(f"{event.speaker} may not be {self.call(event.speaker)} after all")
