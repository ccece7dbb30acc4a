"""Corrections as users ask for them, checked against a timeline. `log.append_to_log` makes one last.

Wherever a speaker is asked for, a label or a name will do. report/edits.js does the same in the page.
"""

from online_indexer.events import Edit
from online_indexer.output.names import matching_speakers, next_label, one_line, resolve_speaker
from online_indexer.output.text import clock
from online_indexer.output.timeline import Timeline
from online_indexer.output.transcript import spoken_words, within
from online_indexer.runtime.errors import IndexerError

MAX_NAME = 200  # characters
MAX_TEXT = 5_000  # characters; escaped, they still fit a line of the log

_NEEDS = {"name": ("speaker", "name"), "merge": ("speaker", "into"), "assign": ("into",), "text": ("text",), "undo": ()}


def name(timeline: Timeline, who: str, name: str) -> Edit:
    """Name a speaker. If someone else has that name already, the two are merged."""
    speaker, name = resolve_speaker(timeline, who), _valid_name(name)
    if others := [other for other in matching_speakers(timeline, name) if other != speaker]:
        return Edit("merge", speaker, others[0])
    return Edit("name", speaker, name=name)


def merge(timeline: Timeline, who: str, into: str) -> Edit:
    """`who` becomes `into`, who keeps their name or, having none, takes the other's."""
    edit = Edit("merge", resolve_speaker(timeline, who), resolve_speaker(timeline, into))
    check(timeline, edit)
    return edit


def assign(timeline: Timeline, start: float, end: float, into: str, only: str | None = None, new: bool = False) -> Edit:
    """Give a stretch's speech, or `only` one speaker's, to `into`. With `new`, that is a newcomer's name."""
    start, end = _valid_stretch(timeline, start, end)
    speaker = None if only is None else resolve_speaker(timeline, only)
    if speaker and all(turn.speaker != speaker for turn in timeline.between(start, end)):
        raise IndexerError(f"{only} does not speak from {start:g} to {end:g} s: check the times")
    if not new or matching_speakers(timeline, into):
        return Edit("assign", speaker, resolve_speaker(timeline, into), start=start, end=end)
    used = [*timeline.unedited().totals, *(edit.into or "" for edit in timeline.edits)]
    return Edit("assign", speaker, next_label(used), _valid_name(into), start, end)


def text(timeline: Timeline, start: float, end: float, text: str) -> Edit:
    """Replace the words whose middles lie in a stretch. An empty text removes them."""
    start, end = _valid_stretch(timeline, start, end)
    if not any(within(word, start, end) for word in spoken_words(timeline)):
        raise IndexerError(f"there are no words from {start:g} to {end:g} s: a .json export shows each word's times")
    if len(text := one_line(text)) > MAX_TEXT:
        raise IndexerError(f"a correction holds at most {MAX_TEXT:,} characters: make it in parts")
    return Edit("text", start=start, end=end, text=text)


def undo(timeline: Timeline) -> Edit:
    check(timeline, edit := Edit("undo"))
    return edit


def check(timeline: Timeline, edit: Edit) -> None:
    """Raise `IndexerError` unless the edit, as a log holds it, can be applied."""
    for field in _NEEDS[edit.action]:
        if getattr(edit, field) is None:
            raise IndexerError(f'"{field}" is missing; mend or remove the line')
    if edit.action == "undo" and not timeline.edits:
        raise IndexerError("there is no edit to undo")
    if edit.action in ("assign", "text") and edit.end <= edit.start:
        raise IndexerError('"end" must be after "start"; mend or remove the line')
    if edit.action == "merge" and edit.speaker == edit.into:
        raise IndexerError(f"{edit.speaker} cannot be merged with itself: give two speakers")
    for label in (edit.speaker, None if edit.action == "assign" and edit.name else edit.into):
        if label is not None and label not in timeline.totals:
            raise IndexerError(f"the log has no speaker {label}: it has {', '.join(timeline.totals) or 'none'}")


def last_moment(timeline: Timeline) -> float:
    return max(timeline.duration, timeline.words[-1].end if timeline.words else 0)


def _valid_name(name: str) -> str:
    if not 0 < len(name := one_line(name)) <= MAX_NAME:
        raise IndexerError(f"a name must have from 1 to {MAX_NAME} characters")
    return name


def _valid_stretch(timeline: Timeline, start: float, end: float) -> tuple[float, float]:
    """To the millisecond, and no later than the log's last moment."""
    last = last_moment(timeline)
    if start >= last:
        raise IndexerError(f"the log ends at {clock(last)}: give an earlier start")
    if not 0 <= round(start, 3) < round(min(end, last), 3):
        raise IndexerError("the start must be 0 or more, and the end later than it")
    return round(float(start), 3), round(float(min(end, last)), 3)
