"""The log: one event a line, as JSON. docs/log-format.md describes it."""

import json
import os
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from online_indexer.events import LOG_FORMAT, Event, Gap, Label, Start, Turn
from online_indexer.output.files import read_lines
from online_indexer.output.timeline import Timeline
from online_indexer.runtime.errors import IndexerError

MAX_SECONDS = 1e9  # over thirty years

_KINDS = {kind.__name__.lower(): kind for kind in get_args(Event)}


def to_line(event: Event) -> str:
    """The event as a line of ASCII, so that a line cut anywhere is still text."""
    return json.dumps(asdict(event), default=os.fspath) + "\n"


def read_log(path: Path | str) -> Timeline:
    """Fold a log into a timeline. A last line that a crash has torn is left out, and `.end` is then None."""
    timeline = Timeline()
    empty = True
    lines = read_lines(path)
    for place, line in lines:
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            if not empty and timeline.end is None and _unfinished(line) and next(lines, None) is None:
                break
            raise IndexerError(f"{place}: not a JSON event; mend the line, or give a file written by --log") from None
        try:
            event = _event(record)
        except ValueError as error:
            raise IndexerError(f"{place}: {error}") from None
        if timeline.end or (isinstance(event, Start) and not empty):
            raise IndexerError(f"{place}: a second log begins here; give each log a file of its own")
        timeline.apply(event)
        empty = False
    if empty:
        raise IndexerError(f"{path} holds no events: give a file written by --log")
    return timeline


def _unfinished(line: str) -> bool:
    """Whether the line was cut short rather than mistyped. A power cut can leave zeros in its place."""
    return line.startswith(("{", "\0")) and not line.rstrip(", ").endswith("}")


def _event(record: Any) -> Event:
    kind = _KINDS.get(str(record.get("type"))) if isinstance(record, dict) else None
    if kind is None:
        raise ValueError(f'expected an object whose "type" is one of {", ".join(_KINDS)}; mend or remove the line')
    if kind is Start and isinstance(version := record.get("format"), int | float) and version > LOG_FORMAT:
        raise ValueError(f"the log has format {version}, and this version reads {LOG_FORMAT}; upgrade online-indexer")

    values = {}
    for field in fields(kind):
        value = record.get(field.name)
        if field.type is int and isinstance(value, float) and value.is_integer():
            value = int(value)  # as pandas writes a column with holes
        if not _fits(value, field.type):
            fault = f"cannot be {json.dumps(value):.40}" if field.name in record else "is missing"
            raise ValueError(f'"{field.name}" {fault}; mend or remove the line')
        if field.init:
            values[field.name] = value

    event = kind(**values)
    if isinstance(event, Label | Turn | Gap) and event.end < event.start:
        raise ValueError(f'"end" ({event.end}) is before "start" ({event.start}); mend or remove the line')
    return event


def _fits(value: Any, annotation: Any) -> bool:
    if annotation is float:
        return type(value) in (int, float) and 0 <= value <= MAX_SECONDS
    if get_origin(annotation) is Literal:
        return value in get_args(annotation)
    return isinstance(value, dict if get_origin(annotation) is dict else annotation)
