"""Minutes, in Markdown and for Word: the date, who took part, and what each said when."""

import io
import math
import re
from datetime import UTC, datetime
from typing import NamedTuple

from online_indexer.events import Turn
from online_indexer.output.dates import meeting_date, written_out
from online_indexer.output.names import called, distinct_names, one_line
from online_indexer.output.origin import left_out, logged_channel
from online_indexer.output.text import clock
from online_indexer.output.timeline import Timeline
from online_indexer.output.transcript import paragraphs, spoken_words, text_of
from online_indexer.output.turns import joined
from online_indexer.output.unrecognised import NOT_RECOGNISED, Omission, omissions
from online_indexer.runtime.extras import import_extra

_COLUMNS = ("Participant", "Share", "Talk time", "Turns")
_MARKUP = re.compile(r"[\\`*_\[\]|~#$]")


class _Paragraph(NamedTuple):
    name: str
    time: str
    text: str  # empty in a log without words
    missing: bool = False  # whether the text only says that the speech was not recognised


def markdown(timeline: Timeline, title: str) -> str:
    rows = [_COLUMNS, ("---", "---:", "---:", "---:"), *(map(_escaped, row) for row in _participants(timeline))]
    preamble, heading, body = _contents(timeline)
    blocks = [
        f"# {_escaped(one_line(title))}",
        *map(_escaped, preamble),
        "## Participants",
        "\n".join(f"| {' | '.join(row)} |" for row in rows),
        f"## {heading}",
        *(
            f"**{_escaped(name)}** ({time})  \n{f'*{text}*' if missing else _escaped(text)}".rstrip()
            for name, time, text, missing in body
        ),
    ]
    return "\n\n".join(blocks) + "\n"


def docx(timeline: Timeline, title: str) -> bytes:
    document = import_extra("docx", "words", "a .docx file").Document()
    properties = document.core_properties
    properties.title, properties.author, properties.comments = one_line(title), "", ""
    properties.created = properties.modified = datetime.now(UTC)
    document.add_heading(one_line(title), 0)
    preamble, heading, body = _contents(timeline)
    for line in preamble:
        document.add_paragraph(line)
    document.add_heading("Participants")
    table = document.add_table(0, len(_COLUMNS), "Light List Accent 1")
    for row in [_COLUMNS, *_participants(timeline)]:
        for cell, text in zip(table.add_row().cells, row, strict=True):
            cell.text = text
    document.add_heading(heading)
    for name, time, text, missing in body:
        paragraph = document.add_paragraph()
        paragraph.add_run(name).bold = True
        paragraph.add_run(f" ({time})")
        if text:
            paragraph.add_run(f"\n{text}").italic = missing or None
    document.save(content := io.BytesIO())
    return content.getvalue()


def caveats(timeline: Timeline) -> list[str]:
    """What a reader must know so as not to take the log for the whole meeting."""
    lost = sum(gap.end - gap.start for gap in timeline.gaps)
    notes = []
    if not timeline.totals:
        if timeline.end is None:
            notes.append("The log stops before its first turn, so it cannot tell whether anyone spoke.")
        elif timeline.duration - lost < 1:
            notes.append("No audio was heard, so the log cannot tell whether anyone spoke.")
        else:
            notes.append(f"No speech was found in the {clock(timeline.duration - lost)} that was heard.")
    if timeline.end is None:
        notes.append(f"The log stops at {clock(timeline.duration)} without a clean end. The talk may have gone on.")
    elif timeline.end.cut_short and timeline.start and timeline.start.settings.get("latency", 0) is None:  # by diarize
        notes.append(f"Not all of the recording could be read: {one_line(timeline.end.cut_short)}.")
    elif timeline.end.cut_short:
        notes.append(f"The run was cut short at {clock(timeline.duration)}: {one_line(timeline.end.cut_short)}.")
    if channel := timeline.start and logged_channel(timeline.start.settings):
        notes.append(f"Only channel {channel} was heard.")
    return notes + [f"{remark[:1].upper()}{remark[1:]}." for remark in left_out(timeline.start)]


def _preamble(timeline: Timeline) -> list[str]:
    gaps = (f"Not heard from {clock(gap.start)} to {clock(gap.end)}: {one_line(gap.reason)}." for gap in timeline.gaps)
    date = written_out(meeting_date(timeline))
    return [*([f"Date: {date}"] if date else []), f"Length: {clock(timeline.duration)}", *caveats(timeline), *gaps]


def _participants(timeline: Timeline) -> list[tuple[str, ...]]:
    names, totals = distinct_names(timeline), timeline.totals
    talk = sum(each.seconds for each in totals.values()) or 1
    return [
        (names[speaker], f"{seconds / talk:.0%}", clock(round(seconds)), str(turns))
        for speaker, (seconds, turns) in sorted(totals.items(), key=lambda item: -item[1].seconds)
    ]


def _contents(timeline: Timeline) -> tuple[list[str], str, list[_Paragraph]]:
    """The preamble, and the heading and the paragraphs of the body."""
    names, words, preamble = distinct_names(timeline), spoken_words(timeline), _preamble(timeline)
    missing = omissions(timeline, words)
    if not (words or missing):
        return preamble, "Turns", [_Paragraph(names[t.speaker], _from_to(t), "") for t in joined(timeline.turns)]
    if missing:
        seconds = math.ceil(sum(each.end - each.start for each in missing))
        preamble.append(f"Speech that was not recognised: {clock(seconds)}. The transcript marks it.")
    timed = [
        (said[0].start, _Paragraph(called(said[0].speaker, names), clock(said[0].start), text_of(said)))
        for said in paragraphs(words, missing)
    ]
    timed += [(e.start, _Paragraph(called(e.speaker, names), _from_to(e), NOT_RECOGNISED, True)) for e in missing]
    return preamble, "Transcript", [paragraph for _, paragraph in sorted(timed, key=lambda pair: pair[0])]


def _from_to(stretch: Turn | Omission) -> str:
    return f"{clock(stretch.start)} to {clock(stretch.end)}"


def _escaped(text: str) -> str:
    """Text that Markdown shows as it is, also at the start of a line."""
    text = _MARKUP.sub(r"\\\g<0>", text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"^(\d+(?=[.)](?: |$))|(?=[-+=:]))", r"\1\\", text)
