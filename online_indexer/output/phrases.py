"""Finding a phrase among the words, in order to replace it. web/phrases.js follows this."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from online_indexer.output.alignment import UNSPACED
from online_indexer.output.wording import SpokenWord

_UNSPACED = re.compile(f"[{UNSPACED}]")
_APOSTROPHE = "['’]"  # keyboards and transcripts have either
# Beside punctuation that does not end a word: that of a number such as 3.5, and the apostrophe of "don't".
_BESIDE_INNER_PUNCTUATION = re.compile(
    f"(?<=[0-9])[.,:][0-9]|(?<=[0-9][.,:])[0-9]|(?<=n){_APOSTROPHE}t(?![a-z])", re.IGNORECASE
)


class Replacement(NamedTuple):
    """Some words, and their text once the phrase has been replaced in it a number of `times`."""

    words: Sequence[SpokenWord]
    text: str
    times: int


def replacements(paragraph: Sequence[SpokenWord], old: str, new: str, match_case: bool) -> Iterator[Replacement]:
    """Matches that touch in time come as one, because an edit finds its words by their times."""
    text = "".join(word.text for word in paragraph)
    if not (matches := list(_matches(text, old, match_case))):
        return
    starts = list(accumulate((len(word.text) for word in paragraph), initial=0))

    def word_at(offset: int) -> int:
        return bisect_right(starts, offset) - 1

    groups = [[matches[0]]]
    for match in matches[1:]:
        if paragraph[word_at(match.start())].start > paragraph[word_at(groups[-1][-1].end() - 1)].end:
            groups.append([])
        groups[-1].append(match)
    for group in groups:
        first, last = word_at(group[0].start()), word_at(group[-1].end() - 1)
        replaced, reached = "", starts[first]
        for match in group:
            replaced += text[reached : match.start()] + _cased(new, old, match[0])
            reached = match.end()
        yield Replacement(paragraph[first : last + 1], replaced + text[reached : starts[last + 1]], len(group))


def _matches(text: str, phrase: str, match_case: bool) -> Iterator[re.Match[str]]:
    """Only whole words match, so that "Ada" is not found in "Canada"."""
    spellings = (re.escape(unicodedata.normalize(form, phrase)) for form in ("NFC", "NFD"))
    pattern = re.sub(_APOSTROPHE, _APOSTROPHE, "|".join(spellings))
    for match in re.finditer(pattern, text, re.NOFLAG if match_case else re.IGNORECASE):
        if not (_is_inside_word(text, match.start()) or _is_inside_word(text, match.end())):
            yield match


def _is_inside_word(text: str, offset: int) -> bool:
    if offset in (0, len(text)):
        return False
    if _BESIDE_INNER_PUNCTUATION.match(text, offset):
        return True
    pair = text[offset - 1 : offset + 1]
    before, after = (unicodedata.category(character)[0] for character in pair)
    return after == "M" or (before in "LMN" and after in "LN" and not _UNSPACED.search(pair))


def _cased(new: str, old: str, found: str) -> str:
    """A match that opens a sentence keeps its capital, unless the correction is about that letter's case."""
    keeps_capital = found[0] != found[0].lower() and old[0] != old[0].upper() and new[1:] == new[1:].lower()
    return new[:1].upper() + new[1:] if keeps_capital and new.lower() != old.lower() else new
