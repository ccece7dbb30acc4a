"""Words as the log holds them: whole, and one after another."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from online_indexer.events import Word
from online_indexer.output.spelling import word_slices

SHORTEST_SECONDS = 0.01


def in_sequence(words: Iterable[Word], after: float = 0.0) -> Iterator[Word]:
    """The words to the millisecond, none empty or overlapping another, so that a stretch of time picks out a word."""
    for word in words:
        start = round(max(float(word.start), after), 3)
        after = round(max(float(word.end), start + SHORTEST_SECONDS), 3)
        yield replace(word, start=start, end=after)


def whole_words(pieces: Sequence[Word]) -> Iterator[Word]:
    """The pieces joined into words. Punctuation adds no time to its word, as Whisper gives it that of the pause."""
    for place in word_slices(piece.text for piece in pieces):
        parts = pieces[place]
        spoken = [part for part in parts if any(map(str.isalnum, part.text))] or parts
        yield replace(parts[0], start=spoken[0].start, end=spoken[-1].end, text="".join(part.text for part in parts))


def middle(word: Word) -> float:
    return (word.start + word.end) / 2
