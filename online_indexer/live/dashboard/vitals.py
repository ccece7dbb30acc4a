"""The input level, and whether the indexer keeps up."""

from rich.segment import Segment

from online_indexer.audio.source import QUIET_DB
from online_indexer.live.dashboard.drawing import ALARM, CAUTION, GOOD, SOFT, Line, framed, meter
from online_indexer.live.dashboard.state import State

WIDTH = 29
_METER_DB = 60
_BEHIND_SECONDS = 0.5


def vitals(state: State) -> list[Line]:
    reading = "silent" if state.level <= QUIET_DB else "clips" if state.clipping else f"{state.level:.0f} dB"
    level = meter(1 + state.level / _METER_DB, WIDTH - 11, ALARM if state.clipping else GOOD)
    if state.backlog < _BEHIND_SECONDS:
        pace = Segment(" ✓ keeping up ", GOOD)
    else:
        pace = Segment(f" {state.backlog:.1f} s behind ", CAUTION)
    return framed("Input", [[*level, Segment(f"{reading:>7}", SOFT)]], WIDTH, 3, [pace])
