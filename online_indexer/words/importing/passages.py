"""A segment or a cue of another program's transcript, and how its words get times."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from typing import NamedTuple

from online_indexer.events import Word
from online_indexer.output.spelling import IDEOGRAPHS, breaks_without_space
from online_indexer.words.timing import in_sequence, whole_words

MAX_WORD = 1_000  # characters
UNTIMED_SECONDS = 0.4  # given to a word that has no time, where nothing bounds it
LEAST_SHARE = 0.6  # of its time, that a passage keeps when it gives way to the next one

_TOKEN = re.compile(rf" ?(?:[{IDEOGRAPHS}][^\w ]*|[^ {IDEOGRAPHS}]+)")  # a word, or a Chinese or Japanese character
_SOUND = re.compile(r"\[[^\[\]]*\]|\([^().!?]*\)|[♪♫ ]+")


class Token(NamedTuple):
    """`text` begins with a space if one parts it from the token before."""

    text: str
    start: float | None = None
    end: float | None = None


class Passage(NamedTuple):
    """Its times, and those of its tokens, may be missing."""

    start: float | None
    end: float | None
    tokens: list[Token]
    channel: int | None = None
    may_continue: bool = False  # whether its first space only stands for the break, which some scripts do not need


class Reading(NamedTuple):
    """What a file holds."""

    passages: list[Passage]
    language: str | None = None
    names: Sequence[str] = ()  # that stood before the text, and were left out
    sounds: Sequence[str] = ()  # the descriptions of sounds that were left out


def tokens_of(text: str) -> list[Token]:
    return [Token(token) for token in _TOKEN.findall(text)]


def is_sound(text: str) -> bool:
    """Whether a whole line only describes a sound, as `[Music]` and `[BLANK_AUDIO]` do."""
    return bool(_SOUND.fullmatch(text.strip()))


def spread(tokens: Sequence[Token], start: float, end: float) -> list[Token]:
    """The tokens, sharing a stretch of time by their lengths."""
    rate = max(0, end - start) / max(sum(len(token.text) for token in tokens), 1)
    return [Token(token.text, start, start := start + rate * len(token.text)) for token in tokens]


def timed_words(passages: Sequence[Passage]) -> list[Word]:
    """All the words, by start. Those of one channel do not overlap."""
    words: list[Word] = []
    for channel in dict.fromkeys(passage.channel for passage in passages):
        own = [passage for passage in passages if passage.channel == channel]
        ordered = list(whole_words(_merged(_timed(own))))
        cut = [replace(word, end=min(word.end, following.start)) for word, following in pairwise(ordered)]
        words += (replace(word, channel=channel) for word in in_sequence([*cut, *ordered[-1:]]))
    if any(len(word.text) > MAX_WORD for word in words):
        raise ValueError(f"a word is longer than {MAX_WORD:,} characters")
    return sorted(words, key=lambda word: word.start)


def _timed(passages: list[Passage]) -> Iterator[list[Word]]:
    """The pieces of each passage. Tokens without times share the time between their neighbours."""
    if all(passage.start is not None for passage in passages):
        passages = sorted(passages, key=lambda passage: passage.start or 0)
    reached, before = 0.0, ""
    for passage, following in pairwise([*passages, Passage(None, None, [])]):
        tokens = (token for token in passage.tokens if token.text.strip())
        runs = [list(run) for _, run in groupby(tokens, key=lambda token: token.start is None)]
        words = []
        for place, run in enumerate(runs):
            if run[0].start is None:
                since = reached if place else passage.start
                until = runs[place + 1][0].start if place + 1 < len(runs) else _end_before(passage, following)
                if since is None and until is None:
                    text = run[0].text.strip()
                    raise ValueError(f'"{text:.40}" has no time, nor has its segment; ask for timestamps')
                guess = UNTIMED_SECONDS * len(run)
                since = max(reached, (until or 0) - guess) if since is None else since
                run = spread(run, since, since + guess if until is None else until)
            for text, start, end in run:
                reached = max(start or 0, end or 0)
                words.append(Word(start or 0, reached, text))
        if words:
            if passage.may_continue and breaks_without_space(before, words[0].text):
                words[0] = replace(words[0], text=words[0].text.lstrip())
            before = words[-1].text
            yield list(in_sequence(words))


def _end_before(passage: Passage, following: Passage) -> float | None:
    """A passage that overlaps the next one a little ends where that begins. An interjection leaves it as it is."""
    if passage.start is None or passage.end is None or following.start is None:
        return passage.end
    interjection = following.end is not None and following.end < passage.end
    if interjection or following.start < passage.start + LEAST_SHARE * (passage.end - passage.start):
        return passage.end
    return min(passage.end, following.start)


def _merged(passages: Iterable[list[Word]]) -> list[Word]:
    """The passages' words by start. Where two overlap, each gets a part of that time, so that neither is shuffled.

    An interjection comes before the words that it overlaps. A passage that outlasts those words comes after them.
    """
    merged: list[Word] = []
    for new in passages:
        first = bisect_right(merged, new[0].start, key=_start)
        stop = bisect_left(merged, new[-1].start, lo=first, key=_start)
        if overlapped := merged[first:stop]:
            if stop < len(merged):
                new = _sharing([*new, *overlapped], new[0].start, merged[stop].start)
            else:
                count = bisect_right(new, overlapped[-1].start, key=_start)
                new = _sharing([*overlapped, *new[:count]], new[0].start, new[count].start) + new[count:]
        merged[first:stop] = new
    return merged


def _sharing(words: list[Word], start: float, end: float) -> list[Word]:
    tokens = spread([Token(word.text) for word in words], start, end)
    return [Word(token.start or 0, token.end or 0, token.text) for token in tokens]


def _start(word: Word) -> float:
    return word.start
