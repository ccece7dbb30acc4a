"""Corrections as users ask for them, checked against a timeline. `log.append_to_log` makes one last.

Wherever a speaker is asked for, a label or a name will do. web/edits.js does the same in the pages.
"""

import dataclasses
from collections.abc import Sequence

from online_indexer.events import Edit
from online_indexer.output.dates import checked_date
from online_indexer.output.names import UNKNOWN, matching_speakers, next_label, one_line, resolve_speaker
from online_indexer.output.phrases import replacements
from online_indexer.output.text import clock
from online_indexer.output.timeline import Timeline
from online_indexer.output.transcript import paragraphs, spoken_words
from online_indexer.output.turns import joined
from online_indexer.output.unrecognised import omissions
from online_indexer.output.wording import SpokenWord, Wording, assigned, is_retyped_by, is_run_of_words, within
from online_indexer.runtime.errors import IndexerError

MAX_NAME = 200  # characters
MAX_TEXT = 5_000  # characters; escaped, they still fit a line of the log


def name(timeline: Timeline, who: str, name: str) -> Edit:
    """Name a speaker. If someone else has that name already, the two are merged."""
    speaker, name = resolve_speaker(timeline, who), _valid_name(name)
    if others := [other for other in matching_speakers(timeline, name) if other != speaker]:
        return Edit("merge", speaker, others[0])
    return Edit("name", speaker, name=name)


def merge(timeline: Timeline, who: str, into: str) -> Edit:
    """`who` becomes `into`, who keeps their name or, having none, takes the other's."""
    speaker, into = resolve_speaker(timeline, who), resolve_speaker(timeline, into)
    if speaker == into:
        raise IndexerError(f"{speaker} cannot be merged with itself: give two speakers")
    return Edit("merge", speaker, into)


def assign(timeline: Timeline, start: float, end: float, into: str, only: str | None = None, new: bool = False) -> Edit:
    """Give a stretch's speech, or `only` one speaker's, to `into`. With `new`, that is a newcomer's name."""
    start, end = _valid_stretch(timeline, start, end)
    speaker = None if only is None else resolve_speaker(timeline, only)
    if speaker and all(turn.speaker != speaker for turn in timeline.between(start, end)):
        raise IndexerError(f"{only} does not speak from {start:g} to {end:g} s: check the times")
    if not new or matching_speakers(timeline, into):
        edit = Edit("assign", speaker, resolve_speaker(timeline, into), start=start, end=end)
    else:
        used = [*timeline.unedited().totals, *(edit.into or "" for edit in timeline.edits)]
        edit = Edit("assign", speaker, next_label(used), _valid_name(into), start, end)
    return _without_slivers(timeline, edit)


def text(timeline: Timeline, start: float, end: float, text: str, only: str | None = None) -> Edit:
    """Replace the words whose middles lie in a stretch, or `only` one speaker's. An empty text removes them.

    If there are no such words, the text is typed into the speech that is there.
    """
    start, end = _valid_stretch(timeline, start, end)
    speaker = None if only is None else resolve_speaker(timeline, only)
    edit = Edit("text", speaker, start=start, end=end, text=_valid_text(text))
    if any(is_retyped_by(word, edit) for word in spoken_words(timeline)):
        return edit
    speech = [
        (max(turn.start, start), min(turn.end, end), turn.speaker)
        for turn in joined(timeline.between(start, end))
        if speaker in (None, turn.speaker)
    ]
    if not speech and not speaker and any(each.start < end and each.end > start for each in timeline.unrecognised):
        speech = [(start, end, UNKNOWN)]
    if not (speech and edit.text):
        raise IndexerError(f"there are no words from {start:g} to {end:g} s: a .json export shows each word's times")
    *_, speaker = max(speech, key=lambda part: part[1] - part[0])
    starts, ends = zip(*(part[:2] for part in speech if part[2] == speaker), strict=True)
    return dataclasses.replace(edit, speaker=speaker, start=min(starts), end=max(ends))


def replace(timeline: Timeline, old: str, new: str, match_case: bool = False) -> tuple[list[Edit], int]:
    """Replace a word or a phrase everywhere. Gives the edits, which one undo takes back, and the number of matches."""
    if not (old := one_line(old)):
        raise IndexerError("give the word or the phrase to replace")
    words, new = spoken_words(timeline), _valid_text(new)
    shown = paragraphs(words, omissions(timeline, words))
    found = [each for paragraph in shown for each in replacements(paragraph, old, new, match_case)]
    if not found:
        raise IndexerError(f'"{old}" is not in the transcript: only whole words match, and with the same accents')
    wording = Wording(words)
    made = [_retyping(wording, each.words, each.text) for each in found]
    return [made[0], *(dataclasses.replace(edit, continues=True) for edit in made[1:])], sum(e.times for e in found)


def date(when: str) -> Edit:
    """Set the meeting's date, such as 2026-03-02 or 2026-03-02 09:30. With an empty one, none is given."""
    return Edit("date", text=checked_date(when))


def undo(timeline: Timeline) -> Edit:
    if not timeline.edits:
        raise IndexerError("there is no edit to undo")
    return Edit("undo")


def last_moment(timeline: Timeline) -> float:
    return max(timeline.duration, timeline.words[-1].end if timeline.words else 0)


def _without_slivers(timeline: Timeline, edit: Edit) -> Edit:
    """A run of words takes along the rest of its turn on each side where that moves no other word."""
    turns = [turn for turn in joined(timeline.turns) if turn.start < edit.end and turn.end > edit.start]
    turns = [turn for turn in turns if edit.speaker in (None, turn.speaker)]
    start, end = min([edit.start, *(turn.start for turn in turns)]), max([edit.end, *(turn.end for turn in turns)])
    words = Wording(spoken_words(timeline)).near(start, end)

    def speakers_after(edit: Edit) -> list[str | None]:
        return [word.speaker for word in assigned(words, edit)]

    if is_run_of_words(words, edit):
        for first, last in ((start, end), (start, edit.end), (edit.start, end)):
            if speakers_after(wider := dataclasses.replace(edit, start=first, end=last)) == speakers_after(edit):
                return wider
    return edit


def _retyping(wording: Wording, old: Sequence[SpokenWord], text: str) -> Edit:
    """The edit that changes just these words of one speaker, although others may lie in their stretch."""
    start, end = min(word.start for word in old), max(word.end for word in old)
    there = [word for word in wording.near(start, end) if within(word, start, end)]
    own = [word for word in there if word.speaker == old[0].speaker]
    before = own[: [word is old[0] for word in own].index(True)]  # words of no length can be equal
    after = own[len(before) + len(old) :]
    whole = "".join([*(word.text for word in before), text, *(word.text for word in after)])
    speaker = None if len(own) == len(there) else old[0].speaker or UNKNOWN
    return Edit("text", speaker, start=start, end=end, text=_valid_text(whole))


def _valid_text(text: str) -> str:
    if len(text := one_line(text)) > MAX_TEXT:
        raise IndexerError(f"a correction holds at most {MAX_TEXT:,} characters: make it in parts")
    return text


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
