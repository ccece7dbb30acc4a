"""Telling a decoder that is caught in a loop from a speaker who repeats themselves.

The text alone cannot tell: a roll call repeats as a loop does. But real repetition takes time to say, so it fits into
its audio. A loop runs on until the limit on tokens, or its repeats are squeezed into less time than anyone needs.

Even without a loop, Whisper loses its place in speech that repeats itself, so such a window is decoded again in parts.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from online_indexer.events import Word
from online_indexer.words.frames import runs

LEAST_TOKENS = 8  # that must repeat earlier ones, as a few are often the same by chance
LEAST_LETTERS = 12  # the same, for words
SHORTEST_WORD = 4  # letters that any word counts as, which makes a Chinese character a syllable
FASTEST_LETTERS = 40.0  # a second; fast speech has about 20
PHRASE_TOKENS, REPEATED_SHARE = 5, 0.3  # a text is repetitive if so much of it is in phrases that it has had before

_STUTTER = re.compile(r"(\D{1,8}?)\1{7}")  # a loop within one word, as in Tamil


class Repetition(NamedTuple):
    """From `start` to `stop`, a sequence says the same `period` items at least twice in a row."""

    start: int
    period: int
    stop: int


def endless_loop(tokens: Sequence[int]) -> int | None:
    """Where the repetition begins that tokens end in, if they do. It is for tokens that ran into their limit."""
    starts = [
        start
        for start, period, stop in _repetitions(np.array(tokens))
        if stop == len(tokens) and stop - start - period >= LEAST_TOKENS
    ]
    return min(starts, default=None)


def squeezed_loop(words: Sequence[Word]) -> int | None:
    """The first word, or piece of one, that repeats earlier ones faster than anyone could, if there is one."""
    texts = [bare(word) for word in words]
    firsts = [place for place, word in enumerate(words) if _STUTTER.search(word.text)]
    for start, period, stop in _repetitions(np.array(texts)):
        letters = sum(max(len(text), SHORTEST_WORD) for text in texts[start + period : stop])
        seconds = sum(word.end - word.start for word in words[start + period : stop])
        if letters >= LEAST_LETTERS and letters > FASTEST_LETTERS * seconds:
            firsts.append(start + period)
    return min(firsts, default=None)


def is_repetitive(tokens: Sequence[int]) -> bool:
    seen, repeated = set(), np.zeros(len(tokens), bool)
    for start in range(len(tokens) - PHRASE_TOKENS + 1):
        phrase = tuple(tokens[start : start + PHRASE_TOKENS])
        repeated[start : start + PHRASE_TOKENS] |= phrase in seen
        seen.add(phrase)
    return bool(repeated.sum() > REPEATED_SHARE * len(tokens))


def bare(word: Word) -> str:
    """Its letters and digits, in lower case."""
    return "".join(filter(str.isalnum, word.text)).lower()


def _repetitions(items: np.ndarray) -> Iterator[Repetition]:
    for period in range(1, len(items) // 2 + 1):
        for run in runs(items[period:] == items[:-period]):
            if run.stop - run.start >= period:
                yield Repetition(run.start, period, run.stop + period)
