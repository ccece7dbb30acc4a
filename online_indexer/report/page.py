"""The report's HTML: the meeting as data, and the scripts that draw, play and correct it."""

import gzip
from base64 import b64encode
from collections.abc import Iterator
from dataclasses import asdict
from hashlib import sha256
from html import escape
from string import Template

from online_indexer.events import Speaker
from online_indexer.output import edits, transcript
from online_indexer.output.dates import meeting_date, own_date, written_out
from online_indexer.output.minutes import caveats
from online_indexer.output.names import one_line
from online_indexer.output.origin import source_name, without_folders
from online_indexer.output.text import clock
from online_indexer.output.timeline import Timeline
from online_indexer.report import scripts
from online_indexer.report.soundtrack import Soundtrack

GAPS_SHOWN = 5  # more are folded away


def page(timeline: Timeline, title: str, log: bytes | None, soundtrack: Soundtrack | None = None) -> Iterator[str]:
    """Yield the page in parts. Given the `log` itself, it can correct it; otherwise it holds only what it shows."""
    script, title, log = scripts.script(), one_line(title), log and without_folders(log)
    yield Template((scripts.HERE / "page.html").read_text(encoding="utf-8")).substitute(
        title=escape(title),
        origin=_origin(timeline),
        notices=_notices(timeline, soundtrack),
        sound="" if soundtrack else "hidden",
        editable="" if log else "hidden",
        data=_data(timeline, title, log, soundtrack),
        style=scripts.style(),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )
    for name, content in {
        "log": log and gzip.compress(log, compresslevel=6, mtime=0),
        "soundtrack": soundtrack and soundtrack.mp3,
    }.items():
        if content:
            yield f'<script type="text/plain" id="{name}">{b64encode(content).decode()}</script>\n'


def _data(timeline: Timeline, title: str, log: bytes | None, soundtrack: Soundtrack | None) -> str:
    """What meeting.js starts from. To undo an edit, it needs the machine's answer."""
    base = timeline.unedited() if log else timeline
    words = transcript.machine_words(timeline) if log else transcript.spoken_words(timeline)
    names = [Speaker(speaker, "named", base.name_of(speaker)) for speaker in base.totals]
    data = {
        "title": title,
        "digest": log and sha256(log).hexdigest()[:32],  # the corrections of one log must not go to another
        "dates": _dates(timeline, bool(log)),
        "duration": timeline.duration,
        "sound": soundtrack.seconds if soundtrack else 0,
        "last": edits.last_moment(timeline),
        "whole": timeline.end is not None and not timeline.end.cut_short,
        "turns": [[t.id, t.start, t.end, t.speaker, t.confidence, t.channel] for t in base.turns],
        "words": [[*w[:4], w.turn and [w.turn.start, w.turn.end], w.channel, int(w.typed)] for w in words],
        "events": [
            asdict(event)
            for events in (names, timeline.gaps, timeline.unrecognised, timeline.edits if log else [])
            for event in events
        ],
    }
    return scripts.inert_json(data)


def _dates(timeline: Timeline, editable: bool) -> list[str]:
    """The date before any edit, and after each edit of it, as the page can undo those."""
    edited = [edit.text or "" for edit in timeline.edits if edit.action == "date"]
    return [written_out(each) for each in ([own_date(timeline), *edited] if editable else [meeting_date(timeline)])]


def _origin(timeline: Timeline) -> str:
    start, date = timeline.start, written_out(meeting_date(timeline))
    parts = (source_name(start.source, start.settings), f"{start.engine} engine") if start else ()
    others = [f"<bdi>{escape(one_line(part))}</bdi>" for part in parts if part]
    dated = f'<span id="date" {"" if date else "hidden"}><bdi>{escape(date)}</bdi>{" · " * bool(others)}</span>'
    return dated + " · ".join(others)


def _notices(timeline: Timeline, soundtrack: Soundtrack | None) -> str:
    notices = [escape(caveat) for caveat in caveats(timeline)]
    if soundtrack and soundtrack.mismatch:
        notices.append(
            f"The recording may not be the one that this log was made of: it {escape(soundtrack.mismatch)}. "
            "It was put into this report with --force."
        )
    if soundtrack and soundtrack.goes_on:
        notices.append(f"The recording goes on after {clock(timeline.duration)}. The rest is not in this report.")
    if soundtrack and soundtrack.seconds < timeline.duration - 1:
        notices.append(f"The recording ends at {clock(soundtrack.seconds)}, so what follows cannot be played.")
    elif soundtrack and soundtrack.fault and not (timeline.end and timeline.end.cut_short):
        notices.append("The recording could not be read whole, so some of it may be silent when it is played.")
    if gaps := timeline.gaps:
        items = "".join(f"<li>{clock(gap.start)} to {clock(gap.end)}: {escape(gap.reason)}</li>" for gap in gaps)
        notices.append(
            f"<details {'open' * (len(gaps) <= GAPS_SHOWN)}><summary>{sum(gap.end - gap.start for gap in gaps):,.1f} s "
            f"of audio was lost or paused. It is hatched on the timeline.</summary><ul>{items}</ul></details>"
        )
    return "".join(f'<div class="notice">{notice}</div>' for notice in notices)
