"""Arithmetic on turns: joining those that abut, and giving speech to another speaker. web/turns.js follows this."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from typing import NamedTuple, Self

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


class TurnSet:
    """Turns by id and by speaker. Changing a stretch costs no more as the set grows."""

    def __init__(self) -> None:
        self.by_id: dict[int, Turn] = {}
        self.lanes: dict[str, Lane] = {}  # of the speakers who have turns
        self._last_id = 0

    def copy(self) -> Self:
        twin = copy(self)
        twin.by_id, twin.lanes = dict(self.by_id), {speaker: lane.copy() for speaker, lane in self.lanes.items()}
        return twin

    def of(self, speaker: str) -> list[Turn]:
        return sorted(self.lanes[speaker].turns, key=by_start) if speaker in self.lanes else []

    def between(self, start: float, end: float) -> list[Turn]:
        return sorted((turn for lane in self.lanes.values() for turn in lane.between(start, end)), key=by_start)

    def put(self, turn: Turn) -> None:
        """Add a turn, in place of any with its id."""
        self._remove(turn.id)
        self.by_id[turn.id] = turn
        if turn.speaker not in self.lanes:
            self.lanes[turn.speaker] = Lane()
        self.lanes[turn.speaker].add(turn)
        self._last_id = max(self._last_id, turn.id)

    def merge(self, speaker: str, into: str) -> None:
        for turn in self.of(speaker):
            self._give(replace(turn, speaker=into))

    def assign(self, start: float, end: float, speaker: str | None, into: str) -> None:
        """Give `into` the speech of `speaker`, or of everyone, in a stretch. A silent stretch becomes a turn."""
        taken = [turn for turn in self.between(start, end) if speaker in (None, turn.speaker)]
        for turn in taken:
            self._remove(turn.id)
            if turn.start < start:
                self.put(replace(turn, id=self._last_id + 1, end=start))
            if turn.end > end:
                self.put(replace(turn, id=self._last_id + 1, start=end))
        for turn in taken:
            self._give(Turn(turn.id, max(turn.start, start), min(turn.end, end), into, None, 1.0, turn.channel))
        if not taken:
            self._give(Turn(self._last_id + 1, start, end, into, None, 1.0))

    def _give(self, turn: Turn) -> None:
        """Put a turn among its speaker's, and trim or drop those that overlap so that no moment counts twice."""
        self._remove(turn.id)
        rivals = self.lanes[turn.speaker].between(turn.start, turn.end) if turn.speaker in self.lanes else []
        reached = 0.0
        for each in sorted([turn, *rivals], key=by_start):
            if each.end <= reached:
                self._remove(each.id)
            else:
                self.put(each if each.start >= reached else replace(each, start=reached))
                reached = each.end

    def _remove(self, id: int) -> None:
        if old := self.by_id.pop(id, None):
            self.lanes[old.speaker].remove(old)
            if not self.lanes[old.speaker].turns:
                del self.lanes[old.speaker]


class Lane:
    """One speaker's turns, ordered by their ends, with running totals."""

    def __init__(self) -> None:
        self.turns: list[Turn] = []
        self._seconds = 0.0
        self._joints = 0
        self._longest = 0.0  # no turn is longer

    def copy(self) -> Self:
        twin = copy(self)
        twin.turns = list(self.turns)
        return twin

    @property
    def totals(self) -> Totals:
        return Totals(round(self._seconds, 6), len(self.turns) - self._joints)

    def between(self, start: float, end: float) -> list[Turn]:
        """The turns that overlap a stretch."""
        first = bisect_right(self.turns, start, key=lambda turn: turn.end)
        last = bisect_right(self.turns, end + self._longest, key=lambda turn: turn.end)
        return [turn for turn in self.turns[first:last] if turn.start < end]

    def add(self, turn: Turn) -> None:
        place = bisect_left(self.turns, by_end(turn), key=by_end)
        self.turns.insert(place, turn)
        self._seconds += turn.end - turn.start
        self._longest = max(self._longest, turn.end - turn.start)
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


def main_channels(turns: Iterable[Turn]) -> dict[str, int]:
    """The channel on which each speaker talks most, for those who talk on any."""
    seconds: dict[str, dict[int, float]] = {}
    for turn in turns:
        if turn.channel:
            own = seconds.setdefault(turn.speaker, {})
            own[turn.channel] = own.get(turn.channel, 0.0) + turn.end - turn.start
    return {speaker: max(own, key=own.__getitem__) for speaker, own in seconds.items()}
