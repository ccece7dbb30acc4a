"""Remarks for the user that are no part of a command's result."""

import sys
from contextlib import suppress
from pathlib import Path

from online_indexer.output.text import printable
from online_indexer.output.timeline import Timeline


def note(message: str) -> None:
    with suppress(OSError):  # there is nowhere left to say that this failed
        print(f"online-indexer: {printable(message)}", file=sys.stderr)


def note_missing_end(log: Path, timeline: Timeline) -> None:
    if timeline.end is None:
        note(f"{log} stops without a clean end, so its last few seconds may be missing")
