"""Reading the speakers of the indexed recordings."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple

import numpy as np

from online_indexer.embedding.voice_model import VoiceModel
from online_indexer.embedding.voiceprints import supplement_size
from online_indexer.runtime.clock import FRAME_RATE, to_seconds
from online_indexer.store.database import transaction
from online_indexer.store.packing import HALVES, dequantise, row_length, unpack_turns
from online_indexer.store.stamps import FileState, Stamp
from online_indexer.store.transcripts import TranscriptReader

BATCH = 128  # speakers that are read at once, few enough to stay in the processor's cache

_COMPARABLE = "engine = :engine AND instr(fingerprint || '+', :fingerprint || '+') = 1"  # whatever follows the +
_APPEARANCES = """SELECT speakers.id, path, fingerprint, size, modified, turns, engine
    FROM speakers JOIN recordings ON recording = recordings.id"""
_VOICEPRINTS = """SELECT id, voiceprint, supplement FROM speakers
    LEFT JOIN supplements ON speaker = id AND calibration = :calibration"""
# The + keeps SQLite to the order of the file, which is faster than its index.
_IN_FILE_ORDER = f"WHERE +recording IN (SELECT id FROM recordings WHERE {_COMPARABLE})"


class Appearance(NamedTuple):
    """A speaker of one indexed recording."""

    row: int  # in the table `speakers`
    recording: str
    stamp: Stamp
    turns: np.ndarray  # (turns, 2), in frames
    engine: str

    @property
    def id(self) -> str:
        """A digest of the file, the model and the turns. Unlike a row or a rank, it never passes to someone else."""
        source = ascii((self.recording, *self.stamp)).encode()
        return "v" + hashlib.sha256(source + self.turns.tobytes()).hexdigest()[:10]

    @property
    def spans(self) -> np.ndarray:
        """The turns in seconds."""
        return self.turns / FRAME_RATE

    @property
    def seconds(self) -> float:
        return to_seconds(int((self.turns[:, 1] - self.turns[:, 0]).sum()))

    @property
    def file(self) -> FileState:
        return self.stamp.state_of(Path(self.recording))


class Counts(NamedTuple):
    searched: int  # recordings that this engine and model have indexed
    left_out: int  # those that only others have


class IndexedSpeakers:
    """Those whom one engine and model have indexed, within one transaction."""

    def __init__(self, database: Connection, engine: str, model: VoiceModel) -> None:
        self.transcripts = TranscriptReader(database)
        self._database, self._supplement_size = database, supplement_size(model.calibration)
        calibration = model.calibration.fingerprint if model.calibration else ""
        self._keys = {"engine": engine, "fingerprint": model.fingerprint, "calibration": calibration}

    @classmethod
    @contextmanager
    def reading(cls, library: Path, engine: str, model: VoiceModel) -> Iterator["IndexedSpeakers"]:
        with transaction(library) as database:
            yield cls(database, engine, model)

    def counts(self) -> Counts:
        query = f"SELECT count(DISTINCT path), count(*) FILTER (WHERE {_COMPARABLE}) FROM recordings"
        total, searched = self._database.execute(query, self._keys).fetchone()
        return Counts(searched, total - searched)

    def appearances(self, recording: Path | str | None = None) -> list[Appearance]:
        """Of all recordings or one. They are by path, so that the order of indexing changes nothing."""
        query = f"{_APPEARANCES} WHERE {_COMPARABLE} {'AND path = :path' * bool(recording)} ORDER BY path, speakers.id"
        rows = self._database.execute(query, {**self._keys, "path": os.fsencode(recording or "")})
        return [_appearance(*row) for row in rows]

    def appearance(self, row: int) -> Appearance:
        return _appearance(*self._database.execute(f"{_APPEARANCES} WHERE speakers.id = ?", [row]).fetchone())

    def voiceprints(self, appearances: Sequence[Appearance]) -> np.ndarray:
        """(appearances, dimensions)."""
        prints = np.empty((0, 1), np.float32)
        for place, each in enumerate(appearances):
            rows = self._database.execute(f"{_VOICEPRINTS} WHERE id = :row", {**self._keys, "row": each.row}).fetchall()
            (own,) = self._unpacked(rows)
            if not place:
                prints = np.empty((len(appearances), len(own)), np.float32)
            prints[place] = own
        return prints

    def all_voiceprints(self) -> Iterator[tuple[list[int], np.ndarray]]:
        """Batches of rows, with their voiceprints."""
        rows = self._database.execute(f"{_VOICEPRINTS} {_IN_FILE_ORDER}", self._keys)
        while batch := rows.fetchmany(BATCH):
            yield [row for row, *_ in batch], self._unpacked(batch)

    def all_sums(self, shape: tuple[int, ...]) -> Iterator[tuple[list[int], np.ndarray]]:
        """Batches of rows, with the voice model's statistics."""
        rows = self._database.execute(f"SELECT id, evidence FROM speakers {_IN_FILE_ORDER}", self._keys)
        while batch := rows.fetchmany(BATCH):
            yield [row for row, _ in batch], dequantise([blob for _, blob in batch], shape)

    def _unpacked(self, rows: Sequence[tuple[int, bytes, bytes | None]]) -> np.ndarray:
        own = dequantise([blob for _, blob, _ in rows], (row_length(rows[0][1]),))
        absent = bytes(self._supplement_size * HALVES.itemsize)
        supplements = np.frombuffer(b"".join(blob or absent for *_, blob in rows), HALVES)
        return np.hstack([own, supplements.reshape(len(rows), self._supplement_size)])


def appearance_with_id(library: Path, id: str) -> Appearance | None:
    """Whichever engine and model indexed them."""
    with transaction(library) as database:
        everyone = (_appearance(*row) for row in database.execute(_APPEARANCES))
        return next((each for each in everyone if each.id == id), None)


def appearances_in(library: Path, recording: Path) -> list[Appearance]:
    """By every engine that has indexed it."""
    with transaction(library) as database:
        return [
            _appearance(*row) for row in database.execute(f"{_APPEARANCES} WHERE path = ?", [os.fsencode(recording)])
        ]


def _appearance(row: int, path: bytes, model: str, size: int, modified: int, turns: bytes, engine: str) -> Appearance:
    return Appearance(row, os.fsdecode(path), Stamp(model, size, modified), unpack_turns(turns), engine)
