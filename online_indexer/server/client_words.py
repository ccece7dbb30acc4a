"""Words from a client's own recogniser, which go back to it with their speakers."""

import json
import math
from collections import deque
from collections.abc import Iterable
from dataclasses import asdict, replace
from heapq import heappop, heappush
from itertools import count
from typing import Any

import numpy as np

from online_indexer.events import Event, Label, Speaker, Turn, Word
from online_indexer.output.attribution import REACH_SECONDS, attribute
from online_indexer.output.log import MAX_SECONDS, to_line
from online_indexer.output.turns import TurnSet
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.settings import MAX_CHANNELS, MAX_SPEAKERS
from online_indexer.runtime.state import StateDict, StateReader, require

MAX_TEXT = 200  # characters
MAX_WAITING = 10_000  # words whose audio has not been labelled yet
KEPT_LABELS = 200  # far more than come before a turn covers them
MOST_TURNS = 1_000_000  # in a snapshot


class ClientWords:
    """Follows a stream's events. A word goes to the turn that covers it best or, before there is one, to the label."""

    def __init__(self) -> None:
        self._turns = TurnSet()
        self._labels: deque[Label] = deque(maxlen=KEPT_LABELS)
        self._names: dict[str, str | None] = {}
        self._waiting: list[tuple[float, int, Word]] = []  # a heap, by end and then by arrival
        self._arrivals = count()

    def apply(self, events: Iterable[Event]) -> None:
        for event in events:
            match event:
                case Label():
                    self._labels.append(event)
                case Turn():
                    self._turns.put(event)
                case Speaker(state="merged", into=str(into)):  # its turns come again, and its labels do not
                    moved = (
                        replace(each, speaker=into) if each.speaker == event.speaker else each for each in self._labels
                    )
                    self._labels = deque(moved, KEPT_LABELS)
                    self._names.pop(event.speaker, None)
                case Speaker() if event.name or event.state == "recognised":
                    self._names[event.speaker] = event.name

    def add(self, word: Word) -> None:
        if len(self._waiting) >= MAX_WAITING:
            raise IndexerError(f"{MAX_WAITING} words are waiting for their audio: send the audio first")
        heappush(self._waiting, (word.end, next(self._arrivals), word))

    def answers(self, labelled_until: float = math.inf) -> list[str]:
        """A line for each waiting word that ends by this stream time."""
        lines = []
        while self._waiting and self._waiting[0][0] <= labelled_until:
            *_, word = heappop(self._waiting)
            speaker = self._speaker_of(word)
            answer = {"speaker": speaker, "name": self._names.get(speaker or "")}
            lines.append(json.dumps(json.loads(to_line(word)) | answer))
        return lines

    def state_dict(self) -> StateDict:
        return {
            "turns": _table(self._turns.by_id.values()),
            "labels": _table(map(_as_turn, self._labels)),
            "names": [{"speaker": speaker, "name": name} for speaker, name in self._names.items() if name],
            "waiting": [asdict(word) for *_, word in sorted(self._waiting)],
        }

    def load_state_dict(self, state: StateReader) -> None:
        self.apply(_turns(state, "turns", MOST_TURNS))
        for each in _turns(state, "labels", KEPT_LABELS):
            self._labels.append(Label(each.start, each.end, each.speaker, provisional=False, channel=each.channel))
        self._names = {saved.text("speaker"): saved.text("name") for saved in state.parts("names", MAX_SPEAKERS)}
        for saved in state.parts("waiting", MAX_WAITING):
            channel = saved.integer("channel", 1, MAX_CHANNELS) if saved.has("channel") else None
            self.add(Word(saved.number("start", low=0), saved.number("end", low=0), saved.text("text"), channel))

    def _speaker_of(self, word: Word) -> str | None:
        start, end = word.start - REACH_SECONDS, word.end + REACH_SECONDS
        turns = self._turns.between(start, end)
        uncovered = []  # the labels, from where the turns of their channel end
        for label in self._labels:
            if label.end > start and label.start < end:
                settled = max((turn.end for turn in turns if turn.channel == label.channel), default=0.0)
                if label.end > settled:
                    uncovered.append(replace(_as_turn(label), start=max(label.start, settled)))
        ((speaker, _),) = attribute([word], turns + uncovered)
        return speaker


def word_of(message: dict[str, Any], channels: int) -> Word:
    start, end, text, channel = (message.get(key) for key in ("start", "end", "text", "channel"))
    if not (_is_time(start) and _is_time(end) and message["start"] <= message["end"]):
        raise IndexerError('"word" needs a "start" and an "end" that is not before it, in seconds of the stream')
    if not (isinstance(text, str) and 0 < len(text) <= MAX_TEXT):
        raise IndexerError(f'"word" needs a "text" of 1 to {MAX_TEXT} characters')
    if channel is not None and not (type(channel) is int and 1 <= channel <= channels):
        raise IndexerError(f'the "channel" of a word must be from 1 to {channels}')
    return Word(message["start"], message["end"], text, channel)


def _is_time(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value <= MAX_SECONDS


def _as_turn(label: Label) -> Turn:
    return Turn(0, label.start, label.end, label.speaker, None, label.confidence, label.channel)


def _table(turns: Iterable[Turn]) -> np.ndarray:
    rows = [(turn.id, turn.start, turn.end, int(turn.speaker[1:]), turn.channel or 0) for turn in turns]
    return np.array(rows, float).reshape(-1, 5)


def _turns(state: StateReader, key: str, most: int) -> list[Turn]:
    require(np.isfinite(table := state.array(key, float, range(most + 1), 5)).all())
    return [
        Turn(int(id), start, end, f"S{number:.0f}", None, 1.0, int(channel) or None)
        for id, start, end, number, channel in table.tolist()
    ]
