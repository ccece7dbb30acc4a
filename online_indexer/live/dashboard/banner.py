"""Who is speaking now, large enough to read across a table."""

from rich.segment import Segment
from rich.style import Style

from online_indexer.events import Label
from online_indexer.live.dashboard.drawing import FAINT, INVERSE, SOFT, Line, clip, colour_of, fit, length
from online_indexer.live.dashboard.state import State
from online_indexer.output.text import clock

HEIGHT = 3
_NARROWEST = 14


def banner(state: State, width: int, height: int = HEIGHT) -> list[Line]:
    """A card for each person who is speaking: filled when it is sure, and only outlined while it is a guess."""
    labels = list(state.speaking().values())[: max(1, width // _NARROWEST)]
    if not labels:
        idle = [Segment("paused" if state.paused else "nobody is speaking", SOFT)]
        return _outlined(_rows([idle], height), width, Segment("─", FAINT))
    each = width // len(labels)
    cards = [_card(state, label, each, height) for label in labels]
    return [fit([segment for card in cards for segment in card[row]], width) for row in range(height)]


def _card(state: State, label: Label, width: int, height: int) -> list[Line]:
    colour = colour_of(label.speaker)
    name = clip(state.call(label.speaker), width - 7)
    known = label.channel and label.channel <= len(state.levels)
    source = clip(state.levels[label.channel - 1].label, width - 4) if label.channel and known else ""
    if label.provisional:
        text = [_within(width - 2, f"{name}?", " provisional", colour), [Segment(source, colour)]]
        return _outlined(_rows(text, height), width, Segment("╌", colour))
    filled = colour + INVERSE
    speaking = _within(width, f"▶ {name}", f" is speaking · {clock(label.end - label.start)}", filled)
    rows = _rows([speaking, [Segment(source, filled + Style(bold=False))]], height)
    return [
        [Segment("▄" * width, colour)],
        *(_centred(row, width, filled) for row in rows),
        [Segment("▀" * width, colour)],
    ]


def _rows(text: list[Line], height: int) -> list[Line]:
    """The inside of a card, with as much of the text as fits, in the middle."""
    above = max(height - 2 - len(text), 0) // 2
    blank: list[Line] = [[]]
    return (blank * above + text + blank * height)[: height - 2]


def _within(width: int, name: str, remark: str, style: Style) -> Line:
    line = [Segment(name, style + Style(bold=True)), Segment(remark, style + Style(bold=False))]
    return line if length(line) + 2 <= width else line[:1]


def _centred(line: Line, width: int, style: Style | None = None) -> Line:
    spare = max(0, width - length(line))
    return [Segment(" " * (spare // 2), style), *line, Segment(" " * (spare - spare // 2), style)]


def _outlined(rows: list[Line], width: int, edge: Segment) -> list[Line]:
    side = Segment("│" if edge.text == "─" else "╎", edge.style)
    return [
        [Segment(f"╭{edge.text * (width - 2)}╮", edge.style)],
        *([side, *fit(_centred(row, width - 2), width - 2), side] for row in rows),
        [Segment(f"╰{edge.text * (width - 2)}╯", edge.style)],
    ]
