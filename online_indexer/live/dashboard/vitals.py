"""The level of each input, and whether the indexer keeps up."""

from rich.segment import Segment

from online_indexer.audio.source import QUIET_DB
from online_indexer.live.dashboard.drawing import ALARM, CAUTION, GOOD, SOFT, Line, framed, meter, pad
from online_indexer.live.dashboard.state import State
from online_indexer.live.level import Level

_WIDTH = 29
_LABEL_WIDTH = 11
_METER_DB = 60
_BEHIND_SECONDS = 0.5


def size(state: State) -> tuple[int, int]:
    """The pane's width and height. It has a row for each source."""
    return _WIDTH + (_LABEL_WIDTH - 4) * (len(state.levels) > 1), 2 + len(state.levels)


def vitals(state: State) -> list[Line]:
    width, height = size(state)
    if state.backlog < _BEHIND_SECONDS:
        pace = Segment(" ✓ keeping up ", GOOD)
    else:
        pace = Segment(f" {state.backlog:.1f} s behind ", CAUTION)
    return framed("Input", [_row(level, width - 4) for level in state.levels], width, height, [pace])


def _row(level: Level, width: int) -> Line:
    label = pad(level.label, _LABEL_WIDTH - 1) + " " if level.label else ""
    reading = "silent" if level.decibels <= QUIET_DB else "clips" if level.clipping else f"{level.decibels:.0f} dB"
    bar = meter(
        1 + level.decibels / _METER_DB, width - 7 - _LABEL_WIDTH * bool(label), ALARM if level.clipping else GOOD
    )
    return [Segment(label, SOFT), *bar, Segment(f"{reading:>7}", SOFT)]
