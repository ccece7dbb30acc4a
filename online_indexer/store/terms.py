"""Text as the full-text index holds it: without case, accents or punctuation, and cut into terms.

SQLite's tokenizers cannot cut Chinese, Japanese or Thai into words, so the terms are made here, and FTS5 only parts
them at spaces. In those scripts a term is a pair of neighbouring characters, which finds any run of them.

A hyphen may stand for a space or for nothing. So "e-mail" is indexed as "e mail", and also as the joined term "email".
The index only proposes paragraphs, and a regular expression decides where they hold the phrase.
"""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise

# Thai, Lao, Tibetan, Myanmar, Khmer, kana, Han, and Hangul, whose words carry their particles.
_UNSPACED = re.compile(
    "[\u0e00-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U000323af]"
)
# Accents, the optional marks of Hebrew and Arabic, and variation selectors. The vowel signs of other scripts stay.
_OPTIONAL = re.compile(
    "[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed\ufe00-\ufe0f]"
)
# Other signs that people leave out of words: the comma of 1,000, the mark in a Hebrew acronym, Persian's half space.
# The pattern begins with the signs, which makes it many times faster, and then looks round each.
_LIKE_A_HYPHEN = re.compile(
    '[,"\u05f4\u200c](?:(?<=[0-9],)(?=[0-9]{3})|(?<=[\u05d0-\u05ea]["\u05f4])(?=[\u05d0-\u05ea])|(?<=\u200c))'
)
_HYPHENATED = re.compile("(?<![^ -])[^ -]+(?:-+[^ -]+)+")
_JOINED = "\u2010"  # begins a joined term, so that looking one up never reads the long list of a common word
_MOST_JOINED = 8  # parts of a hyphenated word in one joined term
# Letters that Unicode does not take apart. The report's search uses them too.
PLAIN_LETTERS = {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe"}
_PLAIN = str.maketrans(PLAIN_LETTERS | {"\u2010": "-", "\u05be": "-", "ʼ": " "})  # and other hyphens and apostrophes


class _Folding(dict[int, str]):
    """For `str.translate`. It leaves letters, digits, hyphens and spaces, with spaces round each unspaced character."""

    def __missing__(self, code: int) -> str:
        bare = _OPTIONAL.sub("", unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", chr(code)).casefold()))
        self[code] = "".join(map(_kept, unicodedata.normalize("NFC", bare).translate(_PLAIN)))
        return self[code]


def _kept(character: str) -> str:
    category = unicodedata.category(character)
    if category[0] in "LMN" or character == "-":
        return f" {character} " if _UNSPACED.match(character) else character
    return "" if category == "Cf" else " "  # such as a soft hyphen, which cannot be seen


_FOLDING = _Folding()


def composed(text: str) -> str:
    """Folding goes character by character, so a text and a query must both be in this form."""
    return unicodedata.normalize("NFC", text)


def index_terms(text: str) -> tuple[str, str]:
    """The terms of composed text, with hyphens taken for spaces; and the joined terms of its hyphenated words."""
    folded = _folded(text)
    joined = (term for word in _HYPHENATED.findall(folded) for term in _joinings(word)) if "-" in folded else ()
    return " ".join(_terms(folded)), " ".join(_JOINED + term for term in joined)


def folded_words(text: str) -> list[str]:
    """The words of any text, without case, accents or punctuation."""
    return _folded(composed(text)).replace("-", " ").split()


class Phrase:
    """What a user typed. It is false if it has no letter or digit."""

    def __init__(self, text: str) -> None:
        self._folded = _folded(composed(text))
        # Any two letters may have a hyphen between them, and a hyphen that was typed may be a space or nothing.
        words = [[re.escape(part) for part in map("\0".join, word.split("-")) if part] for word in self._folded.split()]
        pattern = "[ -]+".join("[ -]*".join(parts) for parts in words if parts).replace("\0", "-*")
        self._pattern = re.compile(f"(?<![^ -]){pattern}(?![^ -])") if pattern else None

    def __bool__(self) -> bool:
        return self._pattern is not None

    @property
    def query(self) -> str:
        """For FTS5's MATCH. Terms hold no quotation marks, so nothing that was typed can be syntax."""
        as_typed = _quoted(_terms(self._folded))
        words = dict.fromkeys(word for word in self._folded.split() if word.strip("-") and not _UNSPACED.match(word))
        if not words:
            return as_typed
        # Otherwise a paragraph must have all the words, and at least one of them with other hyphens than were typed.
        others = {word: " OR ".join(_other_spellings(word)) for word in words}
        each_word = " AND ".join(f"({_quoted(_terms(word))} OR {others[word]})" for word in words)
        return f"{as_typed} OR (({' OR '.join(others.values())}) AND {each_word})"

    def spans_in(self, text: str) -> list[tuple[int, int]]:
        """Where composed text has the phrase, as ranges of characters."""
        if not (self._pattern and (matches := list(self._pattern.finditer(_folded(text))))):
            return []
        ends, spans = _folded_ends(text), []
        for match in matches:
            start, end = bisect_right(ends, match.start()), bisect_left(ends, match.end()) + 1
            while end < len(text) and unicodedata.category(text[end])[0] == "M":  # marks stay with their letter
                end += 1
            spans.append((start, end))
        return spans


def _folded(text: str) -> str:
    return _LIKE_A_HYPHEN.sub("-", text).translate(_FOLDING)


def _folded_ends(text: str) -> Sequence[int]:
    """Where each character ends in the folded text. An ASCII character always folds to exactly one."""
    if text.isascii():
        return range(1, len(text) + 1)
    return list(accumulate(map(len, map(_FOLDING.__getitem__, map(ord, _LIKE_A_HYPHEN.sub("-", text))))))


def _joinings(word: str) -> list[str]:
    """Each run of two or more parts of a hyphenated word, as one term."""
    parts = word.replace("-", " ").split()
    lengths = range(2, _MOST_JOINED + 1)
    return ["".join(parts[first : first + length]) for length in lengths for first in range(len(parts) - length + 1)]


def _other_spellings(word: str) -> list[str]:
    """The quoted terms, one of which a paragraph has if it spells a typed word with other hyphens."""
    parts, joinings = word.replace("-", " ").split(), _joinings(word)
    return [f'"{term}"' for term in [*joinings, *(_JOINED + term for term in [*parts, *joinings])]]


def _terms(folded: str) -> list[str]:
    tokens = folded.replace("-", " ").split()
    if not _UNSPACED.search(folded):
        return tokens
    return [
        token + following if _UNSPACED.match(token) and _UNSPACED.match(following) else token
        for token, following in pairwise([*tokens, ""])
    ]


def _quoted(terms: list[str]) -> str:
    """A last unspaced character is in the index as the start of a pair. The pair before it may hold it already."""
    if not _UNSPACED.match(terms[-1]):
        return f'"{" ".join(terms)}"'
    if len(terms) > 1 and _UNSPACED.match(terms[-2]):
        return f'"{" ".join(terms[:-1])}"'
    return f'"{" ".join(terms)}" *'
