"""The live labels."""

from online_indexer.events import Label
from online_indexer.roster.roster import Guess, Roster
from online_indexer.roster.turn_tracker import stretches
from online_indexer.roster.voice import Utterance
from online_indexer.runtime.clock import to_frames, to_seconds

RECENT = 60  # utterances that can lie within the longest latency
BEHIND, AHEAD = 150, 80  # frames of context on each side of what is being labelled


class LiveLabeller:
    """Labels each moment once, when it falls due, with all that has been heard since to go by."""

    def __init__(self, roster: Roster, bridge: float) -> None:
        self._roster, self._bridge = roster, to_frames(bridge)
        self._done = 0
        self._heard: list[tuple] = []
        self._guesses: list[Guess] = []

    def announce(self, due: int, unclosed: list[Utterance]) -> list[Label]:
        """Label the speech before the frame `due`."""
        start, self._done = self._done, max(due, self._done)
        tied = {other for utterance in unclosed for other in utterance.segment.ties}
        recent = self._roster.utterances[-RECENT:]
        around = [u for u in recent if u.segment.id in tied or (u.end > start - BEHIND and u.start < due + AHEAD)]
        around += unclosed
        if due <= start or not any(u.start < due and u.end > start - self._bridge for u in around):
            return []
        heard = [(recent[-1:], u.segment.id, u.seconds, u.segment.ties) for u in around]
        if heard != self._heard:  # the same evidence would give the same guesses
            self._heard, self._guesses = heard, self._roster.guess(around)
        guesses = dict(zip(around, self._guesses, strict=True))
        labels = []
        for speaker, chain in stretches(((u, guess.speaker) for u, guess in guesses.items()), self._bridge):
            first, last = max(chain[0].start, start), min(max(utterance.end for utterance in chain), due)
            if first < last:
                current = [utterance for utterance in chain if utterance.start < last][-1]
                labels.append(Label(to_seconds(first), to_seconds(last), speaker, guesses[current].provisional))
        return labels
