"""Comparing the words with the turns, so that no speech goes missing in silence."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from online_indexer.events import Event, Turn, Unrecognised, Word
from online_indexer.output.attribution import REACH_SECONDS, attribute, share_channel
from online_indexer.output.turns import joined
from online_indexer.words.frames import count_of, end_of, stretches, within
from online_indexer.words.timing import middle

# In seconds:
LEAST_TURN = 1.5  # a turn this long must have a word
LEAST_HOLE = 2.0  # and so must this much of a longer turn
SETTLING = 30.0  # after which a live turn is taken to be final

Stretch = tuple[float, float]  # a start and an end


def wordless_turns(frames: np.ndarray, words: Sequence[Word]) -> list[Stretch]:
    """Each turn that must have a word, and has none."""
    frames = frames[frames["in_turn"]]
    turns = [frames[turn] for turn in stretches(frames, by_speaker=True)]
    long = [(float(turn["time"][0]), end_of(turn)) for turn in turns if len(turn) >= count_of(LEAST_TURN)]
    return [(start, end) for start, end in long if not any(start <= middle(word) <= end for word in words)]


def find_holes(frames: np.ndarray, words: Sequence[Word]) -> list[Stretch]:
    """Those turns, and the long parts of others in which no word was found. Holes that touch are one."""
    frames = frames[frames["in_turn"]]
    covered, missing = np.zeros(len(frames), bool), np.zeros(len(frames), bool)
    for word in words:
        covered |= within(frames, word.start, word.end)
    for start, end in wordless_turns(frames, words):
        missing |= within(frames, start, end)
    uncovered = np.flatnonzero(~covered)
    for part in stretches(frames[uncovered]):
        missing[uncovered[part]] |= part.stop - part.start >= count_of(LEAST_HOLE)
    holes = frames[missing]
    return [(float(holes["time"][hole.start]), end_of(holes[hole])) for hole in stretches(holes)]


class Ledger:
    """The last check, on the turns as the log has them. It finds those that the decoder could not know of.

    A live turn may differ from the labels that the decoder went by, one turn may lie within another's, and a recording
    may stop before its log does.
    """

    def __init__(self, since: float = 0.0) -> None:
        """Speech before `since` is another run's."""
        self._origin = since  # the words before it are not known here
        self._since = since  # the turns that end before it have been checked
        self._turns: dict[int, Turn] = {}
        self._words: list[Word] = []
        self._marks: list[Unrecognised] = []

    def apply(self, events: Iterable[Event]) -> None:
        for event in events:
            match event:
                case Turn():
                    self._turns[event.id] = event
                case Word():
                    self._words.append(event)
                case Unrecognised():
                    self._marks.append(event)

    def settle(self, words_until: float) -> list[Unrecognised]:
        """Now and then, check and forget the turns that will not change, given the time up to which words are in."""
        return self._checked(words_until - SETTLING) if words_until - self._since >= 2 * SETTLING else []

    def close(self, words_until: float = math.inf) -> list[Unrecognised]:
        """Check the remaining turns. If the words stop at `words_until`, all later speech is unrecognised."""
        undecoded = [
            Unrecognised(round(max(turn.start, words_until), 3), turn.end, turn.channel)
            for turn in joined(self._turns.values())
            if turn.end > words_until
        ]
        self._marks += undecoded
        return [*self._checked(math.inf), *undecoded]

    def _checked(self, until: float) -> list[Unrecognised]:
        turns, words = joined(self._turns.values()), sorted(self._words, key=middle)
        with_words = {turn for _, turn in attribute(words, turns)}
        marks = [
            Unrecognised(turn.start, turn.end, turn.channel)
            for turn in turns
            if self._since < turn.end <= until
            and turn.start >= self._origin
            and turn.end - turn.start >= LEAST_TURN
            and turn not in with_words
            and not self._explained(turn, turns)
        ]
        self._since, earliest = until, until - 2 * SETTLING
        self._turns = {id: turn for id, turn in self._turns.items() if turn.end > until - REACH_SECONDS}
        self._words = [word for word in words if word.end > earliest]
        self._marks = [mark for mark in [*self._marks, *marks] if mark.end > earliest]
        self._origin = max(self._origin, earliest)
        return marks

    def _explained(self, turn: Turn, turns: list[Turn]) -> bool:
        """Whether a turn that was given no word is marked already, or has lost its words to a neighbour's sentence."""
        if any(_meets(turn, mark) for mark in self._marks):
            return True
        others = [other for other in turns if other is not turn and _meets(turn, other)]
        return any(_has(turn, word) and not any(_has(other, word) for other in others) for word in self._words)


def _has(turn: Turn, word: Word) -> bool:
    return turn.start <= middle(word) <= turn.end and share_channel(turn, word)


def _meets(turn: Turn, other: Turn | Unrecognised) -> bool:
    return other.start < turn.end and turn.start < other.end and share_channel(turn, other)
