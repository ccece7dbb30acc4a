"""The library's file: private, versioned, and changed only in transactions."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal

from online_indexer.runtime.errors import IndexerError
from online_indexer.store.free_pages import begin_without_free_pages, zero_free_pages
from online_indexer.store.schema import ADDITIONS, LIBRARY_FORMAT

APPLICATION_ID = int.from_bytes(b"OIdx")
OLDEST_SQLITE = (3, 32)
PATIENCE = 60  # seconds to wait for another process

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
    A file of an older format is read as it is. The first change migrates it, as a part of the same transaction.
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
            database.execute(f"PRAGMA secure_delete = {'FAST' if access == 'erase' else 'ON'}")
            version = _format(database, path)
            if access == "read" or (not version and access != "create"):
                if _lacking(database):
                    database.execute("ATTACH ':memory:' AS stand_in")
                    _add_tables(database, "stand_in")
                database.execute(f"PRAGMA query_only = {access == 'read'}")
                database.execute("BEGIN")
                yield database
                return
            if access == "erase":
                database.execute("BEGIN IMMEDIATE")
            else:
                begin_without_free_pages(database)
            _migrate(database, path)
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


def _format(database: sqlite3.Connection, path: Path) -> int:
    """0 for a blank file."""
    application, version, tables = database.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if not (application or version or tables):
        return 0
    if application != APPLICATION_ID:
        raise IndexerError(f"{path} is another program's database, not a library: check the path")
    if version > LIBRARY_FORMAT:
        raise IndexerError(f"{path} is a library in the newer format {version}: upgrade online-indexer")
    return version


def _migrate(database: sqlite3.Connection, path: Path) -> None:
    """The format is read again, as another process may have migrated the file while this one waited to write."""
    if (version := _format(database, path)) < LIBRARY_FORMAT:
        if not version:
            path.chmod(0o600)
        database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        database.execute(f"PRAGMA user_version = {LIBRARY_FORMAT}")
    _add_tables(database, "main")


def _lacking(database: sqlite3.Connection) -> list[str]:
    """The statements that make the tables which the file does not have yet."""
    present = {name for (name,) in database.execute("SELECT name FROM main.sqlite_master")}
    return [statement for first, group in ADDITIONS.items() if first not in present for statement in group]


def _add_tables(database: sqlite3.Connection, schema: str) -> None:
    for statement in _lacking(database):
        database.execute(statement.format(schema))
