"""The library's file: private, versioned, and changed only in transactions."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal

from online_indexer.runtime.errors import IndexerError
from online_indexer.store.free_pages import begin_without_free_pages, zero_free_pages

LIBRARY_FORMAT = 1
APPLICATION_ID = int.from_bytes(b"OIdx")
OLDEST_SQLITE = (3, 32)
PATIENCE = 60  # seconds to wait for another process

SCHEMA = (
    "CREATE TABLE people (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE)",
    """CREATE TABLE enrolments (
        id INTEGER PRIMARY KEY AUTOINCREMENT, person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
        seconds REAL NOT NULL, speech BLOB NOT NULL)""",
    """CREATE TABLE voiceprints (
        enrolment INTEGER NOT NULL REFERENCES enrolments ON DELETE CASCADE, fingerprint TEXT NOT NULL,
        evidence BLOB NOT NULL, PRIMARY KEY (enrolment, fingerprint))""",
    """CREATE TABLE recordings (
        id INTEGER PRIMARY KEY AUTOINCREMENT, path BLOB NOT NULL, engine TEXT NOT NULL, fingerprint TEXT NOT NULL,
        size INTEGER NOT NULL, modified INTEGER NOT NULL, duration REAL NOT NULL, UNIQUE (path, engine))""",
    """CREATE TABLE speakers (
        id INTEGER PRIMARY KEY, recording INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE,
        voiceprint BLOB NOT NULL, turns BLOB NOT NULL, evidence BLOB NOT NULL)""",
    "CREATE INDEX speakers_by_recording ON speakers (recording)",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {LIBRARY_FORMAT}",
)

Access = Literal["read", "erase", "change", "create"]


def library_path(given: Path | str | None = None) -> Path:
    """The library that was asked for, or else the user's own."""
    if chosen := given or os.environ.get("ONLINE_INDEXER_LIBRARY"):
        return Path(chosen).expanduser()
    from platformdirs import user_data_path

    return user_data_path("online-indexer", appauthor=False) / "library.sqlite"


@contextmanager
def transaction(path: Path, access: Access = "read") -> Iterator[sqlite3.Connection]:
    """All that is done within it happens whole or not at all, and sees one state of the library.

    "erase" is for deleting alone. It needs almost no disk, and afterwards overwrites all that was ever deleted.
    """
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise IndexerError(
            f"the library needs SQLite {'.'.join(map(str, OLDEST_SQLITE))} or later, and this Python has "
            f"{sqlite3.sqlite_version}: use a Python with a newer one"
        )
    try:
        if access == "create":
            _claim(path)
        elif not path.exists():
            raise IndexerError(f"there is no library at {path}: enroll a voice or index a recording, or check the path")
        # Even a reader opens it for writing if it can, to roll back what a killed process left half done.
        # The path is not given as a URI, in which SQLite refuses the host of a UNC path.
        with closing(sqlite3.connect(path.absolute(), timeout=PATIENCE, isolation_level=None)) as database:
            database.execute("PRAGMA foreign_keys = ON")
            database.execute(f"PRAGMA query_only = {access == 'read'}")
            database.execute(f"PRAGMA secure_delete = {'FAST' if access == 'erase' else 'ON'}")
            if _is_blank(database, path) and access != "create":
                with closing(sqlite3.connect(":memory:")) as stand_in:
                    yield _furnished(stand_in)
                return
            if access in ("read", "erase"):
                database.execute("BEGIN" if access == "read" else "BEGIN IMMEDIATE")
            else:
                begin_without_free_pages(database)
            if _is_blank(database, path):
                path.chmod(0o600)
                _furnished(database)
            try:
                yield database
                database.execute("COMMIT")
            finally:
                if access == "erase":  # also if there was nothing to delete, as after a kill between these two steps
                    database.rollback()
                    zero_free_pages(database)
    except sqlite3.OperationalError as error:
        raise IndexerError(f"cannot use the library {path} ({error}): check the file and its disk") from error
    except sqlite3.DatabaseError as error:
        raise IndexerError(f"{path} is not a library, or is damaged ({error}): check the path") from error


def _claim(path: Path) -> None:
    """Create the file ourselves, so that it is private from its first byte. SQLite gives its journal the same mode."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)
    except OSError as error:
        raise IndexerError(f"cannot create the library {path} ({error.strerror}): choose another place") from error


def _is_blank(database: sqlite3.Connection, path: Path) -> bool:
    application, version, tables = database.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if not (application or version or tables):
        return True
    if application != APPLICATION_ID:
        raise IndexerError(f"{path} is another program's database, not a library: check the path")
    if version > LIBRARY_FORMAT:
        raise IndexerError(f"{path} is a library in the newer format {version}: upgrade online-indexer")
    return False


def _furnished(database: sqlite3.Connection) -> sqlite3.Connection:
    for statement in SCHEMA:
        database.execute(statement)
    return database
