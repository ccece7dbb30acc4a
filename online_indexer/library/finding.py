"""Finding a voice in the archive, from the library alone."""

import os
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple

import numpy as np

from online_indexer.embedding.voiceprints import contested
from online_indexer.library.scoring import Scorer
from online_indexer.runtime.clock import FRAME_RATE
from online_indexer.store.database import transaction
from online_indexer.store.packing import dequantise
from online_indexer.store.recordings import TIMES, FileState, Stamp

BATCH = 128  # speakers that are scored at once, few enough to stay in the processor's cache
COMPARABLE = "engine = ? AND instr(fingerprint || '+', ? || '+') = 1"  # whichever segmenter follows the +


class Hit(NamedTuple):
    recording: str
    start: float
    end: float
    score: float
    file: FileState  # since it was indexed; if it has changed, the times may no longer hold


class Findings(NamedTuple):
    hits: list[Hit]  # best first
    searched: int  # recordings
    left_out: int  # those that only other engines or models have indexed
    engine: str
    threshold: float

    @property
    def why_left_out(self) -> str:
        return why_left_out(self.left_out, self.engine)


def why_left_out(count: int, engine: str) -> str:
    return (
        f"{count:,} recording{'s' * (count != 1)} indexed by another engine or model cannot be "
        f"searched: run `online-indexer index --engine {engine}` with this model"
    )


def count_recordings(database: Connection, engine: str, fingerprint: str) -> tuple[int, int]:
    """All, and those that this engine and model have indexed."""
    query = f"SELECT count(DISTINCT path), count(*) FILTER (WHERE {COMPARABLE}) FROM recordings"
    return database.execute(query, [engine, fingerprint]).fetchone()


def search(library: Path, engine: str, fingerprint: str, scorer: Scorer, threshold: float | None = None) -> Findings:
    """Every turn of each speaker who scores at least the threshold."""
    threshold = scorer.threshold if threshold is None else threshold
    with transaction(library) as database:
        total, searched = count_recordings(database, engine, fingerprint)
        rows = database.execute(
            f"SELECT id, recording, {scorer.reads} FROM speakers WHERE +recording IN "  # + keeps to the file's order
            f"(SELECT id FROM recordings WHERE {COMPARABLE})",
            [engine, fingerprint],
        )
        passed: dict[int, dict[int, float]] = {}
        while batch := rows.fetchmany(BATCH):
            scores = scorer.score(dequantise([blob for *_, blob in batch], scorer.shape))
            for place in np.flatnonzero(scores >= threshold):
                speaker, recording, _ = batch[place]
                passed.setdefault(recording, {})[speaker] = float(scores[place])
        hits: list[Hit] = []
        for recording, speakers in passed.items():
            query = "SELECT path, fingerprint, size, modified FROM recordings WHERE id = ?"
            path, *stamp = database.execute(query, [recording]).fetchone()
            path = os.fsdecode(path)
            state = Stamp(*stamp).state_of(Path(path))
            scores = np.array(list(speakers.values()))
            for speaker, score in zip(speakers, contested(scores, scores.max()).tolist(), strict=True):
                if score >= threshold:
                    (turns,) = database.execute("SELECT turns FROM speakers WHERE id = ?", [speaker]).fetchone()
                    times = (np.frombuffer(turns, TIMES).reshape(-1, 2) / FRAME_RATE).tolist()
                    hits += (Hit(path, start, end, round(score, 3), state) for start, end in times)
    return Findings(sorted(hits, key=lambda hit: (-hit.score, hit)), searched, total - searched, engine, threshold)
