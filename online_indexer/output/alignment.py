"""Which part of a corrected text belongs to which of the old words. web/alignment.js follows this.

The texts are cut into tokens and aligned, as for a word error rate. What is in both ties the new text to the old words.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

# Thai, Lao, Tibetan, Burmese, Khmer, Chinese and Japanese, which put no spaces between words.
UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff"
WINDOW = 400  # tokens of each text that are aligned at a time, so that a long text takes linear time
SAME_WORD, SAME_ENDING, OTHER_WORD = 20, 3, 1  # what a pair of tokens scores; a token without a partner scores 0

_PIECE = re.compile(f" ?(?:[{UNSPACED}]|[^ {UNSPACED}]+)")


class Segment(NamedTuple):
    """The old words from `first` up to `stop` become `text`. Either side may be empty."""

    first: int
    stop: int
    text: str


class _Token(NamedTuple):
    start: int  # offsets in its text
    letters_start: int  # after any space
    end: int
    key: str  # without case and punctuation
    ending: str  # its last character, if that is punctuation


def tokens(text: str) -> list[str]:
    """Words with the space before them or, in a script without spaces, characters with their marks and punctuation."""
    found: list[str] = []
    for piece in _PIECE.findall(text):
        if found and not piece.startswith(" ") and not any(map(str.isalnum, piece)):
            found[-1] += piece
        else:
            found.append(piece)
    return found


def align(words: Sequence[str], text: str) -> list[Segment]:
    """Segments that cover all the old words and the whole new text, in order. An unchanged word has one to itself."""
    word_at = {offset: place for place, offset in enumerate(accumulate(map(len, words), initial=0))}
    cuts = [(0, 0)]  # the place of an old word, and the offset in the new text that goes with its start
    for old, new in _pairs(_located("".join(words)), _located(text)):
        ties = []
        if old.key == new.key:  # a recogniser may have given a word in pieces, so the inside counts too
            inside = zip(range(old.letters_start + 1, old.end), range(new.letters_start + 1, new.end), strict=False)
            ties = [(old.start, new.start), *inside]
        if _score(old, new) >= SAME_ENDING:
            ties.append((old.end, new.end))
        cuts += [(word_at[before], after) for before, after in ties if before in word_at]
    cuts.append((len(words), len(text)))
    return [Segment(first, stop, text[a:b]) for (first, a), (stop, b) in pairwise(cuts) if first < stop or a < b]


def _located(text: str) -> list[_Token]:
    found, start = [], 0
    for token in tokens(text):
        key = "".join(filter(str.isalnum, token)).lower() or token.strip()
        ending = "" if token[-1].isalnum() else token[-1]
        found.append(_Token(start, start + token.startswith(" "), start + len(token), key, ending))
        start += len(token)
    return found


def _pairs(old: list[_Token], new: list[_Token]) -> Iterator[tuple[_Token, _Token]]:
    """The aligned tokens. What the texts share at their starts and ends needs no search."""
    most, head, tail = min(len(old), len(new)), 0, 0
    while head < most and old[head].key == new[head].key:
        head += 1
    while head + tail < most and old[-1 - tail].key == new[-1 - tail].key:
        tail += 1
    yield from zip(old[:head], new[:head], strict=True)
    old_stop, new_stop = len(old) - tail, len(new) - tail
    i = j = head
    while i < old_stop and j < new_stop:
        some_old, some_new = old[i : min(i + WINDOW, old_stop)], new[j : min(j + WINDOW, new_stop)]
        trusted = WINDOW // 2 if WINDOW in (len(some_old), len(some_new)) else WINDOW  # the rest is aligned again
        best, y, x = _best_scores(some_old, some_new), 0, 0
        while y < len(some_old) and x < len(some_new) and max(y, x) < trusted:
            if best[y][x] == best[y + 1][x + 1] + _score(some_old[y], some_new[x]):
                yield some_old[y], some_new[x]
                y, x = y + 1, x + 1
            elif best[y][x] == best[y + 1][x]:
                y += 1
            else:
                x += 1
        i, j = i + y, j + x
    yield from zip(old[old_stop:], new[new_stop:], strict=True)


def _best_scores(old: list[_Token], new: list[_Token]) -> list[list[int]]:
    """At [y][x], the score of the best alignment of old[y:] with new[x:] (Needleman and Wunsch)."""
    best = [[0] * (len(new) + 1) for _ in range(len(old) + 1)]
    for y in reversed(range(len(old))):
        row, below = best[y], best[y + 1]
        for x in reversed(range(len(new))):
            row[x] = max(below[x + 1] + _score(old[y], new[x]), below[x], row[x + 1])
    return best


def _score(old: _Token, new: _Token) -> int:
    if old.key == new.key:
        return SAME_WORD
    return SAME_ENDING if old.ending and old.ending == new.ending else OTHER_WORD
