"""The date of a meeting: the one that the user set, or else the recording's own. It is never the day of processing."""

import re
from datetime import date, datetime

from online_indexer.output.names import one_line
from online_indexer.output.timeline import Timeline
from online_indexer.runtime.errors import IndexerError

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def checked_date(text: str) -> str:
    """A date as the user typed it, in the log's form. An empty one says that the date is unknown."""
    try:
        if _ISO_DATE.fullmatch(text := text.strip()):
            return date.fromisoformat(text).isoformat()
        if _ISO_DATE.match(text):
            return datetime.fromisoformat(text).isoformat(timespec="seconds")
    except ValueError:
        pass
    if text:
        raise IndexerError(f'"{text}" is no date: give one such as 2026-03-02, or "2026-03-02 09:30"')
    return ""


def own_date(timeline: Timeline) -> str:
    """In ISO 8601, before any edit; empty if the log does not say. Only a live run's start is its meeting's."""
    if not (start := timeline.start):
        return ""
    if start.settings.get("source_kind") in ("file", "pipe"):
        return str(start.settings.get("recorded_at") or "")
    return start.started_at


def meeting_date(timeline: Timeline) -> str:
    """The same, with the user's edits."""
    return next((edit.text or "" for edit in reversed(timeline.edits) if edit.action == "date"), own_date(timeline))


def written_out(stated: str) -> str:
    """A date in ISO 8601 as people write it."""
    try:
        moment = datetime.fromisoformat(stated)
    except ValueError:
        return one_line(stated)
    day = f"{moment.day} {moment:%B %Y}"
    return day if _ISO_DATE.fullmatch(stated) else f"{day}, {moment:%H:%M %Z}".strip()
