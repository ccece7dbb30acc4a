"""Reference labels (RTTM) and the regions in which they hold (UEM)."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.files import read_lines

_OTHER_RTTM_TYPES = re.compile(
    "SEGMENT|NOSCORE|NO_RT_METADATA|LEXEME|NON-LEX|NON-SPEECH|FILLER|EDIT|IP|SU|CB|A/P|SPKR-INFO"
)
_NUMBER_OR_NOTHING = re.compile(r"<?NA>?|[-+.\deE]+", re.IGNORECASE)

Item = TypeVar("Item")


class Span(NamedTuple):
    """Someone speaks from `start` to `end`, in seconds."""

    start: float
    end: float
    speaker: str


def read_rttm(path: Path | str) -> list[Span]:
    """The speech in a file of one recording, by start."""
    return _only(path, read_corpus_rttm(path))


def read_uem(path: Path | str) -> list[tuple[float, float]]:
    """The regions that are to be scored in a file of one recording, by start."""
    return _only(path, read_corpus_uem(path))


def read_corpus_rttm(path: Path | str) -> dict[str, list[Span]]:
    """The speech of each recording that a file names, by start."""
    spans: dict[str, list[Span]] = {}
    for place, fields in _rows(path):
        if _OTHER_RTTM_TYPES.fullmatch(fields[0].upper()):
            continue
        if fields[0].upper() != "SPEAKER" or len(fields) < 8:
            raise IndexerError(f"{place}: expected SPEAKER RECORDING 1 START DURATION <NA> <NA> NAME <NA> <NA>")
        if len(fields) > 10 or not all(_NUMBER_OR_NOTHING.fullmatch(field) for field in fields[8:]):
            raise IndexerError(f"{place}: expected <NA> <NA> after the name; write spaces in a name as underscores")
        if fields[7] == "<NA>":
            raise IndexerError(f"{place}: the eighth field must name the speaker")
        start = _seconds(fields[3], place)
        spans.setdefault(fields[1], []).append(Span(start, round(start + _seconds(fields[4], place), 6), fields[7]))
    return {recording: sorted(own) for recording, own in spans.items()}


def read_corpus_uem(path: Path | str) -> dict[str, list[tuple[float, float]]]:
    """The regions that are to be scored in each recording that a file names, by start."""
    regions: dict[str, list[tuple[float, float]]] = {}
    for place, fields in _rows(path):
        if len(fields) != 4:
            raise IndexerError(f"{place}: expected RECORDING 1 START END")
        start, end = _seconds(fields[2], place), _seconds(fields[3], place)
        if end < start:
            raise IndexerError(f"{place}: the region ends before it starts; expected RECORDING 1 START END")
        regions.setdefault(fields[0], []).append((start, end))
    if not regions:
        raise IndexerError(f"{path} holds no region: add one, or remove the file to score the whole recording")
    return {recording: sorted(own) for recording, own in regions.items()}


def _rows(path: Path | str) -> Iterator[tuple[str, list[str]]]:
    for place, line in read_lines(path):
        yield place, re.split(r"\s(?:;;|#\s)", line, maxsplit=1)[0].split()  # without a trailing comment


def _only(path: Path | str, recordings: dict[str, list[Item]]) -> list[Item]:
    if len(recordings) > 1:
        raise IndexerError(f"{path}: {list(recordings)[1]!r} is a second recording; give a file that describes one")
    return next(iter(recordings.values()), [])


def _seconds(field: str, place: str) -> float:
    try:
        seconds = float(field)
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < math.inf:
        raise IndexerError(f"{place}: {field!r} is not a time; write seconds such as 12.5")
    return seconds
