"""Telling a speaker's name at the start of a cue, as in "Ada: Hello", from speech, as in "Remember: we close at five".

One cue cannot tell, so the whole file decides.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence

MOST_WORDS = 5  # of a name, unless it is written as names are
NEARLY_ALL = 0.8  # of the cues; if so many begin with a prefix, and some are names, all are
OFTEN = 3  # cues; where others begin with names, a prefix of so many is one too, however it is written

_PREFIX = re.compile(r"([^:：!?。]{1,64})(?::(?: |$)|：)")
_LABEL = re.compile(r"\[[^\[\]]+\]|(?i:speaker)[ _]?\w{1,3}|S\d+|Unknown")
_PARTICLES = {"al", "bin", "da", "de", "del", "der", "di", "du", "el", "la", "le", "van", "von"}


def speakers_in(texts: Sequence[str], known: Collection[str]) -> list[str | None]:
    """The name that begins each text, if one does. The log's speakers are `known` by name."""
    prefixes = [_prefix(text, known) for text in texts]
    counts = Counter(filter(None, prefixes))
    names = {prefix for prefix in counts if prefix in known or _LABEL.fullmatch(prefix)}
    nearly_all = counts.total() >= max(NEARLY_ALL * len(texts), 2)
    recurring = {prefix for prefix, count in counts.items() if count > 1 and (nearly_all or _is_name_like(prefix))}
    announced = {prefix for prefix, text in zip(prefixes, texts, strict=True) if prefix and _announces(prefix, text)}
    opens_with_name = bool(prefixes) and prefixes[0] in names | recurring | announced
    if known and all(name in counts for name in known):  # it is this log's own export, or names the same people
        names |= recurring if nearly_all else set()
    elif nearly_all:
        if recurring or opens_with_name or len(announced) > 1 or _are_full_names(counts):
            names = set(counts)
    elif len(recurring) > 1 or sum(map(str.isupper, announced)) > 1 or (opens_with_name and counts.total() > 1):
        names |= recurring | announced | {prefix for prefix, count in counts.items() if count >= OFTEN}
    return [prefix if prefix in names else None for prefix in prefixes]


def without(name: str, text: str) -> str:
    """The text after the name and its colon."""
    return text[len(name) + 1 :].lstrip()


def _prefix(text: str, known: Collection[str]) -> str | None:
    for name in known:
        if f"{text} ".startswith(f"{name}: "):
            return name
    found = _PREFIX.match(text)
    return found[1] if found and (len(found[1].split()) <= MOST_WORDS or _is_name_like(found[1])) else None


def _announces(prefix: str, text: str) -> bool:
    """Whether it is written as a name, and a sentence begins after it. "First: the budget" goes on in small letters."""
    first_letter = next(filter(str.isalpha, without(prefix, text)), "")
    return _is_name_like(prefix) and not first_letter.islower()


def _are_full_names(prefixes: Collection[str]) -> bool:
    return all(" " in prefix.strip() and _is_name_like(prefix) for prefix in prefixes)


def _is_name_like(prefix: str) -> bool:
    words = re.sub(r"\(.*\)", "", prefix).split()
    return any(map(str.isalpha, prefix)) and all(word in _PARTICLES or not word[0].islower() for word in words)
