"""From the segments' speakers to turns, which keep their ids through every revision."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from online_indexer.events import End, Speaker, Turn
from online_indexer.roster.observation import public_channel
from online_indexer.roster.roster import SpeakerCluster
from online_indexer.runtime.clock import to_frames, to_seconds
from online_indexer.runtime.state import StateDict, StateReader, require

GROWTH = 1.5  # seconds by which a running turn grows before it is said again
SURPRISE = 0.2  # change of confidence that is worth saying again
TEMPERING = 1 / 3  # the model is too sure of itself; this power calibrates it on real conversations

MOST_TURNS = 1_000_000  # in a saved state

Span = Sequence[int]  # start, end, and where the last gap ended, in frames; and the channel


def chains(spans: Sequence[Span], speakers: Sequence[int], bridge: int) -> list[tuple[int, list[int]]]:
    """Chain each speaker's spans where they touch, or where only a short silence parts them: (speaker, places)."""
    found: list[tuple[int, list[int]]] = []
    latest: dict[int, tuple[list[int], int]] = {}
    last_sound = 0
    for place in sorted(range(len(spans)), key=lambda place: spans[place][0]):
        (start, stop, *source), speaker = spans[place], speakers[place]
        chain, end = latest.get(speaker) or ([], 0)
        if not chain or start > (end + bridge if end >= last_sound else end) or source != [*spans[chain[-1]][2:]]:
            chain = []
            found.append((speaker, chain))
        chain.append(place)
        latest[speaker], last_sound = (chain, max(end, stop)), max(last_sound, stop)
    return found


class TurnTracker:
    """The last version of every turn. A turn is relabelled, trimmed or split, but never deleted.

    It keeps a row for each of the clustering's.
    """

    def __init__(self, bridge_seconds: float) -> None:
        self.turns: list[Turn] = []  # a turn's id is its place here, from 1
        self.holding = False  # whether the end of a running turn may have been kept back
        self._bridge = to_frames(bridge_seconds)
        self._ids = np.empty(0, int)  # of each row's turn
        self._answers = np.empty(
            (0, 3)
        )  # each row's speaker number, confidence and channel, as they went into that turn

    def update(
        self, spans: np.ndarray, posteriors: np.ndarray, speakers: Sequence[SpeakerCluster], running: bool, cut: int = 0
    ) -> list[Turn]:
        """The turns that are new or changed. With `running`, more speech is known to follow.

        No turn is left with rows on both sides of `cut`.
        """
        if not speakers or not len(spans):
            return []
        self.holding, columns, known = running, posteriors.argmax(axis=1), len(self._ids)
        numbers = np.array([int(speaker.label[1:]) for speaker in speakers])
        answers = np.column_stack([numbers[columns], _confidences(posteriors), spans[:, 3]])
        changed = np.ones(len(spans), bool)
        changed[:known] = np.abs(answers[:known] - self._answers).max(axis=1) > SURPRISE
        changed[max(known - 1, 0)] = True  # its turn may have been kept back
        changed[cut] |= cut > 0
        self._ids = np.concatenate([self._ids, np.zeros(len(spans) - known, int)])
        self._answers = np.concatenate([self._answers, answers[known:]])
        self._answers[changed] = answers[changed]
        touched = np.zeros(len(self.turns) + 1, bool)
        touched[self._ids[spans[:, 1] >= spans[changed, 0].min() - self._bridge]] = True
        rows = np.flatnonzero(touched[self._ids])
        own = spans[rows] - (rows[:, None] < cut) * np.array([0, 0, 1, 0])
        return list(self._redo(rows, own.tolist(), columns[rows].tolist(), speakers, running))

    def follow(self, news: Speaker, name: str | None) -> list[Turn]:
        """Move or rename the turns of a speaker who was merged or named."""
        speaker, changed = news.into or news.speaker, []
        for place, turn in enumerate(self.turns):
            if turn.speaker == news.speaker and (turn.speaker, turn.name) != (speaker, name):
                self.turns[place] = replace(turn, speaker=speaker, name=name)
                changed.append(self.turns[place])
        self._answers[self._answers[:, 0] == int(news.speaker[1:]), 0] = int(speaker[1:])
        return changed

    def end(self, seconds: float) -> End:
        speech, speakers = sum(turn.end - turn.start for turn in self.turns), {turn.speaker for turn in self.turns}
        return End(round(seconds, 3), round(speech, 2), len(speakers), len(self.turns))

    def turn_start(self, row: int) -> int:
        """The first row of a row's turn."""
        return int((self._ids == self._ids[row]).argmax()) if row < len(self._ids) else 0

    def retire(self, count: int) -> None:
        """Make the first rows' turns final. The last update must have had its cut there."""
        self._ids, self._answers = self._ids[count:], self._answers[count:]

    def state_dict(self) -> StateDict:
        table = [(t.start, t.end, int(t.speaker[1:]), t.confidence, t.channel or 0) for t in self.turns]
        return {
            "turns": np.array(table, float).reshape(-1, 5),
            "holding": self.holding,
            "ids": self._ids,
            "answers": self._answers,
        }

    def load_state_dict(self, state: StateReader, names: dict[str, str | None], rows: int) -> None:
        """`names` are the speakers' by label, and `rows` is the length of the clustering."""
        require(np.isfinite(table := state.array("turns", float, range(MOST_TURNS), 5)).all())
        for id, (start, end, number, confidence, channel) in enumerate(table.tolist(), start=1):
            label = f"S{number:.0f}"
            self.turns.append(Turn(id, start, end, label, names.get(label), confidence, int(channel) or None))
        self.holding = state.flag("holding")
        self._ids = state.rows("ids", self._ids, rows)
        require(((self._ids >= 0) & (self._ids <= len(self.turns))).all())
        self._answers = state.array("answers", float, len(self._ids), 3)

    def _redo(
        self, rows: np.ndarray, spans: list[Span], columns: list[int], speakers: Sequence[SpeakerCluster], running: bool
    ) -> Iterator[Turn]:
        found, ids, confidences = (
            chains(spans, columns, self._bridge),
            self._ids[rows].tolist(),
            self._answers[rows, 1].tolist(),
        )
        for (column, chain), openings in zip(found, _inherit(found, ids, spans), strict=True):
            for (first, number), (last, _) in pairwise([*openings, (len(chain), 0)]):
                members, speaker = chain[first:last], speakers[column]
                start = spans[members[0]][0]
                end = max(spans[chain[last]][0] if last < len(chain) else max(spans[p][1] for p in chain), start + 1)
                lengths = [spans[place][1] - spans[place][0] for place in members]
                sure = sum(confidences[place] * n for place, n in zip(members, lengths, strict=True)) / sum(lengths)
                identity = number or len(self.turns) + 1
                times, channel = (to_seconds(start), to_seconds(end)), public_channel(spans[members[0]][3])
                turn = Turn(identity, *times, speaker.label, speaker.name, round(sure, 2), channel)
                for place in members:
                    ids[place] = identity
                if not number or _matters(self.turns[number - 1], turn, running and len(spans) - 1 in members):
                    self.turns[identity - 1 : identity] = [turn]
                    yield turn
        self._ids[rows] = ids


def _confidences(posteriors: np.ndarray) -> np.ndarray:
    """The tempered posterior of each row's likeliest speaker. A stranger has what the row lacks of 1."""
    tempered, stranger = posteriors**TEMPERING, np.maximum(1 - posteriors.sum(axis=1), 0) ** TEMPERING
    return tempered.max(axis=1) / (tempered.sum(axis=1) + stranger)


def _inherit(found: list[tuple[int, list[int]]], ids: list[int], spans: list[Span]) -> list[list[tuple[int, int]]]:
    """Each turn's id goes to the chain that has most of it. Per chain: (where an id begins, the id or else 0)."""
    shares: Counter[tuple[int, int]] = Counter()
    firsts: dict[tuple[int, int], int] = {}
    for index, (_, chain) in enumerate(found):
        for position, place in enumerate(chain):
            if ids[place]:
                shares[ids[place], index] += spans[place][1] - spans[place][0]
                firsts.setdefault((ids[place], index), position)
    openings: list[list[tuple[int, int]]] = [[] for _ in found]
    for number, index in dict(sorted(shares, key=shares.__getitem__)).items():
        openings[index].append((firsts[number, index], number))
    return [[(0, min(own)[1]), *sorted(own)[1:]] if own else [(0, 0)] for own in openings]


def _matters(old: Turn, new: Turn, running: bool) -> bool:
    moved = not 0 <= new.end - old.end < GROWTH if running else new.end != old.end
    same = (old.start, old.speaker, old.name, old.channel) == (new.start, new.speaker, new.name, new.channel)
    return moved or not same or abs(new.confidence - old.confidence) > (SURPRISE if running else 0.05)
