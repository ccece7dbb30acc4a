"""Each turn with the words that were said in it, for the exports that list turns."""

from bisect import bisect_right
from collections import defaultdict
from typing import NamedTuple

from online_indexer.events import Turn
from online_indexer.output.timeline import Timeline
from online_indexer.output.transcript import SpokenWord, paragraphs, spoken_words


class Utterance(NamedTuple):
    start: float
    end: float
    speaker: str | None
    words: list[SpokenWord]
    turn: Turn | None  # None for words whose speaker is unknown, or has no turn


def utterances(timeline: Timeline) -> list[Utterance]:
    """By start. Every word is in exactly one: its speaker's nearest turn or, without any, a run of such words."""
    by_speaker: dict[str | None, list[Utterance]] = defaultdict(list)
    for turn in timeline.turns:
        by_speaker[turn.speaker].append(Utterance(turn.start, turn.end, turn.speaker, [], turn))
    strays = []
    for word in spoken_words(timeline):
        if own := by_speaker.get(word.speaker):
            _nearest(own, (word.start + word.end) / 2).words.append(word)
        else:
            strays.append(word)
    found = [utterance for own in by_speaker.values() for utterance in own]
    found += (Utterance(run[0].start, run[-1].end, run[0].speaker, run, None) for run in paragraphs(strays))
    return sorted(found, key=lambda utterance: (utterance.start, utterance.turn.id if utterance.turn else 0))


def _nearest(own: list[Utterance], time: float) -> Utterance:
    after = bisect_right(own, time, key=lambda utterance: utterance.start)
    return min(own[max(after - 1, 0) : after + 1], key=lambda each: max(each.start - time, time - each.end))
