"""The indexed recordings: for each of their speakers, a voiceprint and the turns. No audio is kept."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.files import real_path
from online_indexer.runtime.settings import Settings
from online_indexer.store.database import transaction
from online_indexer.store.packing import quantise

TIMES = np.dtype(np.int32).newbyteorder("<")  # of each turn's start and end, in frames

FileState = Literal["unchanged", "changed", "missing"]


def index_fingerprint(settings: Settings, voices: str) -> str:
    """The voice model's fingerprint and, if a segmenter of the user's own placed the turns, + and its digest."""
    if settings.engine == "gmm" or not settings.segmenter:
        return voices
    with Path(settings.segmenter).open("rb") as file:
        return f"{voices}+{hashlib.file_digest(file, 'sha256').hexdigest()[:16]}"


class Stamp(NamedTuple):
    """What an index was made of, and by which model. It is stale once any of this changes."""

    fingerprint: str
    size: int
    modified: int

    @classmethod
    def of(cls, path: Path, fingerprint: str) -> "Stamp":
        try:
            status = path.stat()
        except OSError as error:
            raise IndexerError(f"cannot read {path} ({error.strerror}): check the path") from error
        return cls(fingerprint, status.st_size, status.st_mtime_ns)

    def state_of(self, path: Path) -> FileState:
        """Whether the file is still the one that was indexed."""
        try:
            return "unchanged" if self == self.of(path, self.fingerprint) else "changed"
        except IndexerError:
            return "missing"


class IndexedSpeaker(NamedTuple):
    voiceprint: np.ndarray
    turns: np.ndarray  # (turns, 2), in frames
    statistics: np.ndarray


class Index(NamedTuple):
    """What one engine made of one recording."""

    path: Path
    engine: str
    stamp: Stamp
    duration: float
    speakers: list[IndexedSpeaker]
    truncated: bool = False
    damaged: bool = False


class Entry(NamedTuple):
    path: Path
    engine: str
    stamp: Stamp
    duration: float
    speakers: int

    @property
    def file(self) -> FileState:
        return self.stamp.state_of(self.path)


class Archive:
    """A recording has at most one index by each engine."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def listed(self) -> list[Entry]:
        with transaction(self.path) as database:
            rows = database.execute(
                """SELECT path, engine, duration, (SELECT count(*) FROM speakers WHERE recording = recordings.id),
                fingerprint, size, modified FROM recordings ORDER BY path, engine"""
            )
            return [
                Entry(Path(os.fsdecode(path)), engine, Stamp(*stamp), duration, speakers)
                for path, engine, duration, speakers, *stamp in rows
            ]

    def usual_engine(self) -> str | None:
        """The one that has indexed the most."""
        with transaction(self.path) as database:
            query = "SELECT engine FROM recordings GROUP BY engine ORDER BY count(*) DESC, max(id) DESC LIMIT 1"
            return next((engine for (engine,) in database.execute(query).fetchall()), None)

    def add(self, *indexes: Index) -> None:
        with transaction(self.path, "create") as database:
            for index in indexes:
                key = os.fsencode(index.path), index.engine
                database.execute("DELETE FROM recordings WHERE path = ? AND engine = ?", key)
                row = *key, *index.stamp, index.duration
                recording = database.execute("INSERT INTO recordings VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid
                for voiceprint, turns, statistics in index.speakers:
                    blobs = quantise(voiceprint), turns.astype(TIMES).tobytes(), quantise(statistics)
                    database.execute("INSERT INTO speakers VALUES (NULL, ?, ?, ?, ?)", (recording, *blobs))

    def remove(self, places: Sequence[Path]) -> int:
        """Erase the indexes of some recordings, or of all under some folders, and say of how many. Audio is left."""
        with transaction(self.path, "erase") as database:
            known = {Path(os.fsdecode(path)) for (path,) in database.execute("SELECT path FROM recordings")}
            doomed: set[Path] = set()
            for place in places:
                root = real_path(place)
                if not (within := {path for path in known if path.is_relative_to(root)}):
                    raise IndexerError(f"{place} is not in the library: `online-indexer recordings` lists what is")
                doomed |= within
            database.executemany("DELETE FROM recordings WHERE path = ?", [(os.fsencode(path),) for path in doomed])
            return len(doomed)
