"""The indexed recordings: for each of their speakers, a voiceprint and the turns. No audio is kept."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from online_indexer.embedding.voice_model import VoiceModel
from online_indexer.embedding.voiceprints import Statistics, supplement_size, voiceprint
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.files import real_path
from online_indexer.runtime.settings import Settings
from online_indexer.store.database import transaction
from online_indexer.store.links import LINKED_TO, rename, take_back_names, unlink
from online_indexer.store.packing import HALVES, pack_turns, quantise
from online_indexer.store.stamps import FileState, Stamp
from online_indexer.store.transcripts import Transcripts


def index_fingerprint(settings: Settings, voices: str) -> str:
    """The voice model's fingerprint and, if a segmenter of the user's own placed the turns, + and its digest."""
    if settings.engine == "gmm" or not settings.segmenter:
        return voices
    with Path(settings.segmenter).open("rb") as file:
        return f"{voices}+{hashlib.file_digest(file, 'sha256').hexdigest()[:16]}"


class IndexedSpeaker(NamedTuple):
    voiceprint: np.ndarray  # the voice model's own
    supplement: np.ndarray  # the rest of it, which is empty without a calibration
    turns: np.ndarray  # (turns, 2), in frames
    statistics: Statistics

    @classmethod
    def of(cls, model: VoiceModel, statistics: Statistics, turns: np.ndarray) -> Self:
        whole = voiceprint(model, statistics)
        own, supplement = np.split(whole, [len(whole) - supplement_size(model.calibration)])
        return cls(own, supplement, turns, statistics)


class Index(NamedTuple):
    """What one engine made of one recording."""

    path: Path
    engine: str
    stamp: Stamp
    duration: float
    speakers: list[IndexedSpeaker]
    calibration: str = ""  # the fingerprint of the one that made the supplements
    digest: str = ""  # of the file, as its logs state it


class Entry(NamedTuple):
    path: Path
    engine: str
    stamp: Stamp
    duration: float
    speakers: int
    calibration: str | None  # None if an earlier release indexed it
    digest: str | None

    @property
    def file(self) -> FileState:
        return self.stamp.state_of(self.path)


class Removed(NamedTuple):
    recordings: int
    logs: int


class Archive:
    """A recording has at most one index by each engine."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def listed(self) -> list[Entry]:
        with transaction(self.path) as database:
            rows = database.execute(
                """SELECT path, engine, fingerprint, size, modified, duration,
                (SELECT count(*) FROM speakers WHERE recording = recordings.id), calibration, digest
                FROM recordings LEFT JOIN origins ON origins.recording = recordings.id ORDER BY path, engine"""
            )
            return [
                Entry(Path(os.fsdecode(path)), engine, Stamp(fingerprint, size, modified), *rest)
                for path, engine, fingerprint, size, modified, *rest in rows
            ]

    def usual_engine(self) -> str | None:
        """The one that has indexed the most."""
        with transaction(self.path) as database:
            query = "SELECT engine FROM recordings GROUP BY engine ORDER BY count(*) DESC, max(id) DESC LIMIT 1"
            return next((engine for (engine,) in database.execute(query).fetchall()), None)

    def add(self, *indexes: Index) -> None:
        """Transcripts that were linked to these recordings must be linked again, as the audio may be another."""
        with transaction(self.path, "create") as database:
            for index in indexes:
                path = os.fsencode(index.path)
                database.execute("DELETE FROM recordings WHERE path = ? AND engine = ?", [path, index.engine])
                unlink(database, index.path)
                row = path, index.engine, *index.stamp, index.duration
                recording = database.execute("INSERT INTO recordings VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid
                database.execute("INSERT INTO origins VALUES (?, ?, ?)", [recording, index.calibration, index.digest])
                for own, supplement, turns, (sums, seconds, embedding) in index.speakers:
                    blobs = quantise(own), pack_turns(turns), quantise(sums)
                    added = database.execute("INSERT INTO speakers VALUES (NULL, ?, ?, ?, ?)", (recording, *blobs))
                    if len(supplement):
                        rest = supplement.astype(HALVES).tobytes(), seconds, quantise(embedding)
                        insert = "INSERT INTO supplements VALUES (?, ?, ?, ?, ?)"
                        database.execute(insert, (added.lastrowid, index.calibration, *rest))

    def move(self, moves: Mapping[Path, Path]) -> None:
        """Give recordings and logs their new paths. A copy of a recording also has a new time of modification."""
        with transaction(self.path, "change") as database:
            for old, new in moves.items():
                rename(database, old, new)
                _, size, modified = Stamp.of(new, "")
                was = "SELECT max(modified) FROM recordings WHERE path = :path AND size = :size"
                for table in ("transcripts", "recordings"):
                    database.execute(
                        f"UPDATE {table} SET modified = :modified WHERE path = :path AND modified = ({was})",
                        {"path": os.fsencode(new), "size": size, "modified": modified},
                    )

    def remove(self, places: Sequence[Path]) -> Removed:
        """Erase all that is stored of some files, or of all under some folders. The files themselves are left.

        The words of a recording go with it, from whichever log they came.
        """
        with Transcripts(self.path).wiping(), transaction(self.path, "erase") as database:
            recordings = {Path(os.fsdecode(path)) for (path,) in database.execute("SELECT path FROM recordings")}
            transcripts = {Path(os.fsdecode(path)) for (path,) in database.execute("SELECT path FROM transcripts")}
            doomed: set[Path] = set()
            for place in places:
                root = real_path(place)
                if not (within := {path for path in recordings | transcripts if path.is_relative_to(root)}):
                    raise IndexerError(f"{place} is not in the library: `online-indexer recordings` lists what is")
                doomed |= within
            keys = [{"path": os.fsencode(path)} for path in doomed]
            database.executemany("DELETE FROM recordings WHERE path = :path", keys)
            for path in doomed & transcripts:
                take_back_names(database, path)
            delete = f"DELETE FROM transcripts WHERE (path = :path OR id IN ({LINKED_TO}))"
            logs = database.executemany(f"{delete} AND recogniser = ''", keys).rowcount
            database.executemany(delete, keys)
            if logs:  # one without words has names
                database.execute("INSERT INTO unwiped VALUES (NULL)")
        return Removed(len(doomed & recordings), logs)
