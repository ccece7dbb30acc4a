"""The bottom line: a name being typed, else trouble or news, beside the keys."""

from rich.segment import Segment

from online_indexer.live.dashboard.drawing import (
    ALARM,
    BOLD,
    CAUTION,
    INVERSE,
    SOFT,
    Line,
    clip,
    colour_of,
    fit,
    length,
    spread,
)
from online_indexer.live.dashboard.state import State
from online_indexer.output.text import printable


def footer(state: State, width: int) -> Line:
    if state.naming:
        speaker, typed = state.naming
        question = f" Merge {printable(state.call(speaker))} into: " if state.merging else f" Name {speaker}: "
        left = [Segment(question, colour_of(speaker) + BOLD), Segment(printable(typed) + "▏")]
        keys = _keys(Enter="merge" if state.merging else "save", Tab="next speaker", Esc="cancel")
    else:
        left = _message(state, width)
        keys = _keys(n="name", m="merge", p="resume" if state.paused else "pause", q="quit") if state.keys else []
    return spread(left, keys, width) if length(left + keys) <= width else fit(left, width)


def _message(state: State, width: int) -> Line:
    if state.trouble:
        return [Segment(clip(f" ! {state.trouble} ", width), ALARM + INVERSE)]
    if state.notice is None:
        return []
    if state.notice.warning:
        return [Segment(clip(f" ! {state.notice.text} ", width), CAUTION + INVERSE)]
    return [Segment(clip(f" {state.notice.text}", width))]


def _keys(**meanings: str) -> Line:
    return [part for key, does in meanings.items() for part in (Segment(f"  {key}", BOLD), Segment(f" {does} ", SOFT))]
