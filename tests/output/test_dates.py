"""The meeting's date is the recording's or the user's, and never the day of processing."""

from dataclasses import replace

import pytest

from online_indexer import IndexerError, read_log
from online_indexer.output import edits
from online_indexer.output.minutes import markdown
from online_indexer.output.timeline import Timeline
from tests.support.meetings import START, TALK
from tests.support.speech import command, ffmpeg


def date_line(timeline):
    return next((line for line in markdown(timeline, "a").splitlines() if line.startswith("Date")), None)


@pytest.mark.parametrize(
    ("settings", "line"),
    [
        ({"source_kind": "device"}, "Date: 2 March 2026, 09:30"),
        ({"source_kind": "file"}, None),
        ({"source_kind": "pipe"}, None),
        ({"source_kind": "file", "recorded_at": "2021-05-04"}, "Date: 4 May 2021"),
    ],
)
def test_only_a_live_runs_start_is_the_meetings_date(settings, line):
    start = replace(START, started_at="2026-03-02T09:30:00", settings=settings)
    assert date_line(Timeline([start, *TALK[1:]])) == line


def test_the_user_sets_the_date_at_once_or_afterwards_and_can_take_it_back(tmp_path):
    audio, log = tmp_path / "a.m4a", tmp_path / "a.jsonl"
    ffmpeg("-f", "lavfi", "-i", "sine=d=1", "-metadata", "creation_time=2021-05-04T10:30:00Z", audio)
    assert command("diarize", audio, "--log", log, "--date", "2020-01-31").returncode == 0
    assert date_line(read_log(log)) == "Date: 31 January 2020"
    assert command("edit", log, "date", "2020-02-01 09:05").stdout == "The date is 1 February 2020, 09:05\n"
    timeline = read_log(log)
    assert date_line(timeline) == "Date: 1 February 2020, 09:05"
    timeline.apply(edits.date(""))
    assert date_line(timeline) is None
    for _ in range(3):
        timeline.apply(edits.undo(timeline))
    assert date_line(timeline) == "Date: 4 May 2021, 10:30 UTC"


@pytest.mark.parametrize("text", ["02/03/2026", "2026-02-30", "2026", "20260302", "2026-03-02 25:00"])
def test_an_ambiguous_or_impossible_date_is_refused(text):
    with pytest.raises(IndexerError, match="is no date"):
        edits.date(text)
