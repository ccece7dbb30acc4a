"""Reference labels (RTTM) and the regions in which they hold (UEM)."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from online_indexer.output.files import read_lines
from online_indexer.runtime.errors import IndexerError

_OTHER_RTTM_TYPES = re.compile(
    "SEGMENT|NOSCORE|NO_RT_METADATA|LEXEME|NON-LEX|NON-SPEECH|FILLER|EDIT|IP|SU|CB|A/P|SPKR-INFO"
)
_NUMBER_OR_NOTHING = re.compile(r"<?NA>?|[-+.\deE]+", re.IGNORECASE)


class Span(NamedTuple):
    """Someone speaks from `start` to `end`, in seconds."""

    start: float
    end: float
    speaker: str


def read_rttm(path: Path | str) -> list[Span]:
    """The speech in one recording, by start."""
    spans = []
    recordings: set[str] = set()
    for place, fields in _rows(path):
        if _OTHER_RTTM_TYPES.fullmatch(fields[0].upper()):
            continue
        if fields[0].upper() != "SPEAKER" or len(fields) < 8:
            raise IndexerError(f"{place}: expected SPEAKER RECORDING 1 START DURATION <NA> <NA> NAME <NA> <NA>")
        if len(fields) > 10 or not all(_NUMBER_OR_NOTHING.fullmatch(field) for field in fields[8:]):
            raise IndexerError(f"{place}: expected <NA> <NA> after the name; write spaces in a name as underscores")
        if fields[7] == "<NA>":
            raise IndexerError(f"{place}: the eighth field must name the speaker")
        _check_recording(fields[1], recordings, place)
        start = _seconds(fields[3], place)
        spans.append(Span(start, round(start + _seconds(fields[4], place), 6), fields[7]))
    return sorted(spans)


def read_uem(path: Path | str) -> list[tuple[float, float]]:
    """The regions of one recording that are to be scored, by start."""
    regions = []
    recordings: set[str] = set()
    for place, fields in _rows(path):
        if len(fields) != 4:
            raise IndexerError(f"{place}: expected RECORDING 1 START END")
        _check_recording(fields[0], recordings, place)
        start, end = _seconds(fields[2], place), _seconds(fields[3], place)
        if end < start:
            raise IndexerError(f"{place}: the region ends before it starts; expected RECORDING 1 START END")
        regions.append((start, end))
    if not regions:
        raise IndexerError(f"{path} holds no region: add one, or remove the file to score the whole recording")
    return sorted(regions)


def _rows(path: Path | str) -> Iterator[tuple[str, list[str]]]:
    for place, line in read_lines(path):
        yield place, re.split(r"\s(?:;;|#\s)", line, maxsplit=1)[0].split()  # without a trailing comment


def _check_recording(recording: str, seen: set[str], place: str) -> None:
    seen.add(recording)
    if len(seen) > 1:
        raise IndexerError(f"{place}: {recording!r} is a second recording; give each recording a file of its own")


def _seconds(field: str, place: str) -> float:
    try:
        seconds = float(field)
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < math.inf:
        raise IndexerError(f"{place}: {field!r} is not a time; write seconds such as 12.5")
    return seconds
