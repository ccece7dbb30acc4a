"""Run the dashboard in tmux, and draw what the terminal holds into docs/dashboard.png.

python -m benchmarks.screenshot [--at SECONDS] [--size 100x24] [--out FILE] [-- COMMAND...]
"""

import argparse
import re
import sys
import tempfile
from pathlib import Path

import matplotlib
from PIL import Image, ImageDraw, ImageFont
from rich.cells import cell_len
from rich.console import Console
from rich.style import Style
from rich.terminal_theme import TerminalTheme
from rich.text import Text

from tests.support.tmux import Terminal

FONTS = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
FONT_SIZE, CELL_WIDTH, CELL_HEIGHT, MARGIN = 25, 15, 29, 28
BACKGROUND, FOREGROUND = (22, 24, 30), (222, 224, 230)
THEME = TerminalTheme(BACKGROUND, FOREGROUND, [FOREGROUND] * 8)


def capture(command: list[str], at: float, width: int, height: int) -> str:
    """The screen, with its colours, once the stream has reached `at` seconds and someone is speaking."""

    def ready(screen: str) -> bool:
        clock = re.search(r"  (\d+):(\d\d)( / |$)", screen.partition("\n")[0].rstrip())
        return bool(clock) and 60 * int(clock[1]) + int(clock[2]) >= at and "is speaking ·" in screen

    with tempfile.TemporaryDirectory() as folder, Terminal(Path(folder), width, height) as terminal:
        terminal.start(Path(sys.executable).with_name("online-indexer"), *command, before=f"cd '{Path.cwd()}' &&")
        terminal.wait_for(ready, seconds=at + 60)
        return terminal.screen(colours=True)


def draw(screen: str, width: int, height: int) -> Image.Image:
    image = Image.new("RGB", (width * CELL_WIDTH + 2 * MARGIN, height * CELL_HEIGHT + 2 * MARGIN), BACKGROUND)
    canvas = ImageDraw.Draw(image)
    regular, bold = (ImageFont.truetype(FONTS / f"DejaVuSansMono{face}.ttf", FONT_SIZE) for face in ("", "-Bold"))
    for row, line in enumerate(Text.from_ansi(screen).split("\n")):
        x, y = MARGIN, MARGIN + row * CELL_HEIGHT
        for segment in line.render(Console()):
            style = segment.style or Style()
            ink = style.color.get_truecolor(THEME) if style.color else FOREGROUND
            ink, paper = (BACKGROUND, ink) if style.reverse else (ink, None)
            for character in segment.text:
                step = CELL_WIDTH * cell_len(character)
                if paper:
                    canvas.rectangle((x, y - 1, x + step - 1, y + CELL_HEIGHT), paper)
                canvas.text((x, y), character, ink, bold if style.bold else regular)
                x += step
    return image


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--at", type=float, default=70, help="seconds into the stream")
    parser.add_argument("--size", default="100x24", help="of the terminal")
    parser.add_argument("--out", type=Path, default=Path("docs/dashboard.png"))
    parser.add_argument("command", nargs="*", default=["demo"], help="the arguments of online-indexer")
    arguments = parser.parse_args()
    width, height = map(int, arguments.size.split("x"))
    picture = draw(capture(arguments.command, arguments.at, width, height), width, height)
    picture.quantize(256).save(arguments.out, optimize=True)


if __name__ == "__main__":
    main()
