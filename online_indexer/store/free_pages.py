"""Keeping speech and voiceprints out of the pages that SQLite has freed, where no DELETE can reach them."""

import sqlite3

INCREMENTAL = 2  # a value of PRAGMA auto_vacuum
FILLER_PAGES = 256  # in one row of zeros


def begin_without_free_pages(database: sqlite3.Connection) -> None:
    """Start a write in a file that has no free page.

    SQLite does not journal a free page that it reuses, so what a failed write put there would outlast the rollback.
    Pages that it appends are cut off again.
    """
    database.execute("BEGIN IMMEDIATE")
    while _pragma(database, "freelist_count"):  # again if another process erased something meanwhile
        database.execute("ROLLBACK")
        if _pragma(database, "auto_vacuum") == INCREMENTAL:
            database.executescript("PRAGMA incremental_vacuum")
        else:
            database.executescript("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
        database.execute("BEGIN IMMEDIATE")


def zero_free_pages(database: sqlite3.Connection) -> None:
    """Overwrite every free page, by filling it and freeing it again. As none is journalled, it needs almost no disk."""
    database.execute("PRAGMA secure_delete = ON")
    database.execute("BEGIN IMMEDIATE")
    if _pragma(database, "freelist_count"):
        database.execute("CREATE TABLE filler (zeros BLOB)")
        while free := _pragma(database, "freelist_count"):
            size = max(min(free - 1, FILLER_PAGES), 1) * (_pragma(database, "page_size") - 4)  # less each page's link
            database.execute("INSERT INTO filler VALUES (zeroblob(?))", [size])
        database.execute("DROP TABLE filler")
    database.execute("COMMIT")


def _pragma(database: sqlite3.Connection, name: str) -> int:
    return database.execute(f"PRAGMA {name}").fetchall()[0][0]
