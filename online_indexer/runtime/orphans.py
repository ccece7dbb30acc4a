"""A helper process ends when the process that it works for has gone, even if that one was killed."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Thread

POLL_SECONDS = 0.25


def exit_with_parent(parent: int, clean_up: Callable[[], object] = lambda: None) -> None:
    """`parent` is the process id as the parent gave it, as the parent may be gone already."""

    def watch() -> None:
        _wait_for_exit(parent)
        clean_up()
        os._exit(1)

    Thread(target=watch, name="parent watch", daemon=True).start()


def _wait_for_exit(parent: int) -> None:
    if sys.platform == "win32":  # where an orphan keeps its parent's id
        import _winapi

        with suppress(OSError):
            _winapi.WaitForSingleObject(_winapi.OpenProcess(_winapi.SYNCHRONIZE, False, parent), _winapi.INFINITE)
    else:
        while os.getppid() == parent:
            time.sleep(POLL_SECONDS)
