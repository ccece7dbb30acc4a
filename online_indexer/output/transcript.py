"""Who said what: the words under their speakers, with the user's corrections. web/transcript.js follows this."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence

from online_indexer.events import Turn
from online_indexer.output.attribution import REACH_SECONDS, attribute, ends_sentence
from online_indexer.output.names import one_line
from online_indexer.output.timeline import Timeline
from online_indexer.output.unrecognised import Omission
from online_indexer.output.wording import SpokenWord as SpokenWord
from online_indexer.output.wording import Wording
from online_indexer.output.wording import within as within

PARAGRAPH_PAUSE_SECONDS = 3.0
PARAGRAPH_SECONDS = 45.0  # from here a paragraph ends with its sentence, and at twice this regardless


def spoken_words(timeline: Timeline, since: float = 0.0, guesses: Sequence[Turn] = ()) -> list[SpokenWord]:
    """The corrected words that start from `since` on.

    For a live screen, a late `since` keeps the cost small, and `guesses` stand in for turns that are still to come.
    """
    wording = Wording(machine_words(timeline, since, guesses))
    for edit in timeline.edits:
        if edit.action != "text" or edit.end >= since:
            wording.apply(edit)
    return wording.words


def machine_words(timeline: Timeline, since: float = 0.0, guesses: Sequence[Turn] = ()) -> list[SpokenWord]:
    """The words as recognised, under the speakers that the machine's latest turns give them."""
    words = timeline.words[bisect_left(timeline.words, since, key=lambda word: word.start) :]
    speakers = attribute(words, [*timeline.unedited().between(since - REACH_SECONDS, math.inf), *guesses])
    return [
        SpokenWord(word.start, word.end, " " * word.text[0].isspace() + text, *whose, channel=word.channel)
        for word, whose in zip(words, speakers, strict=True)
        if (text := one_line(word.text))
    ]


def text_of(words: Iterable[SpokenWord]) -> str:
    return "".join(word.text for word in words).strip()


def paragraphs(words: Iterable[SpokenWord], omissions: Sequence[Omission] = ()) -> list[list[SpokenWord]]:
    """Runs of one speaker's words, by start, parted at long pauses and kept to a readable length.

    When two people talk at once, the first one's sentence is finished before the other's paragraph. A paragraph also
    ends at a pause that holds one of the `omissions`, so that its mark can stand in the right place.
    """
    result: list[list[SpokenWord]] = []
    latest: dict[str | None, list[SpokenWord]] = {}  # each speaker's last paragraph
    breaks = sorted((each.start + each.end) / 2 for each in omissions)
    previous = None
    for word in words:
        own = latest.get(word.speaker)
        if (
            not (own and previous)
            or _is_over(own, word)
            or (own is not result[-1] and _yields(own[-1], previous, word))
            or (breaks and bisect_left(breaks, own[-1].end) < bisect_left(breaks, word.start))
        ):
            own = latest[word.speaker] = []
            result.append(own)
        own.append(previous := word)
    return result


def sentences(paragraph: Sequence[SpokenWord]) -> Iterator[Sequence[SpokenWord]]:
    first = 0
    for count, word in enumerate(paragraph, start=1):
        if ends_sentence(word.text) or count == len(paragraph):
            yield paragraph[first:count]
            first = count


def _is_over(paragraph: list[SpokenWord], word: SpokenWord) -> bool:
    last, lasted = paragraph[-1], word.start - paragraph[0].start
    if word.start - last.end >= PARAGRAPH_PAUSE_SECONDS:
        return True
    return lasted >= PARAGRAPH_SECONDS and (ends_sentence(last.text) or lasted >= 2 * PARAGRAPH_SECONDS)


def _yields(last: SpokenWord, previous: SpokenWord, word: SpokenWord) -> bool:
    """Whether a speaker stopped after their `last` word, now that someone else has begun. Anyone's is `previous`."""
    at_once = previous.channel != word.channel or previous.start < last.end or previous.end > word.start
    return ends_sentence(last.text) or not (previous is last or at_once)
