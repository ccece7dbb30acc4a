"""Who said what: the words under their speakers, with the user's corrections. report/meeting.js follows this."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from online_indexer.events import Edit, Turn
from online_indexer.output.attribution import REACH_SECONDS, attribute, ends_sentence
from online_indexer.output.names import one_line
from online_indexer.output.timeline import Timeline

PARAGRAPH_PAUSE_SECONDS = 3.0
PARAGRAPH_SECONDS = 45.0  # from here a paragraph ends with its sentence, and at twice this regardless


class SpokenWord(NamedTuple):
    """`text` begins with a space if one parts it from the word before. `speaker` is None far from every turn."""

    start: float
    end: float
    text: str
    speaker: str | None
    turn: Turn | None = None  # the machine's turn that it belongs to, until an edit moves it alone


def spoken_words(timeline: Timeline, since: float = 0.0, guesses: Sequence[Turn] = ()) -> list[SpokenWord]:
    """The corrected words that start from `since` on.

    For a live screen, a late `since` keeps the cost small, and `guesses` stand in for turns that are still to come.
    """
    words = machine_words(timeline, since, guesses)
    for edit in timeline.edits:
        match edit.action:
            case "merge":
                words = [w._replace(speaker=edit.into) if w.speaker == edit.speaker else w for w in words]
            case "assign":
                words = list(_assigned(words, edit))
            case "text":
                words = _retyped(words, edit)
    return words


def machine_words(timeline: Timeline, since: float = 0.0, guesses: Sequence[Turn] = ()) -> list[SpokenWord]:
    """The words as recognised, under the speakers that the machine's latest turns give them."""
    words = timeline.words[bisect_left(timeline.words, since, key=lambda word: word.start) :]
    speakers = attribute(words, [*timeline.unedited().between(since - REACH_SECONDS, math.inf), *guesses])
    return [
        SpokenWord(word.start, word.end, " " * word.text[0].isspace() + text, *whose)
        for word, whose in zip(words, speakers, strict=True)
        if (text := one_line(word.text))
    ]


def within(word: SpokenWord, start: float, end: float) -> bool:
    return start <= (word.start + word.end) / 2 <= end


def text_of(words: Iterable[SpokenWord]) -> str:
    return "".join(word.text for word in words).strip()


def paragraphs(words: Iterable[SpokenWord]) -> list[list[SpokenWord]]:
    """Runs of one speaker's words, parted at long pauses and kept to a readable length."""
    result: list[list[SpokenWord]] = []
    for word in words:
        if not result or _opens_paragraph(result[-1], word):
            result.append([])
        result[-1].append(word)
    return result


def sentences(paragraph: Sequence[SpokenWord]) -> Iterator[Sequence[SpokenWord]]:
    first = 0
    for count, word in enumerate(paragraph, start=1):
        if ends_sentence(word.text) or count == len(paragraph):
            yield paragraph[first:count]
            first = count


def _opens_paragraph(paragraph: list[SpokenWord], word: SpokenWord) -> bool:
    last = paragraph[-1]
    if word.speaker != last.speaker or word.start - last.end >= PARAGRAPH_PAUSE_SECONDS:
        return True
    return word.start - paragraph[0].start >= PARAGRAPH_SECONDS * (1 if ends_sentence(last.text) else 2)


def _assigned(words: list[SpokenWord], edit: Edit) -> Iterator[SpokenWord]:
    """A whole turn takes along its words just outside it, unless the stretch is exactly a run of words."""
    exact = any(word.start == edit.start for word in words) and any(word.end == edit.end for word in words)
    for word in words:
        carried = not exact and word.turn is not None and edit.start <= word.turn.start and word.turn.end <= edit.end
        if edit.speaker in (None, word.speaker) and (carried or within(word, edit.start, edit.end)):
            word = word._replace(speaker=edit.into, turn=word.turn if carried else None)
        yield word


def _retyped(words: list[SpokenWord], edit: Edit) -> list[SpokenWord]:
    """The new words keep the old ones' times if they are as many, and otherwise share their stretch evenly."""
    places = [place for place, word in enumerate(words) if within(word, edit.start, edit.end)]
    if not places:
        return words
    old, texts = words[places[0] : places[-1] + 1], one_line(edit.text or "").split()
    start, seconds = old[0].start, old[-1].end - old[0].start
    new = []
    for place, text in enumerate(texts):
        word = old[place * len(old) // len(texts)]
        if len(texts) != len(old):
            first, last = (math.floor((start + seconds * at / len(texts)) * 1000 + 0.5) for at in (place, place + 1))
            word = word._replace(start=first / 1000, end=last / 1000)
        new.append(word._replace(text=f" {text}" if place or old[0].text.startswith(" ") else text))
    return [*words[: places[0]], *new, *words[places[-1] + 1 :]]
