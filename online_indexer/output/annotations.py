"""Praat's TextGrid and ELAN's EAF: for each speaker, a tier of turns and a tier of words."""

import mimetypes
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from praatio.utilities.textgrid_io import getTextgridAsStr
from pympi import Elan

from online_indexer.output.dates import meeting_date
from online_indexer.output.names import called, distinct_names, one_line
from online_indexer.output.origin import recording_names
from online_indexer.output.subtitles import whole_words
from online_indexer.output.timeline import Timeline
from online_indexer.output.transcript import text_of
from online_indexer.output.utterances import Utterance, utterances

NO_WORDS = "[speech]"  # the text of a turn without words, because Praat takes an empty interval for silence


class Interval(NamedTuple):
    start: int  # milliseconds
    end: int
    text: str


class Tier(NamedTuple):
    name: str
    participant: str
    intervals: list[Interval]  # in order; none is empty, and no two overlap


def textgrid(timeline: Timeline) -> str:
    tiers = _tiers(timeline)
    span = {"xmin": 0, "xmax": max([_milliseconds(timeline.duration), 1, *_ends(tiers)]) / 1000}
    contents = [
        {
            "class": "IntervalTier",
            "name": tier.name,
            "entries": [(start / 1000, end / 1000, text) for start, end, text in tier.intervals],
            **span,
        }
        for tier in tiers
    ]
    return getTextgridAsStr({"tiers": contents, **span}, "long_textgrid", includeBlankSpaces=True)


def eaf(timeline: Timeline) -> str:
    """It links the recording by its file name, so ELAN finds it if the two are in one folder."""
    document = Elan.Eaf(author="online-indexer")
    document.adocument["DATE"] = _date(timeline)
    document.remove_tier("default")
    for name in map(one_line, recording_names(timeline.start)):
        document.add_linked_file(f"file:./{name}", f"./{name}", _media_type(name))
    for tier in _tiers(timeline):
        document.add_tier(tier.name, part=tier.participant)
        for interval in tier.intervals:
            document.add_annotation(tier.name, *interval)
    document.properties = [("lastUsedAnnotationId", document.maxaid)]
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{Elan.to_string(document)}'


def _media_type(file_name: str) -> str:
    """Systems have several names for the type of a WAV file, and ELAN has one."""
    suffix = Path(file_name).suffix.lower()
    return "audio/x-wav" if suffix == ".wav" else mimetypes.guess_type(f"file{suffix}")[0] or "audio/*"


def _tiers(timeline: Timeline) -> list[Tier]:
    """There is always one, as Praat cannot open a TextGrid without any."""
    names = distinct_names(timeline)
    by_speaker: dict[str | None, list[Utterance]] = defaultdict(list, {speaker: [] for speaker in timeline.totals})
    for utterance in utterances(timeline):
        by_speaker[utterance.speaker].append(utterance)
    tiers, taken = [], set(names.values())

    def unused(name: str) -> str:
        while name in taken:
            name += "+"
        taken.add(name)
        return name

    for speaker, own in by_speaker.items():
        name = names[speaker] if speaker in names else unused(called(speaker, names))
        tiers.append(Tier(name, name, _intervals((u.start, u.end, text_of(u.words) or NO_WORDS) for u in own)))
        if words := [(word.start, word.end, word.text.strip()) for each in own for word in whole_words(each.words)]:
            tiers.append(Tier(unused(f"{name} - words"), name, _intervals(words)))
    return tiers or [Tier("speech", "", [])]


def _intervals(spans: Iterable[tuple[float, float, str]]) -> list[Interval]:
    """Both programs refuse overlap within a tier. A span ends where the next begins, and keeps a millisecond."""
    intervals: list[Interval] = []
    for start, end, text in spans:
        first = _milliseconds(start)
        if intervals:
            first = max(first, intervals[-1].start + 1)
            intervals[-1] = intervals[-1]._replace(end=min(intervals[-1].end, first))
        intervals.append(Interval(first, max(_milliseconds(end), first + 1), text))
    return intervals


def _ends(tiers: list[Tier]) -> list[int]:
    return [tier.intervals[-1].end for tier in tiers if tier.intervals]


def _milliseconds(seconds: float) -> int:
    return round(seconds * 1000)


def _date(timeline: Timeline) -> str:
    """The format requires one. One from the log keeps two exports of one log the same."""
    with suppress(ValueError):
        stated = meeting_date(timeline) or (timeline.start.started_at if timeline.start else "")
        return datetime.fromisoformat(stated).isoformat(timespec="seconds")
    return datetime.fromtimestamp(0, UTC).isoformat()
