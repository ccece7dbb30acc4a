"""Telling logs from recordings, and from other programs' JSON lines."""

import json
from pathlib import Path
from typing import get_args

from online_indexer.batch.folders import files_under
from online_indexer.events import Event, Start
from online_indexer.runtime.files import MAX_LINE

SUFFIX = ".jsonl"

_EVENT_TYPES = [kind.__name__.lower() for kind in get_args(Event)]


def is_log(path: Path) -> bool:
    """Whether a file that the user named is meant as a log. A log may have any name."""
    return path.suffix.lower() == SUFFIX or _first_line(path).startswith('{"')


def logs_under(folder: Path) -> list[Path]:
    """One that cannot be read is listed too, so that opening it says why."""
    return [path for path in files_under(folder, SUFFIX) if not _is_foreign(_first_line(path))]


def start_of(path: Path) -> Start | None:
    """A log's first line, without reading the rest. None if there is no such log."""
    try:
        record = json.loads(_first_line(path))
        start = Start(*(record[name] for name in ("format", "started_at", "source", "engine", "settings")))
    except (ValueError, RecursionError, KeyError, TypeError):
        return None
    return start if isinstance(start.settings, dict) else None


def _is_foreign(line: str) -> bool:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return False
    return not isinstance(record, dict) or record.get("type") not in _EVENT_TYPES


def _first_line(path: Path) -> str:
    try:
        if not path.is_file():  # a pipe would wait for its writer
            return ""
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return file.readline(MAX_LINE)
    except OSError:
        return ""
