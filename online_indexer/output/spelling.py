"""Which pieces of text make one word. Whisper gives `l'avion` as two pieces, and so do logs and transcripts of it."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import pairwise

from online_indexer.output.alignment import UNSPACED

IDEOGRAPHS = "\u3041-\u30ff\u3400-\u9fff"  # Chinese and Japanese


_UNSPACED_CHARACTER = re.compile(f"[{UNSPACED}]")
_CLOSING = re.compile(r"[.,;:!?…%»”)\]}。，、！？；：」』）؟،।]+")
_OPENING = re.compile(r"[«“„¿¡(\[{「『（]+")
_LEADING_VOWELS = tuple("เแโใไເແໂໃໄ")  # Thai and Lao write these before their consonant
_FOLLOWING_VOWELS = tuple("ะาำๅๆະາຳໆ")  # and these after it, as they do the sign for a repeated word
_OPEN_SYLLABLE = re.compile("[ัื][่-๋]?$")  # Thai vowels that another letter must follow
_DASHES = ("—", "--")


def continues_word(before: str, piece: str) -> bool:
    """Whether a piece belongs to the word that `before` ends. A piece begins with a space if one parts the two.

    Punctuation stays with its word even across a space, as French has it. In scripts that are written without spaces,
    each piece counts as a word, but a letter keeps its marks and vowels.
    """
    before, bare = before.strip(), piece.strip()
    if not (before and bare) or _CLOSING.fullmatch(bare) or _OPENING.fullmatch(before):
        return True
    if piece[0].isspace() or before.endswith(_DASHES):
        return False
    if unicodedata.category(bare[0]).startswith("M") or before.endswith(_LEADING_VOWELS):
        return True
    if bare.startswith(_FOLLOWING_VOWELS) or _OPEN_SYLLABLE.search(before):
        return True
    return not (is_unspaced(before[-1]) or is_unspaced(bare[0]))


def word_slices(pieces: Iterable[str]) -> Iterator[slice]:
    """Where each whole word lies among the pieces."""
    texts = list(pieces)
    firsts = [place for place, text in enumerate(texts) if not place or not continues_word(texts[place - 1], text)]
    return (slice(first, following) for first, following in pairwise([*firsts, len(texts)]))


def breaks_without_space(before: str, after: str) -> bool:
    """Whether a line break between two texts takes the place of no space, as in Chinese and Thai."""
    return is_unspaced(before[-1:]) and is_unspaced(after.lstrip())


def is_unspaced(character: str) -> bool:
    """Whether it is of a script that puts no spaces between words."""
    return bool(_UNSPACED_CHARACTER.match(character))
