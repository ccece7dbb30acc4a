"""The run's end of a capturing process: its blocks, mixed to mono and timed by the wall clock."""

import json
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, Queue

from online_indexer.audio.ring import RING_SECONDS, Capture
from online_indexer.audio.source import BLOCK_SECONDS
from online_indexer.frontend.conditioning import Conditioner
from online_indexer.live.capture.inputs import Input
from online_indexer.runtime.errors import IndexerError

_ASLEEP_SECONDS = 1.0  # by which the wall clock must leap ahead


class WallClock:
    """Turns `perf_counter` times into wall times. It counts a computer's sleep, but is never set back."""

    def __init__(self) -> None:
        self._offset = time.time() - time.perf_counter()

    def at(self, counter: float) -> float:
        if (offset := time.time() - time.perf_counter()) > self._offset + _ASLEEP_SECONDS:
            self._offset = offset
        return counter + self._offset

    def now(self) -> float:
        return self.at(time.perf_counter())


class Feed:
    """One attempt to capture an input. It starts at once, and must be closed."""

    def __init__(self, wanted: Input, clock: WallClock, paused: Callable[[], bool]) -> None:
        self.sample_rate = 0  # known once the first block has come
        self.failure: IndexerError | None = None
        self._clock, self._paused = clock, paused
        self._conditioner: Conditioner | None = None
        self._captures: Queue[Capture] = Queue(round(RING_SECONDS / BLOCK_SECONDS))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.worker", json.dumps(wanted)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C is for the run, which then ends this process
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._reader = threading.Thread(target=self._receive, daemon=True)
        self._reader.start()

    @property
    def backlog(self) -> float:
        return self._captures.qsize() * BLOCK_SECONDS

    @property
    def ended(self) -> bool:
        return not self._reader.is_alive() and self._captures.empty()

    def read(self) -> Capture | None:
        """The next block, if there is one; (frames, 1)."""
        try:
            capture = self._captures.get_nowait()
        except Empty:
            return None
        if capture.samples.shape[1] == 1:
            return capture
        if not self._conditioner:  # its hop is one block: half a sample more keeps rounding from shortening it
            self._conditioner = Conditioner(self.sample_rate, (len(capture.samples) + 0.5) / self.sample_rate)
        (block,) = self._conditioner.cut(capture.samples)
        return capture._replace(samples=self._conditioner.mono(block)[:, None])

    def stop(self) -> None:
        """Capture no more. What has come already can still be read."""
        self._process.kill()

    def close(self) -> None:
        with self._process:
            self.stop()
            while self._reader.is_alive():
                with suppress(Empty):  # the reader may be waiting for room
                    self._captures.get(timeout=0.01)

    def _receive(self) -> None:
        assert self._process.stdout
        with suppress(EOFError, pickle.UnpicklingError):  # the process has ended, perhaps within a message
            while True:
                match pickle.load(self._process.stdout):
                    case Capture() as capture:
                        self._captures.put(
                            capture._replace(arrived=self._clock.at(capture.arrived), paused=self._paused())
                        )
                    case IndexerError() as error:
                        self.failure = error
                    case int(sample_rate):
                        self.sample_rate = sample_rate
