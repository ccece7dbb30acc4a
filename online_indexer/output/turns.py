"""Arithmetic on turns: joining those that abut, and giving speech to another speaker."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from online_indexer.events import Turn

ABUTTING = 0.002  # seconds; one speaker's turns that lie this close count as one


class Totals(NamedTuple):
    """How long a speaker has talked, and how often."""

    seconds: float
    turns: int


def joined(turns: Iterable[Turn]) -> list[Turn]:
    """The turns as a listener would count them, by start: abutting ones become one, under the first one's id."""
    whole: list[Turn] = []
    latest: dict[str, int] = {}
    for turn in sorted(turns, key=by_start):
        place = latest.get(turn.speaker)
        if place is not None and _abut(whole[place], turn):
            whole[place] = replace(whole[place], end=max(whole[place].end, turn.end))
        else:
            latest[turn.speaker] = len(whole)
            whole.append(turn)
    return whole


def reassigned(turns: list[Turn], start: float, end: float, speaker: str | None, into: str) -> list[Turn]:
    """The turns once `into` has the speech of `speaker`, or of everyone, in a stretch. A silent one becomes a turn."""
    ids = count(max((turn.id for turn in turns), default=0) + 1)
    result, found = [], False
    for turn in turns:
        if turn.end <= start or turn.start >= end or speaker not in (None, turn.speaker):
            result.append(turn)
            continue
        found = True
        result.append(Turn(turn.id, max(turn.start, start), min(turn.end, end), into, None, 1.0))
        if turn.start < start:
            result.append(replace(turn, id=next(ids), end=start))
        if turn.end > end:
            result.append(replace(turn, id=next(ids), start=end))
    return result if found else [*result, Turn(next(ids), start, end, into, None, 1.0)]


def without_self_overlap(turns: Iterable[Turn], speaker: str) -> Iterator[Turn]:
    """The turns by start, with the speaker's trimmed or dropped so that no moment counts twice."""
    reached = 0.0
    for turn in sorted(turns, key=by_start):
        if turn.speaker != speaker:
            yield turn
        elif turn.end > reached:
            yield turn if turn.start >= reached else replace(turn, start=reached)
            reached = turn.end


class Lane:
    """One speaker's turns, ordered by their ends, with running totals."""

    def __init__(self) -> None:
        self.turns: list[Turn] = []
        self._seconds = 0.0
        self._joints = 0

    @property
    def totals(self) -> Totals:
        return Totals(round(self._seconds, 6), len(self.turns) - self._joints)

    def ending_after(self, time: float) -> list[Turn]:
        return self.turns[bisect_right(self.turns, time, key=lambda turn: turn.end) :]

    def add(self, turn: Turn) -> None:
        place = bisect_left(self.turns, by_end(turn), key=by_end)
        self.turns.insert(place, turn)
        self._seconds += turn.end - turn.start
        self._joints += self._joints_made_by(place)

    def remove(self, turn: Turn) -> None:
        place = bisect_left(self.turns, by_end(turn), key=by_end)
        self._joints -= self._joints_made_by(place)
        self._seconds -= turn.end - turn.start
        del self.turns[place]

    def _joints_made_by(self, place: int) -> int:
        """How many more turns abut with the turn at `place` than without it."""
        return self._joint(place - 1, place) + self._joint(place, place + 1) - self._joint(place - 1, place + 1)

    def _joint(self, first: int, second: int) -> bool:
        exist = first >= 0 and second < len(self.turns)
        return exist and _abut(self.turns[first], self.turns[second])


def by_start(turn: Turn) -> tuple[float, int]:
    return turn.start, turn.id


def by_end(turn: Turn) -> tuple[float, int]:
    return turn.end, turn.id


def _abut(first: Turn, second: Turn) -> bool:
    return second.start - first.end <= ABUTTING
