"""The file beside a log from which its run can be resumed: a line of JSON, and then the indexer's snapshot."""

import json
import math
import os
import sys
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

from online_indexer.engine import Engine
from online_indexer.indexer import Indexer
from online_indexer.live.continuation import Continuation
from online_indexer.output import files
from online_indexer.output.log import read_log
from online_indexer.output.origin import FILE_SETTINGS
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.settings import Settings

CHECKPOINT_FORMAT = 1
INTERVAL_SECONDS = 5.0


class Checkpoint:
    """Either `begin` or `restore` gives the indexer to drive. From then on `save` keeps the file up to date."""

    def __init__(self, log: Path) -> None:
        self.path = log.with_name(f"{log.name}.checkpoint")
        self.failure: IndexerError | None = None  # of the latest attempt to write it
        self.resumed: Continuation | None = None
        self._log = log
        self._held: int | None = None  # the log's descriptor, which bears the lock
        self._saved_at, self._heard = -math.inf, 0
        self._writer = ThreadPoolExecutor(max_workers=1)  # a slow disk delays no label
        self._writing: Future[None] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.shutdown()
        if self._held is not None:
            os.close(self._held)

    def begin(self, indexer: Indexer) -> Continuation:
        if self.path.exists():
            raise IndexerError(f"{self.path} already exists: go on with --resume {self._log}, or choose another name")
        self._indexer = Continuation(indexer)
        return self._indexer

    def restore(self, given: Settings, library: Path | None) -> Continuation:
        """The run's own settings hold. Of the `given` ones, only the places of its model files may differ."""
        self._hold_log()
        logged = read_log(self._log)
        header, snapshot = self._read()
        if not logged.start or logged.start.started_at != header["started_at"]:
            raise IndexerError(f"{self.path} was made for another log: put the one of {self._log} in its place")
        settings: Settings = header["settings"]
        for name, value in asdict(given).items():
            if name not in FILE_SETTINGS and value not in (getattr(Settings, name), getattr(settings, name)):
                raise IndexerError(f"a resumed run keeps its settings: leave out --{name.replace('_', '-')}")
        places = {name: getattr(given, name) or getattr(settings, name) for name in FILE_SETTINGS}
        engine = Engine(settings.engine, **places)
        try:
            indexer = Indexer.restore(snapshot, engine, library)
        except IndexerError as error:
            raise IndexerError(f"cannot resume from {self.path}: {error}") from None
        self._indexer = self.resumed = Continuation(indexer, logged, header["labels"], header["heard"])
        return self._indexer

    def save(self, started_at: str, last: bool = False) -> None:
        """Every few seconds, and at once after news of a speaker. Only the `last` is waited for."""
        indexer, now = self._indexer, time.monotonic()
        due = now - self._saved_at >= INTERVAL_SECONDS or indexer.heard != self._heard
        if not (last or (due and (not self._writing or self._writing.done()))):
            return
        self._saved_at, self._heard = now, indexer.heard
        places = {name: Path(path).absolute() for name in FILE_SETTINGS if (path := getattr(indexer.settings, name))}
        header = {
            "format": CHECKPOINT_FORMAT,
            "started_at": started_at,
            "settings": asdict(indexer.settings) | places,
            "labels": indexer.labels,
            "heard": indexer.heard,
        }
        content = json.dumps(header, default=os.fspath).encode() + b"\n" + indexer.snapshot()
        self._writing = self._writer.submit(self._write, content)
        if last:
            self._writing.result()

    def _write(self, content: bytes) -> None:
        try:
            self._hold_log()
            assert self._held is not None
            os.fsync(self._held)  # so that a power cut leaves the log no older than this
            files.replace(self.path, content)
            self.failure = None
        except (OSError, IndexerError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            self.failure = IndexerError(f"cannot keep {self.path} up to date ({cause}); the other outputs go on")

    def _read(self) -> tuple[dict[str, Any], bytes]:
        try:
            line, _, snapshot = self.path.read_bytes().partition(b"\n")
            header = json.loads(line)
            if header["format"] > CHECKPOINT_FORMAT:
                raise IndexerError(f"{self.path} has the newer format {header['format']}: upgrade online-indexer")
            read = {"started_at": str, "labels": dict, "heard": int, "settings": lambda values: Settings(**values)}
            return {key: kind(header[key]) for key, kind in read.items()}, snapshot  # type: ignore[operator]
        except FileNotFoundError:
            raise IndexerError(f"there is no {self.path}: only a run with --checkpoint can be resumed") from None
        except OSError as error:
            raise IndexerError(f"cannot read {self.path} ({error.strerror}): check the file") from error
        except (ValueError, KeyError, TypeError, RecursionError):
            raise IndexerError(f"{self.path} is cut short or damaged: start afresh with a new log") from None

    def _hold_log(self) -> None:
        """Two runs must not write one log."""
        try:
            if self._held is None:
                self._held = os.open(self._log, os.O_WRONLY | os.O_APPEND)
        except OSError as error:
            raise IndexerError(f"cannot add to {self._log} ({error.strerror}): check the path") from error
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):  # not every file system has locks
                try:
                    fcntl.flock(self._held, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    raise IndexerError(f"another run is still writing {self._log}: stop it first") from None
