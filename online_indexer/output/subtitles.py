"""SubRip and WebVTT: what is said or, for a log without words, who is speaking."""

import html
import math
import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from rich.cells import cell_len, chop_cells

from online_indexer.output.attribution import ends_clause
from online_indexer.output.names import called, distinct_names
from online_indexer.output.spelling import breaks_without_space, word_slices
from online_indexer.output.timeline import Timeline
from online_indexer.output.transcript import SpokenWord, paragraphs, sentences, spoken_words, text_of

LINE_CELLS = 42  # a wide character, as in Chinese, takes two
CUE_SECONDS = 7.0
LEAST_SECONDS = 1.0  # a cue stays this long, if the next leaves room
NAME_CELLS = 24  # of a name that shares a line with words

# SubRip has no escapes, and players obey tags such as <i> and {\an8}: these look-alikes stay text.
_INERT = str.maketrans("<>{}\\", "‹›｛｝⧵")
_ACTIVE = {inert: active for active, inert in _INERT.items()}
_QUOTATION = re.compile(r"(‹\S[^‹›]*›)")


class _Cue(NamedTuple):
    start: float
    end: float
    name: str
    lines: list[str]


def vtt(timeline: Timeline) -> str:
    """WebVTT, with each cue's speaker in a voice tag."""
    return "WEBVTT\n" + "".join(
        f"\n{_timestamp(cue.start)} --> {_timestamp(cue.end)}\n"
        f"<v {html.escape(cue.name, quote=False)}>{html.escape(_text(cue), quote=False)}</v>\n"
        for cue in _cues(timeline, announce=False)
    )


def srt(timeline: Timeline) -> str:
    """SubRip. It has no voice tags, so the name begins the text when the speaker changes, and while two talk."""
    return "".join(
        f"{number}\n{_timestamp(cue.start, ',')} --> {_timestamp(cue.end, ',')}\n{_text(cue).translate(_INERT)}\n\n"
        for number, cue in enumerate(_cues(timeline, announce=True), start=1)
    )


def from_inert(text: str) -> str:
    """SubRip's text with the characters that `srt` replaced. A pair that may be quotation marks stays."""
    parts = _QUOTATION.split(text)
    return "".join(part if place % 2 else part.translate(_ACTIVE) for place, part in enumerate(parts))


def as_in_srt(name: str) -> str:
    """A speaker's name as it is read back from what `srt` wrote."""
    return from_inert(_shortened(name).translate(_INERT))


def _cues(timeline: Timeline, announce: bool) -> list[_Cue]:
    names = distinct_names(timeline)
    if not (words := spoken_words(timeline)):
        return [_Cue(turn.start, turn.end, names[turn.speaker], [names[turn.speaker]]) for turn in timeline.turns]
    spoken = [sentence for paragraph in paragraphs(words) for sentence in sentences(paragraph)]
    spoken.sort(key=lambda sentence: sentence[0].start)
    cues: list[_Cue] = []
    reached = 0.0
    for sentence, following in zip_longest(spoken, spoken[1:]):
        name = called(sentence[0].speaker, names)
        overlapped = sentence[0].start < reached or (following and following[0].start < sentence[-1].end)
        lead = f"{_shortened(name)}: " if announce and (overlapped or not cues or cues[-1].name != name) else ""
        pieces = [piece for word in whole_words(sentence) for piece in _pieces(word)]
        cues += _split(pieces, name, lead, later_lead=lead if overlapped else "")
        reached = max(reached, sentence[-1].end)
    cues.sort(key=lambda cue: cue.start)
    limits = [*(cue.start for cue in cues[1:]), math.inf]
    return [
        cue._replace(end=max(min(cue.start + LEAST_SECONDS, limit), cue.end, cue.start + 0.001))
        for cue, limit in zip(cues, limits, strict=True)
    ]


def whole_words(sentence: Sequence[SpokenWord]) -> list[SpokenWord]:
    """The sentence with the pieces of each word joined, as a log of an earlier version has them apart."""
    words = (sentence[place] for place in word_slices(piece.text for piece in sentence))
    return [word[0]._replace(end=word[-1].end, text="".join(piece.text for piece in word)) for word in words]


def _pieces(word: SpokenWord) -> Iterator[SpokenWord]:
    """The word, in parts that share its time if it is longer than a line."""
    parts = chop_cells(word.text, LINE_CELLS) if cell_len(word.text.strip()) > LINE_CELLS else [word.text]
    step = (word.end - word.start) / len(parts)
    for place, part in enumerate(parts):
        yield word._replace(start=word.start + place * step, end=word.start + (place + 1) * step, text=part)


def _split(words: list[SpokenWord], name: str, lead: str, later_lead: str) -> Iterator[_Cue]:
    """A sentence as cues that end with a clause or else are of about equal length. A lead begins the text of each."""
    while words:
        most = 1
        while most < len(words) and words[most].end - words[0].start <= CUE_SECONDS and _lines(words[: most + 1], lead):
            most += 1
        count = math.ceil(len(words) / math.ceil(len(words) / most))
        if most < len(words):
            cuts = range(most // 2 + 1, most + 1)
            count = max(
                (cut for cut in cuts if ends_clause(words[cut - 1].text) or _ends_phrase(words, cut)), default=count
            )
        end = min(words[count - 1].end, words[0].start + CUE_SECONDS)
        lines = _lines(words[:count], lead)
        lines[-1] += " " * _ends_phrase(words, count)
        yield _Cue(words[0].start, end, name, lines)
        words, lead = words[count:], later_lead


def _lines(words: Sequence[SpokenWord], lead: str) -> list[str]:
    """One line, or two that part between phrases or else most evenly; none if the words do not fit."""
    if cell_len(whole := lead + text_of(words)) <= LINE_CELLS:
        return [whole]
    pairs = {cut: ((lead + text_of(words[:cut])).strip(), text_of(words[cut:])) for cut in range(len(words))}
    widths = {cut: width for cut, pair in pairs.items() if (width := max(map(cell_len, pair))) <= LINE_CELLS}
    if not widths:
        return []
    cut = min(widths, key=lambda cut: (not _ends_phrase(words, cut), widths[cut]))
    return [pairs[cut][0] + " " * _ends_phrase(words, cut), pairs[cut][1]]


def _ends_phrase(words: Sequence[SpokenWord], cut: int) -> bool:
    """Whether there is a space at the cut, in a script that has none between words. It stays at the line's end."""
    if not 0 < cut < len(words):
        return False
    return words[cut].text.startswith(" ") and breaks_without_space(words[cut - 1].text, words[cut].text)


def _shortened(name: str) -> str:
    """Cut in the middle, as namesakes differ at the end."""
    if cell_len(name) <= NAME_CELLS:
        return name
    return f"{chop_cells(name, NAME_CELLS - 9)[0]}…{chop_cells(name[::-1], 8)[0][::-1]}"


def _text(cue: _Cue) -> str:
    return "\n".join(cue.lines)


def _timestamp(seconds: float, point: str = ".") -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds // 1000:02}{point}{milliseconds % 1000:03}"
