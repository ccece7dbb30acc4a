"""The JavaScript and CSS of the report, part of which it shares with the server's live page."""

import json
import re
from pathlib import Path

from online_indexer.events import INTERRUPTED, LOG_FORMAT
from online_indexer.output import alignment, attribution, edits, names, transcript, turns, unrecognised, wording
from online_indexer.store.terms import PLAIN_LETTERS

HERE = Path(__file__).parent
SHARED_FOLDER = HERE.parent / "web"

# Each script comes after those that it needs as it loads.
_SHARED = (
    "clock bisect palette download names turns timeline "
    "alignment sentences wording transcript unrecognised phrases edits"
)
_OWN = "meeting drawing lanes tables transcript search player choice storage editor page"
_MODULE_SYNTAX = re.compile(r"^import .*\n|^export ", re.MULTILINE)


def script() -> str:
    """All the scripts as one module."""
    paths = [SHARED_FOLDER / f"{name}.js" for name in _SHARED.split()] + [HERE / f"{name}.js" for name in _OWN.split()]
    return _MODULE_SYNTAX.sub("", "\n".join([rules_module(), *(path.read_text(encoding="utf-8") for path in paths)]))


def style() -> str:
    return "\n".join(path.read_text(encoding="utf-8") for path in (SHARED_FOLDER / "base.css", HERE / "page.css"))


def rules_module() -> str:
    """rules.js: the constants that the pages must share with Python."""
    rules = {
        "format": LOG_FORMAT,
        "interrupted": INTERRUPTED,
        "unknown": names.UNKNOWN,
        "abutting": turns.ABUTTING,
        "reach": attribution.REACH_SECONDS,
        "sentenceEnd": attribution.SENTENCE_END.pattern,
        "paragraphPause": transcript.PARAGRAPH_PAUSE_SECONDS,
        "paragraphLength": transcript.PARAGRAPH_SECONDS,
        "unspaced": alignment.UNSPACED,
        "alignment": {
            "window": alignment.WINDOW,
            "sameWord": alignment.SAME_WORD,
            "sameEnding": alignment.SAME_ENDING,
            "otherWord": alignment.OTHER_WORD,
        },
        "addedWord": wording.ADDED_WORD_SECONDS,
        "alignedFormat": wording.ALIGNED_FORMAT,
        "notRecognised": unrecognised.NOT_RECOGNISED,
        "leastOmission": unrecognised.LEAST_SECONDS,
        "plainLetters": PLAIN_LETTERS,
        "maxName": edits.MAX_NAME,
        "maxText": edits.MAX_TEXT,
    }
    return f"export const rules = {inert_json(rules)};\n"


def inert_json(value: object) -> str:
    """JSON that cannot end the script element that holds it."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")
