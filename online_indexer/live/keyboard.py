"""Keys from the terminal, as they are pressed. Standard input may be busy with audio, so it is not used."""

import codecs
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from online_indexer.live.windows_console import console_keys

ESCAPE = "\x1b"
_KEY = re.compile(r"\x1b[\[O][0-?]*[ -/]*[@-~]|.", re.DOTALL)  # an arrow or function key is one key


@contextmanager
def keyboard() -> Iterator[Callable[[], list[str]] | None]:
    """A function that returns the keys pressed since its last call; None where there are no keys to read."""
    with ExitStack() as stack:
        try:
            pressed = stack.enter_context(console_keys() if sys.platform == "win32" else _terminal_keys())
        except OSError:
            pressed = None
        yield pressed


@contextmanager
def _terminal_keys() -> Iterator[Callable[[], list[str]] | None]:
    with _unbuffered_terminal() as terminal:
        decoder = codecs.getincrementaldecoder("utf-8")(errors="ignore")

        def pressed() -> list[str]:
            assert terminal is not None
            with suppress(OSError):  # nothing was typed, or the terminal is gone
                return _KEY.findall(decoder.decode(os.read(terminal, 1024)))
            return []

        yield None if terminal is None else pressed


@contextmanager
def _unbuffered_terminal() -> Iterator[int | None]:
    import termios

    with open("/dev/tty", "rb", buffering=0) as terminal:  # noqa: PTH123
        if os.tcgetpgrp(terminal.fileno()) != os.getpgrp():  # a background job that touched it would be stopped
            yield None
            return
        before, during = termios.tcgetattr(terminal), termios.tcgetattr(terminal)
        during[3] &= ~(termios.ICANON | termios.ECHO)
        during[6][termios.VMIN] = during[6][termios.VTIME] = 0
        during[6][termios.VSUSP] = os.fpathconf(terminal.fileno(), "PC_VDISABLE")  # Ctrl-Z would lose the meeting
        termios.tcsetattr(terminal, termios.TCSANOW, during)
        try:
            yield terminal.fileno()
        finally:
            with suppress(termios.error):
                termios.tcsetattr(terminal, termios.TCSAFLUSH, before)
