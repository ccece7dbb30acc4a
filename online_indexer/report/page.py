"""The report's HTML: the meeting as data, and the scripts that draw, play and correct it."""

import gzip
import json
from base64 import b64encode
from collections.abc import Iterator
from dataclasses import asdict
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template

from online_indexer.events import LOG_FORMAT
from online_indexer.output import edits, transcript, turns
from online_indexer.output.attribution import SENTENCE_END
from online_indexer.output.minutes import caveats, date_of
from online_indexer.output.names import UNKNOWN
from online_indexer.output.origin import source_name, without_folders
from online_indexer.output.text import clock
from online_indexer.output.timeline import Timeline
from online_indexer.report.soundtrack import Soundtrack

SCRIPTS = ("meeting", "edits", "drawing", "lanes", "tables", "transcript", "search", "player", "editor", "page")
GAPS_SHOWN = 5  # more are folded away


def page(timeline: Timeline, title: str, log: bytes | None, soundtrack: Soundtrack | None = None) -> Iterator[str]:
    """Yield the page in parts. Given the `log` itself, it can correct it; otherwise it holds only what it shows."""
    script = "\n".join(_asset(f"{name}.js") for name in SCRIPTS)
    yield Template(_asset("page.html")).substitute(
        title=escape(title),
        origin=_origin(timeline),
        notices=_notices(timeline, soundtrack),
        sound="" if soundtrack else "hidden",
        words="" if timeline.words else "hidden",
        editable="" if log else "hidden",
        data=_data(timeline, title, bool(log), soundtrack),
        style=_asset("page.css"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )
    for name, content in {
        "log": log and gzip.compress(without_folders(log), mtime=0),
        "soundtrack": soundtrack and soundtrack.mp3,
    }.items():
        if content:
            yield f'<script type="text/plain" id="{name}">{b64encode(content).decode()}</script>\n'


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _data(timeline: Timeline, title: str, editable: bool, soundtrack: Soundtrack | None) -> str:
    """What meeting.js starts from. To undo an edit, it needs the machine's answer."""
    base = timeline.unedited() if editable else timeline
    words = transcript.machine_words(timeline) if editable else transcript.spoken_words(timeline)
    data = {
        "title": title,
        "duration": timeline.duration,
        "sound": soundtrack.seconds if soundtrack else 0,
        "last": edits.last_moment(timeline),
        "whole": timeline.end is not None and not timeline.end.cut_short,
        "gaps": [asdict(gap) for gap in timeline.gaps],
        "names": [[speaker, base.name_of(speaker)] for speaker in base.totals],
        "turns": [[turn.id, turn.start, turn.end, turn.speaker, turn.confidence] for turn in base.turns],
        "words": [[*word[:4], word.turn and [word.turn.start, word.turn.end]] for word in words],
        "edits": [asdict(edit) for edit in timeline.edits if editable],
        "rules": {
            "format": LOG_FORMAT,
            "sentenceEnd": SENTENCE_END.pattern,
            "unknown": UNKNOWN,
            "abutting": turns.ABUTTING,
            "paragraphPause": transcript.PARAGRAPH_PAUSE_SECONDS,
            "paragraphLength": transcript.PARAGRAPH_SECONDS,
            "maxName": edits.MAX_NAME,
            "maxText": edits.MAX_TEXT,
        },
    }
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")


def _origin(timeline: Timeline) -> str:
    if not (start := timeline.start):
        return ""
    parts = (date_of(timeline), source_name(start.source, start.settings), f"{start.engine} engine")
    return " · ".join(f"<bdi>{escape(part)}</bdi>" for part in parts if part)


def _notices(timeline: Timeline, soundtrack: Soundtrack | None) -> str:
    notices = [escape(caveat) for caveat in caveats(timeline)]
    if soundtrack and soundtrack.goes_on:
        notices.append(f"The recording goes on after {clock(timeline.duration)}. The rest is not in this report.")
    if soundtrack and soundtrack.seconds < timeline.duration - 1:
        notices.append(f"The recording ends at {clock(soundtrack.seconds)}, so what follows cannot be played.")
    if gaps := timeline.gaps:
        items = "".join(f"<li>{clock(gap.start)} to {clock(gap.end)}: {escape(gap.reason)}</li>" for gap in gaps)
        notices.append(
            f"<details {'open' * (len(gaps) <= GAPS_SHOWN)}><summary>{sum(gap.end - gap.start for gap in gaps):,.1f} s "
            f"of audio was lost or paused. It is hatched on the timeline.</summary><ul>{items}</ul></details>"
        )
    return "".join(f'<div class="notice">{notice}</div>' for notice in notices)
