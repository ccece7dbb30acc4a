"""The log: one event a line, as JSON. docs/log-format.md describes it."""

import json
import os
from collections.abc import Iterable
from dataclasses import MISSING, fields
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from online_indexer.events import (
    INTERRUPTED,
    LOG_FORMAT,
    Edit,
    Event,
    Gap,
    Label,
    Speaker,
    Start,
    Transcript,
    Turn,
    Unrecognised,
    Word,
)
from online_indexer.output import edits
from online_indexer.output.timeline import Timeline
from online_indexer.runtime import files
from online_indexer.runtime.errors import IndexerError

MAX_SECONDS = 1e9  # over thirty years

_KINDS = {kind.__name__.lower(): kind for kind in get_args(Event)}
_FIELDS = {kind: [field.name for field in fields(kind)] for kind in get_args(Event)}
_OMITTED_IF_NULL = ("cut_short", "channel", "language")


def to_line(event: Event) -> str:
    """The event as a line of ASCII, so that a line cut anywhere is still text."""
    record = {name: getattr(event, name) for name in _FIELDS[type(event)]}
    for name in _OMITTED_IF_NULL:
        if name in record and record[name] is None:
            del record[name]
    return json.dumps(record, default=os.fspath) + "\n"


def append_to_log(path: Path | str, events: Iterable[Event]) -> None:
    """Add edits, or a `Transcript` and its words, whole or not at all. A log that gains words becomes private."""
    events = list(events)
    files.append(path, "".join(map(to_line, events)), private=any(isinstance(event, Word) for event in events))


def read_log(path: Path | str) -> Timeline:
    """Fold a log into a timeline. A line that a crash has torn is left out."""
    timeline = Timeline()
    empty = True
    torn: IndexerError | None = None  # raised unless the line is the last, but for what was appended afterwards
    for place, line in files.read_lines(path):
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            fault = IndexerError(f"{place}: not a JSON event; mend the line, or give a file written by --log")
            if empty or torn or not _unfinished(line):
                raise torn or fault from None
            torn = fault
            continue
        try:
            event = _checked(_event(record), timeline, empty)
        except (ValueError, IndexerError) as error:
            raise torn or IndexerError(f"{place}: {error}") from None
        if torn and not (isinstance(event, Edit | Transcript) or _reopens(event)):
            raise torn
        timeline.apply(event)
        empty, torn = False, None
    if empty:
        raise IndexerError(f"{path} holds no events: give a file written by --log")
    return timeline


def _checked(event: Event, timeline: Timeline, first: bool) -> Event:
    """The event, if it may come next. After the end, news of a speaker is a user's edit."""
    match event:
        case Speaker(state="named") if timeline.end:
            return edits.name(timeline, event.speaker, event.name or "")
        case Speaker(state="merged") if timeline.end:
            return edits.merge(timeline, event.speaker, event.into or "")
        case Edit():
            edits.check(timeline, event)
        case Word() | Unrecognised() | Transcript():
            pass
        case _ if (timeline.end and not _reopens(event)) or (isinstance(event, Start) and not first):
            raise ValueError("a second log begins here; give each log a file of its own")
    return event


def _reopens(event: Event) -> bool:
    return isinstance(event, Gap) and event.reason == INTERRUPTED


def _unfinished(line: str) -> bool:
    """Whether the line was cut short rather than mistyped. A power cut can leave zeros in its place."""
    return line.startswith(("{", "\0")) and not line.rstrip(", ").endswith("}")


def _event(record: Any) -> Event:
    record = record if isinstance(record, dict) else {}
    if isinstance(version := record.get("format"), int | float) and version > LOG_FORMAT:
        raise ValueError(f"the log has format {version}, and this version reads {LOG_FORMAT}; upgrade online-indexer")
    kind = _KINDS.get(str(record.get("type")))
    if kind is None:
        raise ValueError(f'expected an object whose "type" is one of {", ".join(_KINDS)}; mend or remove the line')

    values = {}
    for field in fields(kind):
        value = record.get(field.name)
        if value is None and field.default is not MISSING:
            continue
        if field.type is int and isinstance(value, float) and value.is_integer():
            value = int(value)  # as pandas writes a column with holes
        if not _fits(value, field.type):
            fault = f"cannot be {json.dumps(value):.40}" if field.name in record else "is missing"
            raise ValueError(f'"{field.name}" {fault}; mend or remove the line')
        if field.init:
            values[field.name] = value

    event = kind(**values)
    if isinstance(event, Label | Turn | Gap | Word | Unrecognised | Edit) and event.end < event.start:
        raise ValueError(f'"end" ({event.end}) is before "start" ({event.start}); mend or remove the line')
    return event


def _fits(value: Any, annotation: Any) -> bool:
    if annotation is float:
        return type(value) in (int, float) and 0 <= value <= MAX_SECONDS
    if get_origin(annotation) is Literal:
        return value in get_args(annotation)
    return isinstance(value, dict if get_origin(annotation) is dict else annotation)
