"""The panes, laid out for the terminal's present size."""

from online_indexer.live.dashboard import banner, lanes, vitals
from online_indexer.live.dashboard.captions import captions
from online_indexer.live.dashboard.drawing import Line, fit
from online_indexer.live.dashboard.footer import footer
from online_indexer.live.dashboard.header import header
from online_indexer.live.dashboard.method import method
from online_indexer.live.dashboard.state import State
from online_indexer.live.dashboard.turns import turns

_LEAST_DETAIL, _USUAL_DETAIL = 4, 7  # rows for the two lower panes
_LEAST_LANES = 4
_TWO_COLUMNS = 60
_TURNS_BESIDE_WORDS = 110  # columns
_NARROWEST = 24


def screen(state: State, width: int, height: int) -> list[Line]:
    """One frame. The state is locked while the lines are built, and not while the terminal takes them."""
    with state.lock:
        lines = _panes(state, max(width, _NARROWEST), height)
    return [fit(line, width) for line in (lines + [[]] * height)[:height]]


def _panes(state: State, width: int, height: int) -> list[Line]:
    """Lanes get their rows first; the lower panes shrink, and on a very low screen they go."""
    top = _top(state, width)
    room = height - len(top) - 2
    speakers = lanes.speakers_of(state)
    packed = lanes.OVERHEAD + max(len(speakers), _LEAST_LANES)
    spaced = lanes.OVERHEAD + 2 * max(len(speakers), _LEAST_LANES) + 1
    detail = max(room - (packed if state.transcribing else spaced), min(_USUAL_DETAIL, room - packed), _LEAST_DETAIL)
    if room - detail < lanes.OVERHEAD + (1 if state.transcribing else _LEAST_LANES):
        detail = 0
    middle = lanes.lanes(state, speakers, width, room - detail) if room > lanes.OVERHEAD else []
    return [header(state, width), *top, *middle, *_detail(state, width, detail), footer(state, width)]


def _top(state: State, width: int) -> list[Line]:
    if width < _TWO_COLUMNS:
        return banner.banner(state, width)
    beside, height = vitals.size(state)
    return _beside(banner.banner(state, width - beside, height), vitals.vitals(state))


def _detail(state: State, width: int, height: int) -> list[Line]:
    if not height:
        return []
    if width < (_TURNS_BESIDE_WORDS if state.transcribing else _TWO_COLUMNS):
        return (captions if state.transcribing else turns)(state, width, height)
    left = min(width * 9 // 20, 40)
    return _beside(
        turns(state, left, height), (captions if state.transcribing else method)(state, width - left, height)
    )


def _beside(left: list[Line], right: list[Line]) -> list[Line]:
    return [first + second for first, second in zip(left, right, strict=True)]
