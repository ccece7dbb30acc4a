import json
from dataclasses import replace
from pathlib import Path

import pytest

from online_indexer.events import End, Gap, Label
from online_indexer.output import exports
from online_indexer.output.log import read_log, to_line
from online_indexer.runtime import files
from online_indexer.runtime.errors import IndexerError
from tests.support.meetings import AWKWARD_NAMES, SAMPLE_LOG, START, named, turn, write_log

SAMPLE = SAMPLE_LOG.read_text()
LINES = SAMPLE.splitlines(keepends=True)


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "a.jsonl").write_bytes(text.encode(encoding))
        return read_log(tmp_path / "a.jsonl")

    return read


def test_a_log_of_format_1_is_still_read():
    timeline = read_log(SAMPLE_LOG)
    assert [(each.start, each.end, each.speaker) for each in timeline.turns] == [
        (0.5, 7.25, "S1"),
        (7.8, 15.0, "S2"),
        (18.0, 22.0, "S1"),
        (21.5, 24.0, "S2"),
    ]
    assert timeline.name_of("S2") == "Zoë O'Neil"
    assert timeline.gaps == [Gap(15.0, 17.5, "paused")]
    assert timeline.start.source == "planning.flac"
    assert timeline.end == End(25.0, 20.45, 2, 4)


def test_a_log_that_the_first_release_wrote_gives_the_rttm_that_it_wrote():
    log = SAMPLE_LOG.with_name("discussion-format-1.jsonl")
    timeline = read_log(log)
    assert timeline.start.format == 1
    assert exports.rttm(timeline, "discussion") == log.with_suffix(".rttm").read_text()


def test_what_is_written_is_read_back(tmp_path):
    names = [*AWKWARD_NAMES, "two\nlines", "\x1b[2J"]
    events = named(names)
    events.insert(1, Label(0, 0.3, "S1", True))
    timeline = read_log(write_log(tmp_path / "a.jsonl", events))
    assert (timeline.start, timeline.end) == (START, events[-1])
    assert [timeline.name_of(each.speaker) for each in timeline.turns] == names


def test_a_line_begins_with_its_type_and_may_hold_paths():
    line = to_line(replace(START, settings={"model": Path("mine.npz")}))
    assert line.startswith('{"type": "start", "format": 3,')
    assert json.loads(line)["settings"] == {"model": "mine.npz"}


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + SAMPLE,
        SAMPLE.replace("\n", "\r\n"),
        SAMPLE.replace("\n", "\r"),
        SAMPLE.replace("\n", " \t\n\n\t").replace(", ", ",\t"),
        "# Monday\n" + SAMPLE.replace("\n", "\n// checked\n"),
        SAMPLE.replace("\\u00eb", "ë").rstrip(),
        SAMPLE.replace('"id"', '"remark": "a field from a later version", "id"'),
        SAMPLE.replace('"id": 1,', '"id": 1.0,'),
    ],
    ids=["bom", "crlf", "cr", "white space", "comments", "no last newline", "unknown field", "1.0 for 1"],
)
def test_as_editors_save_it(read, text):
    timeline, clean = read(text), read_log(SAMPLE_LOG)
    assert (timeline.turns, timeline.start, timeline.end) == (clean.turns, clean.start, clean.end)


@pytest.mark.parametrize("after", ["", "\n", "\0\0\0"])
def test_a_last_line_torn_anywhere_is_left_out(read, after):
    whole = "".join(LINES[:-2])
    for cut in range(len(LINES[-2]) - 1):
        timeline = read(whole + LINES[-2][:cut] + after)
        assert [each.id for each in timeline.turns] == [1, 2, 3]
        assert timeline.end is None


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (LINES[2][:40], "not a JSON event"),
        ("[" * 50_000, "not a JSON event"),
        ("[1, 2]", '"type" is one of'),
        (LINES[2].replace("turn", "trun"), '"type" is one of'),
        (LINES[2].replace('"end": 4.0, ', ""), '"end" is missing'),
        (LINES[2].replace("4.0", '"4,0"'), '"end" cannot be "4,0"'),
        (LINES[2].replace("4.0", "NaN"), '"end" cannot be NaN'),
        (LINES[2].replace("4.0", "1e300"), '"end" cannot be'),
        (LINES[2].replace("4.0", "0.1"), "is before"),
        (LINES[2].replace('"S1"', "1"), '"speaker" cannot be 1'),
        (LINES[1].replace("established", "gone"), '"state" cannot be'),
        (LINES[0], "a second log"),
        ("x" * (files.MAX_LINE + 1), "longer than 65,536"),
    ],
    ids=range(13),
)
def test_a_bad_line_is_named_by_file_and_number(read, line, cause):
    with pytest.raises(IndexerError, match=rf"a\.jsonl, line 3: .*{cause}"):
        read("".join([LINES[0], "\n", line.rstrip() + "\n", *LINES[1:]]))


def test_a_mistyped_last_line_is_not_taken_for_a_torn_one(read):
    with pytest.raises(IndexerError, match="line 14: not a JSON event"):
        read(SAMPLE.replace("4}", "4,}"))


def test_no_turn_may_follow_the_end(read):
    with pytest.raises(IndexerError, match="line 15: a second log"):
        read(SAMPLE + to_line(turn(1, 0, 1, "S9")))


def test_a_newer_format_is_refused_before_its_fields_are_looked_at(read):
    with pytest.raises(IndexerError, match=r"format 4.*upgrade"):
        read('{"type": "start", "format": 4}\n')


def test_what_is_no_log_is_refused(read, tmp_path):
    with pytest.raises(IndexerError, match="holds no events"):
        read("\n")
    with pytest.raises(IndexerError, match="line 1: not a JSON event"):
        read("SPEAKER a 1 0 1 <NA> <NA> S1 <NA> <NA>\n")
    with pytest.raises(IndexerError, match="save it as UTF-8"):
        read(SAMPLE, "utf-16")
    with pytest.raises(IndexerError, match=r"cannot read .*No such file"):
        read_log(tmp_path / "missing.jsonl")


def test_only_new_files_are_written(tmp_path):
    files.write(tmp_path / "a.txt", ["first"])
    with pytest.raises(IndexerError, match="already exists"):
        files.write(tmp_path / "a.txt", ["second"])
    assert (tmp_path / "a.txt").read_text() == "first"
    assert (tmp_path / "a.txt").stat().st_mode & 0o777 == 0o600
    with pytest.raises(IndexerError, match="cannot write"):
        files.create(tmp_path / "missing" / "a.txt")


def test_a_write_that_fails_leaves_no_file(tmp_path):
    def parts():
        yield "half"
        raise OSError(28, "No space left on device")

    with pytest.raises(IndexerError, match="No space left"):
        files.write(tmp_path / "a.txt", parts())
    assert not (tmp_path / "a.txt").exists()
