"""The top line: what is being heard, and for how long."""

from rich.segment import Segment

from online_indexer.live.dashboard.drawing import ALARM, BOLD, CAUTION, GOOD, SOFT, Line, clip, length, spread
from online_indexer.live.dashboard.state import State
from online_indexer.output.text import clock


def header(state: State, width: int) -> Line:
    right = [Segment("  ● REC", ALARM)] if state.recording and not state.paused else []
    right.append(Segment("  ‖ PAUSED", CAUTION + BOLD) if state.paused else Segment(f"  ● {state.mode}", GOOD + BOLD))
    right.append(Segment(f"  {clock(state.time)}", BOLD))
    right.append(Segment(f" / {clock(state.duration)} " if state.duration else " ", SOFT))
    title, engine = Segment(" online-indexer  ", BOLD), Segment(f" · {state.engine}", SOFT)
    source = Segment(clip(state.source, max(8, width - length([title, engine, *right]))), SOFT)
    return spread([title, source, engine], right, width)
