"""The formats that a log can be exported in, by name and by suffix."""

import io
import operator
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile

from online_indexer.output import exports, minutes
from online_indexer.output.origin import recording_names
from online_indexer.output.timeline import Timeline
from online_indexer.runtime.errors import IndexerError


class Export(NamedTuple):
    timeline: Timeline
    title: str  # the log's name
    file_name: str  # the output's, without its suffix


class Format(NamedTuple):
    suffix: str
    write: Callable[[Export], str | bytes]
    same: Callable[[bytes, bytes], bool] = operator.eq  # whether two files hold the same export


def _rttm(export: Export) -> str:
    names = recording_names(export.timeline.start)
    return exports.rttm(export.timeline, Path(names[0]).stem if names else export.file_name)


def _same_document(one: bytes, other: bytes) -> bool:
    """A Word document is a zip file, which also holds the time at which it was made."""

    def checksums(content: bytes) -> dict[str, int]:
        parts = ZipFile(io.BytesIO(content)).infolist()
        return {part.filename: part.CRC for part in parts if part.filename != "docProps/core.xml"}

    try:
        return checksums(one) == checksums(other)
    except BadZipFile:
        return False


def _textgrid(export: Export) -> str:
    from online_indexer.output.annotations import textgrid  # the other formats need not load its libraries

    return textgrid(export.timeline)


def _eaf(export: Export) -> str:
    from online_indexer.output.annotations import eaf

    return eaf(export.timeline)


FORMATS = {  # where two share a suffix, it stands for the first
    "md": Format(".md", lambda export: minutes.markdown(export.timeline, export.title)),
    "docx": Format(".docx", lambda export: minutes.docx(export.timeline, export.title), _same_document),
    "srt": Format(".srt", lambda export: exports.srt(export.timeline)),
    "vtt": Format(".vtt", lambda export: exports.vtt(export.timeline)),
    "json": Format(".json", lambda export: exports.whisperx(export.timeline)),
    "rttm": Format(".rttm", _rttm),
    "csv": Format(".csv", lambda export: exports.csv(export.timeline)),
    "audacity": Format(".txt", lambda export: exports.txt(export.timeline)),
    "text": Format(".txt", lambda export: exports.text(export.timeline)),
    "textgrid": Format(".TextGrid", _textgrid),
    "eaf": Format(".eaf", _eaf),
}
SUFFIXES = ", ".join(dict.fromkeys(each.suffix for each in FORMATS.values()))


def format_named(name: str) -> Format:
    """A format may also be called by its suffix."""
    if found := _lookup(name):
        return found
    raise IndexerError(f"there is no format {name!r:.40}: choose one of {', '.join(FORMATS)}")


def format_of(path: Path) -> Format:
    if found := _lookup(path.suffix):
        return found
    raise IndexerError(f"cannot tell the format of {path}: end its name with one of {SUFFIXES}, or give --format")


def _lookup(name: str) -> Format | None:
    name = name.lower().removeprefix(".")
    return FORMATS.get(name) or next((each for each in FORMATS.values() if each.suffix.lower() == f".{name}"), None)
