"""Nothing that failed to be stored, or was erased, stays in the file."""

import resource
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from online_indexer.library.library import Library
from online_indexer.runtime.errors import IndexerError
from online_indexer.store.database import transaction

WRITE = """
import os, sys, pathlib
from online_indexer.store.database import transaction
with transaction(pathlib.Path(sys.argv[1]), "create") as database:
    person = database.execute("INSERT INTO people VALUES (NULL, 'Cy')").lastrowid
    database.execute("INSERT INTO enrolments VALUES (NULL, ?, 9, ?)", [person, b"her speech" * 500_000])
    os.kill(os.getpid(), 9)
"""


@pytest.fixture
def library(tmp_path):
    """Ada's and Bo's enrolments are 2 MB each of their own names."""
    with transaction(tmp_path / "library", "create") as database:
        for name in ("Ada's", "Bo's!"):
            person = database.execute("INSERT INTO people VALUES (NULL, ?)", [name[:-2].strip("'")]).lastrowid
            database.execute("INSERT INTO enrolments VALUES (NULL, ?, 9, ?)", [person, name.encode() * 400_000])
    return Library(tmp_path / "library")


@pytest.mark.parametrize("failure", ["full disk", "kill"])
@pytest.mark.parametrize("written_before", [False, True])
def test_a_failed_write_leaves_nothing_in_pages_that_were_freed(library, failure, written_before):
    if written_before:  # from then on the file shrinks in steps, and not by a whole VACUUM
        with transaction(library.path, "change") as database:
            database.execute("INSERT INTO enrolments VALUES (99, 2, 9, zeroblob(50000))")
        library.forget("Bo", 99)
        library.rename("Bo", "Bo")
    library.forget("Ada")
    limit = library.path.stat().st_size + 100_000 if failure == "full disk" else resource.RLIM_INFINITY
    done = subprocess.run(
        [sys.executable, "-c", WRITE, library.path],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        capture_output=True,
    )
    assert b"cannot use the library" in done.stderr if failure == "full disk" else done.returncode == -signal.SIGKILL
    assert [person.name for person in library.people()] == ["Bo"]
    assert not any(b"her speech" in path.read_bytes() for path in library.path.parent.iterdir())


def test_forgetting_needs_almost_no_disk(library, monkeypatch):
    journal, connect, sizes = library.path.with_name("library-journal"), sqlite3.connect, []

    def watched(*arguments, **options):
        database = connect(*arguments, **options)
        database.set_trace_callback(lambda _: journal.exists() and sizes.append(journal.stat().st_size))
        return database

    monkeypatch.setattr(sqlite3, "connect", watched)
    before = library.path.stat().st_size
    library.forget("Ada")
    assert 0 < max(sizes) + np.clip(library.path.stat().st_size - before, 0, None) < 100_000
    assert b"Ada" not in library.path.read_bytes()
    with closing(connect(library.path)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert database.execute("SELECT speech FROM enrolments").fetchall() == [(b"Bo's!" * 400_000,)]


def test_forgetting_also_reaches_what_was_left_in_free_pages_before(library):
    with closing(sqlite3.connect(library.path)) as database:
        database.executescript("PRAGMA secure_delete = OFF; PRAGMA foreign_keys = ON; DELETE FROM people WHERE id = 1")
    assert b"Ada's" in library.path.read_bytes()
    with pytest.raises(IndexerError, match="not enrolled"):
        library.forget("Ada")
    assert b"Ada'sAda's" not in library.path.read_bytes()
