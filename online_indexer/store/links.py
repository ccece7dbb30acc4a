"""Which recordings each transcript is of. A log of several files is linked through its tracks, one for each file."""

import os
from pathlib import Path
from sqlite3 import Connection

# The ids of the transcripts that are linked to the recording at :path.
LINKED_TO = (
    "SELECT id FROM transcripts WHERE recording = :path UNION SELECT transcript FROM tracks WHERE recording = :path"
)
# The ids of the linked transcripts whose speakers have not been compared with the present enrolments.
TO_NAME = """SELECT id FROM transcripts WHERE recording IS NOT NULL AND NOT named UNION
    SELECT id FROM tracks CROSS JOIN transcripts ON id = transcript WHERE tracks.recording IS NOT NULL AND NOT named"""


def unlink(database: Connection, recording: Path) -> None:
    """The recording's transcripts lose the links to it, and the people who were recognised in it."""
    key = {"path": os.fsencode(recording)}
    database.execute(f"UPDATE transcript_speakers SET person = NULL WHERE transcript IN ({LINKED_TO})", key)
    database.execute(f"UPDATE transcripts SET named = 0 WHERE id IN ({LINKED_TO})", key)
    for table in ("transcripts", "tracks"):
        database.execute(f"UPDATE {table} SET recording = NULL WHERE recording = :path", key)


def rename(database: Connection, old: Path, new: Path) -> None:
    """All that is stored of a recording or a log, and every link to it, gets its new path."""
    places = ("recordings", "path"), ("transcripts", "path"), ("transcripts", "recording"), ("tracks", "recording")
    for table, column in places:
        database.execute(f"UPDATE {table} SET {column} = ? WHERE {column} = ?", [os.fsencode(new), os.fsencode(old)])


def take_back_names(database: Connection, log: Path) -> None:
    """The words that `index --transcribe` made of a log's recordings lose the names that it lent them."""
    borrowers = """SELECT id FROM transcripts WHERE path != :path AND path IN (
        SELECT recording FROM transcripts WHERE path = :path UNION
        SELECT tracks.recording FROM tracks JOIN transcripts ON id = transcript WHERE path = :path)"""
    lent, key = f"name IS NOT NULL AND transcript IN ({borrowers})", {"path": os.fsencode(log)}
    renamed = f"SELECT transcript FROM transcript_speakers WHERE {lent}"
    database.execute(f"UPDATE transcripts SET named = 0 WHERE id IN ({renamed})", key)
    database.execute(f"UPDATE transcript_speakers SET name = NULL, folded_name = NULL WHERE {lent}", key)
