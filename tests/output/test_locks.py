"""Commands that change one log at the same time."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from online_indexer.events import Edit, Speaker
from online_indexer.output import edits, locks
from online_indexer.output.log import append_to_log, editing, read_log
from online_indexer.output.names import distinct_names
from online_indexer.runtime.errors import IndexerError
from tests.support.meetings import TALK, write_log
from tests.support.speech import COMMAND


@pytest.fixture
def log(tmp_path):
    return write_log(tmp_path / "a.jsonl", TALK)


def test_an_edit_waits_for_another_and_is_checked_against_its_result(log):
    with editing(log) as (timeline, append):
        other = subprocess.Popen([COMMAND, "edit", log, "merge", "S1", "S3"], stderr=subprocess.PIPE, text=True)
        with pytest.raises(subprocess.TimeoutExpired):
            other.wait(1.5)
        append([edits.merge(timeline, "S3", "S1")])
    assert "no speaker S3" in other.communicate()[1]
    assert list(read_log(log).totals) == ["S1", "S2"]


def test_newcomers_who_are_added_at_once_stay_apart_and_no_lock_file_is_left(log):
    def add(second):
        with editing(log) as (timeline, append):
            append([edits.assign(timeline, second, second + 0.5, f"Guest {second}", new=True)])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add, range(8)))
    assert len(read_log(log).totals) == 3 + 8
    assert list(log.parent.iterdir()) == [log]


def test_a_run_keeps_out_another_under_any_name_but_not_an_edit(log, monkeypatch):
    (link := log.with_name("link.jsonl")).symlink_to(log)
    with locks.run_lock(log):
        with pytest.raises(IndexerError, match="another run is still writing"), locks.run_lock(link):
            pass
        append_to_log(log, [Edit("name", "S1", name="Ada")])
    monkeypatch.setattr(locks, "EDIT_WAIT_SECONDS", 0.1)
    with locks.run_lock(link), editing(log), pytest.raises(IndexerError, match="another command is still changing"):
        append_to_log(log, [Edit("undo")])
    assert read_log(log).name_of("S1") == "Ada"


MERGE, UNDO = Edit("merge", "S3", "S1"), Edit("undo")


@pytest.mark.parametrize(
    ("raced", "speakers"),
    [
        ([MERGE, Edit("name", "S3", name="Cy")], "Cy S2 Cy Cy S2"),
        ([Edit("name", "S1", name="Al"), MERGE, Edit("name", "S3", name="Cy")], "Al S2 Al Al S2"),
        ([MERGE, Edit("merge", "S1", "S3")], "S1 S2 S1 S1 S2"),
        ([MERGE, MERGE, UNDO, UNDO], "S1 S2 S1 S3 S2"),
        ([MERGE, Edit("merge", "S2", "S3")], "S1 S1 S1 S1 S1"),
        ([MERGE, Edit("assign", into="S3", start=10, end=11)], "S1 S1 S1 S1 S2"),
        ([MERGE, UNDO, UNDO], "S1 S2 S1 S3 S2"),
        ([Edit("assign", None, "S4", "Di", 10, 11), UNDO, Edit("name", "S4", name="Do")], "S1 S2 S1 S3 S2"),
        ([Edit("assign", into="S1", start=16, end=21), Edit("name", "S3", name="Cy")], "S1 S2 S1 S1 S2"),
        ([Speaker("S3", "merged", into="S1"), Edit("name", "S3", name="Cy")], "Cy S2 Cy Cy S2"),
    ],
)
def test_a_log_that_was_edited_without_a_lock_is_read(tmp_path, raced, speakers):
    timeline = read_log(write_log(tmp_path / "a.jsonl", [*TALK[:-1], *raced]))
    assert [distinct_names(timeline)[turn.speaker] for turn in timeline.turns] == speakers.split()
