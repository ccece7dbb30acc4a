"""The latest turns, newest first, with their corrections."""

import math

from rich.cells import cell_len
from rich.segment import Segment

from online_indexer.live.dashboard.drawing import BOLD, CAUTION, SOFT, Line, colour_of, framed, length, pad_name, spread
from online_indexer.live.dashboard.state import State
from online_indexer.output.text import clock
from online_indexer.output.turns import joined

_LEAST_BAR = 4  # cells
_FULL_BAR = 15.0  # seconds


def turns(state: State, width: int, height: int) -> list[Line]:
    pieces = state.timeline.latest(3 * height)
    latest = joined(pieces)[::-1][: height - 2]
    time_width = len(clock(state.time))
    names = [state.call_during(turn.speaker, turn.start, turn.end) for turn in latest]
    name_width = min(max(map(cell_len, names), default=0), width - time_width - 22)
    body = []
    for turn, name in zip(latest, names, strict=True):
        seconds = turn.end - turn.start
        line = [
            Segment(f"{clock(turn.start):>{time_width}}  ", SOFT),
            Segment(pad_name(name, max(3, name_width)), colour_of(turn.speaker) + BOLD),
            Segment(f"{seconds:>6.1f} s" if seconds < 60 else f"{clock(seconds):>8}"),
        ]
        if (room := width - length(line) - 14) >= _LEAST_BAR:
            line.append(Segment("  " + "━" * min(room, math.ceil(room * seconds / _FULL_BAR)), colour_of(turn.speaker)))
        own = (piece for piece in pieces if piece.speaker == turn.speaker and turn.start <= piece.start < turn.end)
        if correction := next(filter(None, (state.corrections.get(piece.id) for piece in own)), None):
            remark = Segment(f"was {correction.was}", CAUTION)
        else:
            remark = Segment(f"{turn.confidence:.0%}", SOFT)
        body.append(spread(line, [remark], width - 4))
    return framed("Latest turns", body, width, height, [Segment(" confidence ", SOFT)])
