"""What a log's first line says of its files: their names, and never their folders, which tell of the user."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from datetime import datetime
from pathlib import PureWindowsPath
from typing import Any

from online_indexer.events import LOG_FORMAT, Start
from online_indexer.output.names import one_line
from online_indexer.runtime.settings import MODEL_FILES, Settings


def start_event(started_at: datetime, source: str, settings: Settings, **facts: object) -> Start:
    """The first event of a run. `facts` about the source, such as `source_duration`, join the settings."""
    values = asdict(settings) | facts
    del values["engine"]
    for name in ("channel_mode", "max_speakers_per_channel"):  # a log states these only if they were chosen
        if values[name] == getattr(Settings, name):
            del values[name]
    return Start(
        LOG_FORMAT,
        started_at.isoformat(timespec="milliseconds"),
        source_name(source, values),
        settings.engine,
        _bare(values),
    )


def source_name(source: str, settings: dict[str, Any]) -> str:
    return source if settings.get("source_kind") == "device" else _file_name(source)


def logged_channel(settings: Mapping[str, Any]) -> int | None:
    """The run's `--channel`."""
    channel = settings.get("channel")
    return channel if type(channel) is int and channel > 0 else None


def logged_files(settings: Mapping[str, Any]) -> list[tuple[str, str]]:
    """The name and the digest of each file that was a channel of the recording; none if it was one file."""
    files = settings.get("source_files")
    stated = [each for each in files if isinstance(each, dict)] if isinstance(files, list) else []
    return [(_file_name(str(each.get("name"))), str(each.get("digest"))) for each in stated]


def recording_names(start: Start | None) -> list[str]:
    """The names of the files that a log was made of. A microphone or a pipe has none."""
    if not start or start.settings.get("source_kind") in ("device", "pipe"):
        return []
    names = [name for name, _ in logged_files(start.settings)] or [_file_name(start.source)]
    return [name for name in names if PureWindowsPath(name).suffix[1:].isalnum()]  # older logs have no `source_kind`


def left_out(start: Start | None) -> list[str]:
    """What the run left out of its file by itself, and why."""
    remarks = start.settings.get("left_out") if start else None
    return [one_line(str(remark)) for remark in remarks] if isinstance(remarks, list) else []


def without_folders(log: bytes) -> bytes:
    """A log that may be older, with only file names in its `start` line. Every other byte stays."""
    for line in (line.decode("utf-8-sig").strip() for line in log.splitlines()):
        with suppress(ValueError):  # a blank line or a comment
            record = json.loads(line)
            if record["type"] != "start":
                break
            settings = record["settings"]
            bare = record | {"source": source_name(record["source"], settings), "settings": _bare(settings)}
            return log if bare == record else log.replace(line.encode(), json.dumps(bare).encode(), 1)
    return log


def _bare(settings: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _file_name(value) if key in MODEL_FILES and isinstance(value, str | os.PathLike) else value
        for key, value in settings.items()
    }


def _file_name(path: str | os.PathLike[str]) -> str:
    return PureWindowsPath(path).name  # it parts at both slashes, and the log may come from any system
