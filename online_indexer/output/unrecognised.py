"""Where a transcript must say that words are missing. web/unrecognised.js follows this."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from online_indexer.events import Unrecognised
from online_indexer.output.timeline import Timeline
from online_indexer.output.turns import joined
from online_indexer.output.wording import SpokenWord, Wording, within

NOT_RECOGNISED = "[not recognised]"
LEAST_SECONDS = 0.5  # a turn with less than this in an unrecognised stretch only touches it


class Omission(NamedTuple):
    """One speaker's speech whose words are missing. `speaker` is None if there is no turn."""

    start: float
    end: float
    speaker: str | None


def omissions(timeline: Timeline, words: Sequence[SpokenWord]) -> list[Omission]:
    """The unrecognised speech into which the user has typed nothing, by start. `words` are the `spoken_words`."""
    if not timeline.unrecognised:
        return []
    wording = Wording(words)
    found = (each for speech in timeline.unrecognised for each in _omissions_in(speech, timeline, wording))
    return sorted(dict.fromkeys(found), key=lambda omission: omission.start)


def _omissions_in(speech: Unrecognised, timeline: Timeline, wording: Wording) -> Iterator[Omission]:
    """They belong to the turns that have no words there or, failing that, to the turn that covers most of it."""

    def said_in(part: Omission) -> list[SpokenWord]:
        near = wording.near(part.start, part.end)
        return [word for word in near if within(word, part.start, part.end) and part.speaker in (None, word.speaker)]

    turns = timeline.between(speech.start, speech.end)
    parts = [
        Omission(max(turn.start, speech.start), min(turn.end, speech.end), turn.speaker)
        for turn in joined(turn for turn in turns if speech.channel is None or turn.channel in (None, speech.channel))
    ]
    wordless = [part for part in parts if _seconds(part) >= LEAST_SECONDS and all(w.typed for w in said_in(part))]
    for part in wordless or [max(parts, key=_seconds, default=Omission(speech.start, speech.end, None))]:
        if not any(word.typed for word in said_in(part)):
            yield part


def _seconds(omission: Omission) -> float:
    return omission.end - omission.start
