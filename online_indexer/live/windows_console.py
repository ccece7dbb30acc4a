"""A Windows console: reading its keys, and drawing on it."""

import codecs
import ctypes
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TextIO

_KEY_EVENT = 1
_RECORDS_AT_ONCE = 1024
_VIRTUAL_TERMINAL_PROCESSING = 4


class InputRecord(ctypes.Structure):
    """Windows' INPUT_RECORD, as it is laid out for a key."""

    _fields_ = (
        ("kind", ctypes.c_uint16),
        ("down", ctypes.c_int32),
        ("repeats", ctypes.c_uint16),
        ("virtual_key", ctypes.c_uint16),
        ("scan_code", ctypes.c_uint16),
        ("character", ctypes.c_uint16),  # a UTF-16 code unit; 0 for a key that types nothing
        ("modifiers", ctypes.c_uint32),
    )


class ConsoleKeys:
    """Calling it returns the keys that were pressed since the last call, and never waits.

    `msvcrt.getwch` will not do, as it cannot tell the letter à from an arrow key.
    """

    def __init__(self, kernel32: Any, handle: int) -> None:
        self._kernel32, self._handle = kernel32, ctypes.c_void_p(handle)
        self._decoder = codecs.getincrementaldecoder("utf-16-le")(errors="ignore")

    def __call__(self) -> list[str]:
        records, count = (InputRecord * _RECORDS_AT_ONCE)(), ctypes.c_uint32()
        arguments = self._handle, records, len(records), ctypes.pointer(count)
        # Asking for the number of records would do on Windows, but Wine takes no input until it is peeked at.
        waiting = self._kernel32.PeekConsoleInputW(*arguments) and count.value
        if not (waiting and self._kernel32.ReadConsoleInputW(*arguments)):
            return []
        typed = (each for each in records[: count.value] if each.kind == _KEY_EVENT and each.down and each.character)
        return list(
            self._decoder.decode(b"".join(each.character.to_bytes(2, "little") * each.repeats for each in typed))
        )


@contextmanager
def console_keys() -> Iterator[Callable[[], list[str]] | None]:
    """Raises OSError if the process has no console."""
    if sys.platform == "win32":
        import msvcrt

        with open("CONIN$", "r+b", buffering=0) as console:  # noqa: PTH123
            yield ConsoleKeys(ctypes.WinDLL("kernel32"), msvcrt.get_osfhandle(console.fileno()))
    else:
        yield None


def enable_escape_sequences(screen: TextIO) -> None:
    """Until it is asked to obey them, the console window of Windows 10 prints escape sequences as text."""
    if sys.platform == "win32":
        import msvcrt

        kernel32, mode = ctypes.WinDLL("kernel32"), ctypes.c_uint32()
        handle = ctypes.c_void_p(msvcrt.get_osfhandle(screen.fileno()))
        if kernel32.GetConsoleMode(handle, ctypes.pointer(mode)):
            kernel32.SetConsoleMode(handle, mode.value | _VIRTUAL_TERMINAL_PROCESSING)
