"""The log: one event a line, as JSON. docs/log-format.md describes it."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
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
from online_indexer.output.locks import edit_lock
from online_indexer.output.names import UNKNOWN
from online_indexer.output.timeline import Timeline, relabelled
from online_indexer.runtime import files
from online_indexer.runtime.errors import IndexerError

MAX_SECONDS = 1e9  # over thirty years

_KINDS = {kind.__name__.lower(): kind for kind in get_args(Event)}
_FIELDS = {kind: [field.name for field in fields(kind)] for kind in get_args(Event)}
_STRETCHES = (Word, Turn, Label, Gap, Unrecognised, Edit)
_OMITTED_IF_UNSET = ("cut_short", "channel", "language", "continues")
_EDIT_NEEDS = {
    "name": ("speaker", "name"),
    "merge": ("speaker", "into"),
    "assign": ("into",),
    "text": ("text",),
    "date": ("text",),
}


def to_line(event: Event) -> str:
    """The event as a line of ASCII, so that a line cut anywhere is still text."""
    record = {name: getattr(event, name) for name in _FIELDS[type(event)]}
    if isinstance(event, Edit):  # as the report writes them
        record["start"], record["end"] = float(event.start), float(event.end)
    for name in _OMITTED_IF_UNSET:
        if name in record and (record[name] is None or record[name] is False):
            del record[name]
    return json.dumps(record, default=os.fspath) + "\n"


def append_to_log(path: Path | str, events: Iterable[Event]) -> None:
    """Add edits, or a `Transcript` and its words, whole or not at all. A log that gains words becomes private."""
    events = list(events)
    with edit_lock(path):
        files.append(path, "".join(map(to_line, events)), private=any(isinstance(event, Word) for event in events))


@contextmanager
def editing(path: Path | str) -> Iterator[tuple[Timeline, Callable[[list[Edit]], None]]]:
    """A log's timeline, and a function that adds edits to the log. No other command adds one in between."""

    def append(made: list[Edit]) -> None:
        gains_words = not timeline.words and any(edit.action == "text" and edit.text for edit in made)
        files.append(path, "".join(map(to_line, made)), private=gains_words)

    with edit_lock(path):
        timeline = read_log(path)
        yield timeline, append


def read_log(path: Path | str) -> Timeline:
    """Fold a log into a timeline. A line that a crash has torn is left out."""
    timeline = Timeline()
    labels = _Labels(timeline)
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
            event = labels.follow(_checked(_event(record), timeline, empty))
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
            _check_edit(event)
        case Word() | Unrecognised() | Transcript():
            pass
        case _ if (timeline.end and not _reopens(event)) or (isinstance(event, Start) and not first):
            raise ValueError("a second log begins here; give each log a file of its own")
    return event


def _check_edit(edit: Edit) -> None:
    for field in _EDIT_NEEDS.get(edit.action, ()):
        if getattr(edit, field) is None:
            raise ValueError(f'"{field}" is missing; mend or remove the line')
    if edit.action == "assign" and edit.end == edit.start:
        raise ValueError('"end" must be after "start"; mend or remove the line')


class _Labels:
    """The speakers that a log has had so far.

    An edit can be about someone who was merged away just before, by a run or by a command that took no lock. It then
    follows them. A label that the log never had is a mistake.
    """

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._known: set[str] = set()
        self._merged: dict[str, str] = {}  # by the machine

    def follow(self, event: Event) -> Event:
        match event:
            case Speaker(state="merged", into=str(into)):
                self._merged = {old: into if new == event.speaker else new for old, new in self._merged.items()}
                self._merged[event.speaker] = into
            case Turn() | Speaker():
                self._known.add(event.speaker)
                self._merged.pop(event.speaker, None)
            case Edit():
                return self._current(event)
        return event

    def _current(self, edit: Edit) -> Edit:
        if edit.action == "assign" and edit.name and edit.into:
            self._known.add(edit.into)
            self._merged.pop(edit.into, None)
            labels = [edit.speaker]
        else:
            labels = [None if (edit.action, edit.speaker) == ("text", UNKNOWN) else edit.speaker, edit.into]
        for label in filter(None, labels):
            if label not in self._known and label not in self._timeline.totals:
                raise ValueError(f"the log has no speaker {label}: it has {', '.join(self._timeline.totals) or 'none'}")
            self._known.add(label)
            if (successor := self._successor(label)) != label and label not in self._timeline.totals:
                edit = relabelled(edit, label, successor, named=bool(self._timeline.name_of(successor)))
        return edit

    def _successor(self, label: str) -> str:
        label = self._merged.get(label, label)
        for edit in self._timeline.edits:
            if edit.action == "merge" and edit.speaker == label:
                label = edit.into or label
        return label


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
    for field, fits in _CHECKS[kind]:
        value = record.get(field.name)
        if value is None and field.default is not MISSING:
            continue
        if field.type is int and isinstance(value, float) and value.is_integer():
            value = int(value)  # as pandas writes a column with holes
        if not fits(value):
            fault = f"cannot be {json.dumps(value):.40}" if field.name in record else "is missing"
            raise ValueError(f'"{field.name}" {fault}; mend or remove the line')
        if field.init:
            values[field.name] = value

    event = kind(**values)
    if isinstance(event, _STRETCHES) and event.end < event.start:
        raise ValueError(f'"end" ({event.end}) is before "start" ({event.start}); mend or remove the line')
    return event


def _check_of(annotation: Any) -> Callable[[Any], bool]:
    if annotation is float:
        return lambda value: type(value) in (int, float) and 0 <= value <= MAX_SECONDS
    if get_origin(annotation) is Literal:
        return get_args(annotation).__contains__
    kind = dict if get_origin(annotation) is dict else annotation
    return lambda value: isinstance(value, kind)


_CHECKS = {kind: [(field, _check_of(field.type)) for field in fields(kind)] for kind in get_args(Event)}
