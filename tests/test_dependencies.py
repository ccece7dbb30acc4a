"""Short runs through the libraries that no other quick test calls. `.ci/versions` runs them on other versions."""

from zipfile import ZipFile

from online_indexer.output.log import read_log
from online_indexer.runtime.bundled import bundled
from tests.support.meetings import TALK, write_log
from tests.support.speech import command, excerpt
from tests.support.whisper import whisper_folder

DEMO = bundled("demos/discussion.opus")


def succeeds(*words):
    done = command(*words)
    assert done.returncode == 0, done.stderr


def test_tiers_are_written(tmp_path):
    log = write_log(tmp_path / "talk.jsonl", TALK)
    for name, tier in {"talk.TextGrid": 'name = "S1"', "talk.eaf": 'TIER_ID="S1"'}.items():
        succeeds("export", log, tmp_path / name)
        assert tier in (tmp_path / name).read_text(encoding="utf-8")


def test_two_processes_share_a_folder(tmp_path):
    for name in "ab":
        excerpt(tmp_path / f"{name}.wav", DEMO, seconds=3)
    succeeds("diarize", tmp_path, "--out", tmp_path / "out", "--jobs", 2)
    assert all(read_log(tmp_path / "out" / f"{name}.jsonl").turns for name in "ab")


def test_words_are_recognised_and_written_as_a_word_document(tmp_path):
    talk, log = excerpt(tmp_path / "talk.wav", DEMO, seconds=3.1), tmp_path / "talk.jsonl"
    succeeds("diarize", talk, "--log", log, "--transcribe", "--asr-model", whisper_folder())
    succeeds("export", log, tmp_path / "talk.docx")
    with ZipFile(tmp_path / "talk.docx") as document:
        assert b"morning" in document.read("word/document.xml")
