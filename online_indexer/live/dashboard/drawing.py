"""Lines of styled text, the colours, and the frame around a pane.

Panes are built from segments and not from markup, so that a name is only ever text, and a frame is cheap.
"""

from functools import cache
from itertools import groupby

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style

from online_indexer.output.text import printable, terminal_colour

Line = list[Segment]
Cell = tuple[str, Style]

PLAIN = Style()
BOLD = Style(bold=True)
SOFT = Style(color="color(245)")
FAINT = Style(color="color(240)")
GOOD = Style(color="color(78)")
CAUTION = Style(color="color(214)")
ALARM = Style(color="color(203)", bold=True)
INVERSE = Style(reverse=True, bold=True)


@cache
def colour_of(speaker: str) -> Style:
    return Style(color=terminal_colour(speaker))


def clip(text: str, width: int) -> str:
    text = printable(text)
    return text if cell_len(text) <= width else set_cell_size(text, max(0, width - 1)) + "…"


def pad(text: str, width: int) -> str:
    return set_cell_size(clip(text, width), width)


def pad_name(name: str, width: int) -> str:
    """A name that is too long keeps the question mark of a doubtful one."""
    return pad(clip(name[:-1], width - 1) + "?" if name.endswith("?") else name, width)


def length(line: Line) -> int:
    return Segment.get_line_length(line)


def fit(line: Line, width: int) -> Line:
    return Segment.adjust_line_length(line, max(0, width))


def spread(left: Line, right: Line, width: int, fill: Cell = (" ", PLAIN)) -> Line:
    """`left` and `right` at the two ends of a line. If they do not fit, the left one gives way."""
    room = width - length(right)
    if length(left) > room:
        return fit(fit(left, room) + right, width)
    return [*left, Segment(fill[0] * (room - length(left)), fill[1]), *right]


def joined(cells: list[Cell]) -> Line:
    runs = groupby(cells, key=lambda cell: cell[1])
    return [Segment("".join(character for character, _ in run), style) for style, run in runs]


def meter(fraction: float, width: int, style: Style) -> Line:
    filled = round(min(max(fraction, 0.0), 1.0) * width)
    return [Segment("━" * filled, style), Segment("┈" * (width - filled), FAINT)]


def framed(title: str, body: list[Line], width: int, height: int, note: Line | None = None) -> list[Line]:
    """A rounded box with a margin of one column, so `body` has `width - 4` columns and `height - 2` rows."""
    heading = [Segment("╭─ ", FAINT), Segment(f"{title} ", BOLD)]
    ending = [*(note if note and length(heading + note) + 2 <= width else []), Segment("─╮", FAINT)]
    rows = (body + [[]] * height)[: height - 2]
    return [
        spread(heading, ending, width, ("─", FAINT)),
        *([Segment("│ ", FAINT), *fit(row, width - 4), Segment(" │", FAINT)] for row in rows),
        [Segment(f"╰{'─' * (width - 2)}╯", FAINT)],
    ]
