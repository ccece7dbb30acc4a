"""From utterances to turns, which keep their ids through every revision."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from online_indexer.events import Speaker, Turn
from online_indexer.roster.voice import Utterance, Voice
from online_indexer.runtime.clock import to_frames, to_seconds

REVISABLE = 300  # utterances: about seven minutes of speech
LONGEST = to_frames(120)  # a monologue goes on under a new id, so that its beginning can be retired
GROWTH = 1.0  # seconds by which a running turn grows before it is said again
SURPRISE = 0.2  # change of confidence that is worth saying again


def stretches(utterances: Iterable[tuple[Utterance, str]], bridge: int) -> list[tuple[str, list[Utterance]]]:
    """Chain each speaker's utterances where they touch, or where only a short silence parts them."""
    chains: list[tuple[str, list[Utterance]]] = []
    latest: dict[str, tuple[list[Utterance], int]] = {}
    last_sound = 0
    for utterance, speaker in sorted(utterances, key=lambda pair: pair[0].start):
        chain, end = latest.get(speaker) or ([], 0)
        reach = end + bridge if end >= last_sound else end
        if not chain or utterance.start > reach or utterance.resumed != chain[-1].resumed:
            chain = []
            chains.append((speaker, chain))
        chain.append(utterance)
        latest[speaker], last_sound = (chain, max(end, utterance.end)), max(last_sound, utterance.end)
    return chains


class TurnTracker:
    """The last version of every turn. A turn is relabelled, trimmed or split, but never deleted."""

    def __init__(self, bridge: float) -> None:
        self.turns: list[Turn] = []  # a turn's id is its place here, from 1
        self.holding = False  # whether the end of a running turn may have been kept back
        self._bridge = to_frames(bridge)
        self._members: dict[int, list[Utterance]] = {}  # of the turns that can still be revised
        self._answers: dict[Utterance, tuple[Voice | None, float]] = {}  # as they went into those turns

    def update(self, utterances: Sequence[Utterance], running: bool) -> list[Turn]:
        """The turns that are new or changed. With `running`, more speech is known to follow."""
        self.holding = running
        numbers, affected = self._affected(utterances)
        chains = [chain for _, chain in stretches(((u, u.speaker.label) for u in affected if u.speaker), self._bridge)]
        changed = []
        for chain, openings in zip(chains, self._inherit(numbers, chains), strict=True):
            for number, members, end in self._parts(chain, openings):
                turn = _turn(number or len(self.turns) + 1, members, end)
                self._members[turn.id] = members
                if not number:
                    self.turns.append(turn)
                elif _matters(self.turns[number - 1], turn, running and members[-1] is utterances[-1]):
                    self.turns[number - 1] = turn
                else:
                    continue
                changed.append(turn)
        return changed

    def follow(self, news: Speaker, name: str | None) -> list[Turn]:
        """Move or rename the turns of a speaker who was merged or named."""
        speaker, changed = news.into or news.speaker, []
        for place, turn in enumerate(self.turns):
            if turn.speaker == news.speaker and (turn.speaker, turn.name) != (speaker, name):
                self.turns[place] = replace(turn, speaker=speaker, name=name)
                changed.append(self.turns[place])
        return changed

    def retire(self, utterances: Sequence[Utterance]) -> list[Utterance]:
        """Make the oldest turns final once there are too many utterances, and return theirs."""
        old = utterances[:-REVISABLE]
        if not old:
            return []
        retired, overdue = [utterance for utterance in old if not utterance.speaker], set(old)
        for number in [number for number, members in self._members.items() if overdue.issuperset(members)]:
            retired += self._members.pop(number)
        return retired

    def _affected(self, utterances: Sequence[Utterance]) -> tuple[list[int], list[Utterance]]:
        """The turns from the earliest changed answer on; and their utterances, with those that have no turn yet."""
        newest = list(self._answers)[-1:]  # whose turn may have been kept back
        answers = {u: self._answers.get(u, (None, 0.0)) for u in utterances}
        changed = [
            u for u, (who, odds) in answers.items() if who is not u.speaker or abs(odds - u.confidence) > SURPRISE
        ]
        self._answers = answers | {u: (u.speaker, u.confidence) for u in changed}
        since = min((u.start for u in (*changed, *newest)), default=0) - self._bridge
        numbers = [number for number, members in self._members.items() if max(u.end for u in members) >= since]
        affected = {*changed, *(u for number in numbers for u in self._members[number])}
        return numbers, [u for u in utterances if u in affected]

    def _inherit(self, numbers: list[int], chains: list[list[Utterance]]) -> list[dict[int, int]]:
        """Each turn's id goes to the chain that has most of it. Per chain: the place where each of its ids begins."""
        places = {u: (row, place) for row, chain in enumerate(chains) for place, u in enumerate(chain)}
        openings: list[dict[int, int]] = [{} for _ in chains]
        for number in numbers:
            members = self._members[number]
            shares: dict[int, int] = {}
            for member in members:
                row = places[member][0]
                shares[row] = shares.get(row, 0) + member.end - member.start
            row = max(shares, key=shares.__getitem__)
            openings[row][next(places[member][1] for member in members if places[member][0] == row)] = number
        return openings

    def _parts(self, chain: list[Utterance], openings: dict[int, int]) -> Iterator[tuple[int, list[Utterance], int]]:
        """The chain cut into abutting turns, as (id or 0 for a new one, utterances, last frame)."""
        places = sorted(openings)
        parts = [(0, openings[places[0]] if places else 0), *((place, openings[place]) for place in places[1:])]
        if chain[-1].start - chain[parts[-1][0]].start > LONGEST:
            parts.append((len(chain) - 1, 0))
        for (first, number), (last, _) in pairwise([*parts, (len(chain), 0)]):
            end = chain[last].start if last < len(chain) else max(u.end for u in chain)
            yield number, chain[first:last], max(end, chain[first].start + 1)


def _turn(number: int, members: list[Utterance], end: int) -> Turn:
    speaker, lengths = members[0].speaker, [u.end - u.start for u in members]
    assert speaker
    confidence = sum(u.confidence * length for u, length in zip(members, lengths, strict=True)) / sum(lengths)
    start = members[0].start
    return Turn(number, to_seconds(start), to_seconds(end), speaker.label, speaker.name, round(confidence, 2))


def _matters(old: Turn, new: Turn, running: bool) -> bool:
    moved = not 0 <= new.end - old.end < GROWTH if running else new.end != old.end
    same = (old.start, old.speaker, old.name) == (new.start, new.speaker, new.name)
    return moved or not same or abs(new.confidence - old.confidence) > SURPRISE
