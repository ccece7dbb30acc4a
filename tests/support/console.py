"""A user at a Windows console. It is a program, so that it can have a console of its own."""

import ctypes
import os
import signal
import subprocess
import sys
from pathlib import Path

from online_indexer.live.windows_console import InputRecord
from tests.support.speech import COMMAND, until

CTRL_C, CTRL_BREAK = "\x03", "\x1c"


def at_a_console(words, output, text, keys):
    """Run the command, and press the keys once the file `output` holds the text. It must then succeed."""
    program = [sys.executable, "-m", __name__, str(output), text, keys, *map(str, words)]
    checkout = {"PYTHONPATH": str(Path(__file__).parents[2])}
    hidden = subprocess.CREATE_NO_WINDOW
    done = subprocess.run(program, env=os.environ | checkout, creationflags=hidden, capture_output=True, timeout=120)
    assert done.returncode == 0, (done.stderr, Path("errors").read_bytes())


def press(key):
    import msvcrt

    kernel32 = ctypes.WinDLL("kernel32")
    if key in (CTRL_C, CTRL_BREAK):
        assert kernel32.GenerateConsoleCtrlEvent(signal.CTRL_C_EVENT if key == CTRL_C else signal.CTRL_BREAK_EVENT, 0)
        return
    records = (InputRecord * 2)(*(InputRecord(1, down, 1, 0, 0, ord(key), 0) for down in (True, False)))
    with Path("CONIN$").open("r+b", buffering=0) as keyboard:
        handle = ctypes.c_void_p(msvcrt.get_osfhandle(keyboard.fileno()))
        assert kernel32.WriteConsoleInputW(handle, records, len(records), ctypes.pointer(ctypes.c_uint32()))


def main(output, text, keys, *words):
    for number in (signal.SIGINT, signal.SIGBREAK):
        signal.signal(number, lambda *_: None)
    with Path("CONOUT$").open("wb", buffering=0) as screen, Path("errors").open("w") as errors:
        process = subprocess.Popen([COMMAND, *words], stdout=screen, stderr=errors)
    try:
        until(lambda: Path(output).exists() and text in Path(output).read_text(encoding="utf-8"))
        for key in keys:
            press(key)
        return process.wait(60)
    finally:
        process.kill()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
