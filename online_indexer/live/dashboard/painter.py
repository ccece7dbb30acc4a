"""Keeps the dashboard on the terminal, on a clock of its own."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Self

from rich.console import Console
from rich.control import Control
from rich.segment import Segments

from online_indexer.live.dashboard.drawing import Line
from online_indexer.live.dashboard.screen import screen
from online_indexer.live.dashboard.state import State

_FRAME_SECONDS = 0.2
_FRAMES_PER_REPAINT = 10  # wipes what another program, such as ffmpeg, has printed


class Painter:
    """Sends only the lines that have changed, which spares the CPU and a slow connection, and never flickers."""

    def __init__(self, state: State, console: Console) -> None:
        self._state, self._console = state, console
        self._shown: list[Line] = []
        self._frames = 0
        self._done = threading.Event()
        self._thread = ThreadPoolExecutor(max_workers=1)

    def __enter__(self) -> Self:
        self._console.set_alt_screen(True)
        self._console.show_cursor(False)
        self._painting = self._thread.submit(self._run)
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.shutdown()
        with suppress(OSError):  # the terminal has been closed
            self._console.set_alt_screen(False)
            self._console.show_cursor(True)
        self._painting.result()  # a fault in drawing shows now, having cost the outputs nothing

    def _paint(self) -> None:
        try:  # rich asks the standard descriptors for the size, and all three may be pipes
            width, height = os.get_terminal_size(self._console.file.fileno())
        except ValueError:  # on Windows, Python 3.11 can ask no others
            width, height = self._console.size
        lines = screen(self._state, width or 80, height or 24)
        changes = []
        if self._frames % _FRAMES_PER_REPAINT == 0 or len(lines) != len(self._shown):
            self._shown = [[]] * len(lines)
        for row, (line, shown) in enumerate(zip(lines, self._shown, strict=True)):
            if line != shown:
                changes += [Control.move_to(0, row).segment, *line]
        self._console.print(Segments(changes), end="", crop=False)
        self._shown = lines
        self._frames += 1

    def _run(self) -> None:
        with suppress(OSError):
            self._paint()
            while not self._done.wait(_FRAME_SECONDS):
                self._paint()
