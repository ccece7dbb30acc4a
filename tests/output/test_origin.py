"""No folder of the user's gets into a log or a report."""

import codecs
import gzip
import re
from base64 import b64decode
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest

from online_indexer.output.log import to_line
from online_indexer.output.origin import start_event, without_folders
from online_indexer.runtime.settings import Settings
from tests.support.meetings import START, TALK, write_log
from tests.support.speech import command

NOW = datetime(2026, 3, 2, tzinfo=UTC)


def test_a_new_log_has_file_names_and_a_whole_device_name():
    start = start_event(NOW, "/home/zoe/talk.wav", Settings(model=Path("/home/zoe/own.npz")))
    assert (start.source, start.settings["model"]) == ("talk.wav", "own.npz")
    start = start_event(NOW, "Mic/Line In", Settings(), source_kind="device")
    assert start.source == "Mic/Line In"
    assert without_folders(log := to_line(start).encode()) == log


@pytest.mark.parametrize("folder", ["/home/zoe/", "C:\\Users\\zoe\\"])
def test_an_older_logs_folders_stay_out_of_its_report(tmp_path, folder):
    start = replace(START, source=f"{folder}talk.wav", settings={"model": f"{folder}own.npz", "latency": 1.0})
    log = write_log(tmp_path / "a.jsonl", [start, *TALK[1:]])
    assert command("report", log, tmp_path / "a.html").returncode == 0
    page = (tmp_path / "a.html").read_text()
    bare = replace(start, source="talk.wav", settings={"model": "own.npz", "latency": 1.0})
    assert not re.search(r"zoe[/\\]", page.partition('id="log"')[0])
    held = gzip.decompress(b64decode(re.search(r'id="log">(.*?)<', page)[1]))
    assert held.decode() == "".join(map(to_line, [bare, *TALK[1:]]))


@pytest.mark.parametrize("before", [codecs.BOM_UTF8, b"# a note\r\n\r\n", "\u00a0".encode()])
def test_the_start_line_is_found_wherever_a_reader_finds_it(before):
    log = before + to_line(replace(START, source="/home/zoe/talk.wav")).encode()
    assert without_folders(log) == log.replace(b"/home/zoe/", b"")
