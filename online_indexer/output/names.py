"""What speakers are called, and who is meant by a label or a name."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from online_indexer.runtime.errors import IndexerError

if TYPE_CHECKING:
    from online_indexer.output.timeline import Timeline

UNKNOWN = "Unknown"  # who said words that are far from every turn

# White space, control characters, and code points that UTF-8 or XML cannot hold.
_BREAKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff\ufeff\ufffe\uffff]+")
# Invisible characters that change the direction of the text around them, and can disguise a name or a file's suffix.
_BIDI_CONTROLS = re.compile(r"[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")


def one_line(text: str) -> str:
    return _BREAKS.sub(" ", without_bidi_controls(text)).strip()


def without_bidi_controls(text: str) -> str:
    return _BIDI_CONTROLS.sub("", text)


def distinct_names(timeline: "Timeline", spell: Callable[[str], str] = one_line) -> dict[str, str]:
    """What to call each speaker. If two would be spelled alike, the later one gets its label too: "Ada (S3)"."""
    names: dict[str, str] = {}
    taken = {""}
    for speaker in sorted(timeline.totals, key=lambda speaker: bool(timeline.name_of(speaker))):  # the unnamed first
        name = spell(timeline.name_of(speaker) or speaker)
        while name in taken:
            name = spell(f"{name} ({speaker})")
        names[speaker] = name
        taken.add(name)
    return names


def called(speaker: str | None, names: dict[str, str]) -> str:
    """What to call the speaker of a word, given `distinct_names`."""
    return UNKNOWN if speaker is None else names.get(speaker) or one_line(speaker)


def next_label(used: Iterable[str]) -> str:
    return f"S{1 + max((int(label[1:]) for label in used if re.fullmatch(r'S[0-9]+', label)), default=0)}"


def matching_speakers(timeline: "Timeline", who: str) -> list[str]:
    """The speaker with this label or else all with this name, in any case."""
    wanted, speakers = _folded(who), timeline.totals
    return [speaker for speaker in speakers if _folded(speaker) == wanted] or [
        speaker
        for speaker, shown in distinct_names(timeline).items()
        if wanted in (_folded(shown), _folded(timeline.name_of(speaker) or shown))
    ]


def resolve_speaker(timeline: "Timeline", who: str) -> str:
    """The label of the one speaker who is meant by a label or a name. Raises `IndexerError` if there is none."""
    found = matching_speakers(timeline, who)
    if len(found) > 1:
        raise IndexerError(f"{' and '.join(found)} are each called {who}: give the label of the one you mean")
    if not found:
        known = (f"{each} ({name})" if (name := timeline.name_of(each)) else each for each in timeline.totals)
        raise IndexerError(f"the log has no speaker {who}: it has {', '.join(known) or 'none'}")
    return found[0]


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", one_line(text)).lower()
