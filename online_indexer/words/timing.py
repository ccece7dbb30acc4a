"""Word times as the log holds them."""

from collections.abc import Iterable, Iterator

from online_indexer.events import Word

SHORTEST_SECONDS = 0.01


def in_sequence(words: Iterable[Word], after: float = 0.0) -> Iterator[Word]:
    """The words to the millisecond, none empty or overlapping another, so that a stretch of time picks out a word."""
    for word in words:
        start = round(max(float(word.start), after), 3)
        after = round(max(float(word.end), start + SHORTEST_SECONDS), 3)
        yield Word(start, after, word.text)
