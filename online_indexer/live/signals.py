"""Ctrl-C, SIGTERM and a closed terminal, as requests to stop."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

from online_indexer.audio.source import Source

_INSISTING_SECONDS = 5.0  # sooner than this, a second signal is impatience, or a parent process passing it on


@contextmanager
def stopping_on_signals(source: Source) -> Iterator[None]:
    """A signal ends the source, so no push or write is cut in half. One that comes much later interrupts."""
    asked: list[float] = []

    def stop(*_: object) -> None:
        source.stopped = True
        asked.append(time.monotonic())
        if asked[-1] - asked[0] > _INSISTING_SECONDS:
            raise KeyboardInterrupt

    numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGBREAK"):  # Ctrl-Break, which is also how one Windows program asks another to stop
        numbers.append(signal.SIGBREAK)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, stop) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
