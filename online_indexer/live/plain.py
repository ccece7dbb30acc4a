"""A line per turn and per sentence, for when there is no terminal."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from online_indexer.events import End, Event, Gap, Speaker, Turn, Unrecognised, Word
from online_indexer.live.dashboard.state import State
from online_indexer.output.attribution import ends_sentence
from online_indexer.output.names import UNKNOWN
from online_indexer.output.text import printable
from online_indexer.output.transcript import SpokenWord, paragraphs, sentences, text_of
from online_indexer.output.unrecognised import NOT_RECOGNISED

_GROWING_SECONDS = 10.0  # a turn that still grows is emitted again sooner than this
_BROKEN_OFF_SECONDS = 3.0  # without a further word, after which an unfinished sentence is said
_LONGEST_CAPTION_SECONDS = 10.0
_MOST_CUT_OFF = 64  # parts of turns that are remembered


class PlainLines:
    """Says each turn once, when it is over, and again only if it, or a part of it, gets another speaker.

    With a `state`, which has applied the events already, it says each sentence too, and no turn that is there now.
    """

    def __init__(self, latency: float, state: State | None = None) -> None:
        self._state, self._latency = state, latency
        self._patience = latency + _GROWING_SECONDS
        self._open: dict[int, Turn] = {}
        self._said = {turn.id: turn for turn in state.timeline.unedited().turns} if state else {}
        self._cut_off: deque[Turn] = deque(maxlen=_MOST_CUT_OFF)  # what turns have lost since their lines
        self._unsaid: dict[int | None, float] = {}  # by channel: the start of its first word that has no line yet

    def after(self, events: Iterable[Event], time: float) -> str:
        """The text that is due once these events have come and the stream has reached `time`."""
        lines = []
        for event in events:
            match event:
                case Turn() if event.id not in self._said:
                    self._open[event.id] = event
                    lines += self._close(event.start, event.id)
                case Turn():
                    lines += self._revise(event)
                case Speaker(state="merged"):
                    lines.append(f"{event.speaker} merged into {event.into}")
                case Speaker(name=str()):
                    lines.append(f"{event.speaker} is {event.name}")
                case Speaker(state="recognised"):
                    lines.append(f"{event.speaker}'s name is withdrawn")
                case Gap(channel=int()):
                    lines.append(f"{_span(event)}  gap: {event.reason}")
                case Gap():
                    lines += [*self._close(event.end), f"{_span(event)}  gap: {event.reason}"]
                case Word():
                    self._unsaid.setdefault(event.channel, event.start)
                case Unrecognised():
                    lines.append(f"{_span(event)}  {NOT_RECOGNISED}")
                case End():
                    lines += [*self._captions(math.inf), *self._close(math.inf)]
        lines += [*self._captions(time), *self._close(time - self._patience)]
        return "".join(f"{printable(line)}\n" for line in lines)

    def _captions(self, time: float) -> list[str]:
        """The sentences that are over, and whose speech has had its labels, by start."""
        if not (state := self._state):
            return []
        due = [sentence for channel in list(self._unsaid) for sentence in self._due(state, channel, time)]
        lines = []
        for sentence in sorted(due, key=lambda sentence: sentence[0].start):
            first = sentence[0]
            name = first.speaker and state.timeline.name_of(first.speaker)
            if name and first.speaker and state.doubts(first.speaker, first.start, sentence[-1].end):
                name += "?"
            who = " ".join(filter(None, [first.speaker or UNKNOWN, name]))
            lines.append(f"{_span(first._replace(end=sentence[-1].end))}  {who}: {text_of(sentence)}")
        return lines

    def _due(self, state: State, channel: int | None, time: float) -> Iterator[Sequence[SpokenWord]]:
        words = [word for word in state.spoken(self._unsaid.pop(channel)) if word.channel == channel]
        waiting = [sentence for each in paragraphs(words) for sentence in sentences(each)]
        for sentence in waiting:
            first, last = sentence[0], sentence[-1]
            over = (
                sentence is not waiting[-1]
                or ends_sentence(last.text)
                or last.end - first.start > _LONGEST_CAPTION_SECONDS
            )
            if last.end > time - self._latency or not (over or time - state.undecoded - last.end > _BROKEN_OFF_SECONDS):
                self._unsaid[channel] = first.start
                return
            yield sentence

    def _close(self, time: float, but: int | None = None) -> list[str]:
        over = [turn for turn in self._open.values() if turn.end <= time and turn.id != but]
        over.sort(key=lambda turn: turn.start)
        return [self._say(self._open.pop(turn.id), self._former_speaker(turn)) for turn in over]

    def _revise(self, turn: Turn) -> list[str]:
        """A turn that has had its line gets another if its speaker has changed."""
        said, self._said[turn.id] = self._said[turn.id], turn
        parts = replace(said, end=min(said.end, turn.start)), replace(said, start=max(said.start, turn.end))
        self._cut_off.extend(part for part in parts if part.start < part.end)
        return [self._say(turn, said.speaker)] if said.speaker != turn.speaker else []

    def _former_speaker(self, turn: Turn) -> str | None:
        """Whose it was, if a new turn was cut from one that has had its line."""
        middle = (turn.start + turn.end) / 2
        parts = (part for part in reversed(self._cut_off) if part.channel == turn.channel)
        return next((part.speaker for part in parts if part.start <= middle < part.end), None)

    def _say(self, turn: Turn, was: str | None) -> str:
        self._said[turn.id] = turn
        doubtful = bool(self._state and self._state.doubts(turn.speaker, turn.start, turn.end))
        line = f"{_span(turn)}  {turn.speaker}" + (f" {turn.name}{'?' * doubtful}" if turn.name else "")
        return line if was in (None, turn.speaker) else f"{line}  corrected, was {was}"


def _span(event: Turn | Gap | SpokenWord | Unrecognised) -> str:
    return f"{event.start:9.2f} {event.end:9.2f}"
