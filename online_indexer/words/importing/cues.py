"""Reading the cues of SubRip and WebVTT files.

It takes the times that programs really write, such as `0:0:4.5`, and names the line of a cue that it cannot read. A
parser that follows WebVTT's specification must skip both kinds in silence.
"""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

TIME = r"(?:\d{1,5}:)?[0-5]?\d:[0-5]?\d(?:[.,]\d{1,9})?"

_TIMING = re.compile(rf"\s*({TIME})\s*-->\s*({TIME})(?:\s.*)?")
_BROKEN_TIMING = re.compile(r"\s*[-\d]\S*:\S+\s*(?:[-–—]+ ?>|→)|.*-->\s*\d+:\d")
_NOT_A_CUE = re.compile(r"(?:NOTE|STYLE|REGION)(?:\s|$)")

_Line = tuple[int, str]  # with its number


class Cue(NamedTuple):
    start: float
    end: float
    lines: list[str]  # with their markup


def is_webvtt(text: str) -> bool:
    return text.lstrip().startswith("WEBVTT")


def read_cues(text: str) -> list[Cue]:
    """In the file's order. Text that belongs to no cue raises `ValueError`, with its line."""
    cues: list[Cue] = []
    webvtt = is_webvtt(text)
    for place, block in enumerate(_blocks(text, webvtt)):
        timed = [row for row, (_, line) in enumerate(block) if _TIMING.fullmatch(line) or _BROKEN_TIMING.match(line)]
        if webvtt and _NOT_A_CUE.match(block[0][1]) and not (timed and _TIMING.fullmatch(block[timed[0]][1])):
            continue
        stray = block[: max(timed[0] - 1, 0)] if timed else block  # the line before the times is the cue's name
        if stray and not (webvtt and place == 0):  # a header may have further lines
            number, line = stray[0]
            if webvtt or not cues or line.strip().isdigit():
                raise ValueError(f'line {number}: the cue at "{line.strip():.40}" has no times that can be read')
            cues[-1].lines.extend(line for _, line in stray)  # SubRip with an empty line within a cue
        for row, following in zip(timed, [*timed[1:], len(block)], strict=False):
            lines = [line for _, line in block[row + 1 : following]]
            if following < len(block) and lines and lines[-1].strip() == str(len(cues) + 2):
                lines.pop()  # the next cue's number, with no empty line before it
            cues.append(Cue(*_times(block[row]), lines))
    return cues


def seconds_of(time: str) -> float:
    parts = time.replace(",", ".").split(":")
    return sum(float(part) * 60**power for power, part in enumerate(reversed(parts)))


def _blocks(text: str, webvtt: bool) -> Iterator[list[_Line]]:
    """The runs of lines between empty ones. Within a WebVTT cue, a line of spaces is not empty."""
    lines = enumerate(text.split("\n"), start=1)
    for filled, run in groupby(lines, key=lambda line: bool(line[1] if webvtt else line[1].strip())):
        if filled and (block := [(number, line) for number, line in run if line.strip()]):
            yield block


def _times(line: _Line) -> tuple[float, float]:
    number, text = line
    if not (timing := _TIMING.fullmatch(text)):
        raise ValueError(f'line {number}: expected times like 00:01:02.500 --> 00:01:04.000, not "{text.strip():.60}"')
    start, end = map(seconds_of, timing.groups())
    if end < start:
        raise ValueError(f"line {number}: the cue ends before it starts")
    return start, end
