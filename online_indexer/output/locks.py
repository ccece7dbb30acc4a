"""Locks on a log, which work on Windows too and end with the process that holds them.

A lock is held on an empty file beside the log, because Windows lets nobody else read a file that is locked.
"""

import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from hashlib import sha256
from pathlib import Path

from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.files import real_path

EDIT_WAIT_SECONDS = 120.0
POLL_SECONDS = 0.02
TRIES = 5  # Windows refuses to open a file while another process is removing it


def edit_lock(log: Path | str) -> AbstractContextManager[None]:
    """For reading a log and then adding to it. It waits for another such command, but not for a run."""
    return _lock(log, "edit", EDIT_WAIT_SECONDS, f"another command is still changing {log}: try again when it is done")


def run_lock(log: Path | str) -> AbstractContextManager[None]:
    """For a run that writes the log. A second run is refused at once."""
    return _lock(log, "run", 0, f"another run is still writing {log}: stop it first")


@contextmanager
def _lock(log: Path | str, kind: str, patience: float, refusal: str) -> Iterator[None]:
    log = real_path(Path(log))
    path = log.parent / f".{sha256(os.fsencode(log.name.casefold())).hexdigest()[:16]}.{kind}-lock"
    descriptor = _wait_for_lock(path, time.monotonic() + patience, refusal)
    try:
        yield
    finally:
        if descriptor is not None:
            _release(path, descriptor)


def _wait_for_lock(path: Path, deadline: float, refusal: str) -> int | None:
    """None if there can be no lock: not every folder can be written, and not every file system has locks."""
    failures = 0
    while failures < TRIES:
        try:
            if (descriptor := _try_to_lock(path)) is not None:
                return descriptor
            failures = 0
            if time.monotonic() >= deadline:
                raise IndexerError(refusal)
        except OSError:
            failures += 1
        time.sleep(POLL_SECONDS)
    return None


def _try_to_lock(path: Path) -> int | None:
    from filelock import lock_descriptor  # here, as most commands only read logs

    descriptor, held = os.open(path, os.O_RDWR | os.O_CREAT, 0o666), False
    try:
        with suppress(FileNotFoundError):  # its last holder may have removed the file since it was opened
            held = lock_descriptor(descriptor, blocking=False) and os.path.samestat(os.fstat(descriptor), path.stat())
    finally:
        if not held:
            os.close(descriptor)
    return descriptor if held else None


def _release(path: Path, descriptor: int) -> None:
    """The file must go while nobody else can hold it. Windows removes no file that is open, so there it goes last."""
    if os.name == "nt":
        os.close(descriptor)
    with suppress(OSError):
        path.unlink()
    if os.name != "nt":
        os.close(descriptor)
