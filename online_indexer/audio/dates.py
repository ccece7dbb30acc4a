"""When a recording was made, by its own account. The times of a file say only when it was last copied."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime

_TAGS = ("com.apple.quicktime.creationdate", "date_recorded", "date", "creation_time")  # the most telling first
_UNSET_CLOCK_YEAR = 1970  # a writer without a clock states this year, or 1904
_BROADCAST_DATE = re.compile(rb"bext.{324}(\d{4}).(\d\d).(\d\d)(\d\d).(\d\d).(\d\d)", re.DOTALL)


def date_in_tags(tags: Mapping[str, str]) -> str | None:
    """In ISO 8601, with the time of day if that is stated. A year alone is no date."""
    stated = {name.lower(): value.strip() for name, value in tags.items()}
    return next(filter(None, (_checked(stated.get(name, "")) for name in _TAGS)), None)


def broadcast_date(header: bytes) -> str | None:
    """From the first bytes of a Broadcast WAV, as field recorders write it."""
    found = _BROADCAST_DATE.search(header) if header[8:12] == b"WAVE" else None
    return _checked((b"%b-%b-%bT%b:%b:%b" % found.groups()).decode()) if found else None


def _checked(text: str) -> str | None:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    if moment.year <= _UNSET_CLOCK_YEAR:
        return None
    with suppress(ValueError):
        return date.fromisoformat(text).isoformat()
    return moment.isoformat(timespec="seconds")
