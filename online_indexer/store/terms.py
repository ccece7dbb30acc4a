"""Text as the full-text index holds it: without case, accents or punctuation, and cut into terms.

SQLite's tokenizers cannot cut Chinese, Japanese or Thai into words, so the terms are made here, and FTS5 only parts
them at spaces. In those scripts a term is a pair of neighbouring characters, which finds any run of them.
"""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from itertools import accumulate, pairwise

# Thai, Lao, Tibetan, Myanmar, Khmer, kana, Han, and Hangul, whose words carry their particles.
_UNSPACED = re.compile(
    "[\u0e00-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U000323af]"
)
# Accents, the optional marks of Hebrew and Arabic, and variation selectors. The vowel signs of other scripts stay.
_OPTIONAL = re.compile(
    "[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed\ufe00-\ufe0f]"
)
_PLAIN = str.maketrans(  # letters that Unicode does not take apart, and other hyphens and apostrophes
    {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "\u2010": "-", "\u05be": "-", "ʼ": " "}
)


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
    """The terms of composed text, with hyphens taken for spaces; and with hyphens left out, if there are any."""
    folded = text.translate(_FOLDING)
    parted, joined = _terms(folded.replace("-", " ")), _terms(folded.replace("-", "")) if "-" in folded else []
    return " ".join(parted), " ".join(joined)


class Phrase:
    """What a user typed. It is false if it has no letter or digit."""

    def __init__(self, text: str) -> None:
        self._folded = composed(text).translate(_FOLDING)
        # Any two letters may have a hyphen between them, and a hyphen that was typed may be a space or nothing.
        words = [[re.escape(part) for part in map("\0".join, word.split("-")) if part] for word in self._folded.split()]
        pattern = "[ -]+".join("[ -]*".join(parts) for parts in words if parts).replace("\0", "-*")
        self._pattern = re.compile(f"(?<![^ -]){pattern}(?![^ -])") if pattern else None

    def __bool__(self) -> bool:
        return self._pattern is not None

    @property
    def query(self) -> str:
        """For FTS5's MATCH. Terms hold no quotation marks, so nothing that was typed can be syntax."""
        spellings = dict.fromkeys(self._folded.replace("-", hyphen) for hyphen in (" ", ""))
        return " OR ".join(_quoted(_terms(spelling)) for spelling in spellings)

    def spans_in(self, text: str) -> list[tuple[int, int]]:
        """Where composed text has the phrase, as ranges of characters."""
        if not (self._pattern and (matches := list(self._pattern.finditer(text.translate(_FOLDING))))):
            return []
        ends = list(accumulate(map(len, map(_FOLDING.__getitem__, map(ord, text)))))
        spans = []
        for match in matches:
            start, end = bisect_right(ends, match.start()), bisect_left(ends, match.end()) + 1
            while end < len(text) and unicodedata.category(text[end])[0] == "M":  # marks stay with their letter
                end += 1
            spans.append((start, end))
        return spans


def _terms(folded: str) -> list[str]:
    tokens = folded.split()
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
