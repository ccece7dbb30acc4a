"""Whatever is made of a recording that cannot be read whole comes with the cause."""

import pytest
import soundfile

from online_indexer.audio.file import DAMAGED, TRUNCATED
from online_indexer.runtime.clock import RATE
from tests.support.engines import demo_samples
from tests.support.speech import command


def remarks(folder, words):
    done = command(*words.split(), cwd=folder)
    assert done.returncode == 0, done.stderr
    return done.stderr


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("damage")
    for name in ("whole.flac", "cut.wav"):
        soundfile.write(folder / name, demo_samples(20), RATE)
    (folder / "cut.wav").write_bytes((folder / "cut.wav").read_bytes()[:400_000])
    content = bytearray((folder / "whole.flac").read_bytes())
    content[100_000:101_000] = bytes(1000)
    (folder / "damaged.flac").write_bytes(content)
    remarks(folder, "diarize whole.flac --log whole.jsonl")
    remarks(folder, "diarize cut.wav --log cut.jsonl")
    remarks(folder, "index whole.flac --library archive.sqlite")
    return folder


@pytest.mark.parametrize(
    "words",
    [
        "tracks cut.jsonl cut.wav tracks",
        "report cut.jsonl cut.html --audio cut.wav",
        "enroll Ada cut.wav --force --library people.sqlite",
        "find --like cut.wav --library archive.sqlite",
    ],
)
def test_a_truncated_recording_is_named_once(folder, words):
    assert remarks(folder, words).count(f"cut.wav could not be read whole: {TRUNCATED}") == 1


def test_of_several_files_only_the_bad_one_is_named(folder):
    remarks(folder, "diarize --together whole.flac cut.wav --log both.jsonl")
    (line,) = remarks(folder, "tracks both.jsonl whole.flac cut.wav both").splitlines()
    assert ("cut.wav could not" in line, "whole.flac" in line) == (True, False)


def test_the_page_tells_of_damage_that_its_log_does_not_know(folder):
    assert DAMAGED in remarks(folder, "report whole.jsonl damaged.html --audio damaged.flac")
    assert remarks(folder, "report whole.jsonl whole.html --audio whole.flac") == ""
    told = ["may be silent" in (folder / name).read_text() for name in ("damaged.html", "whole.html")]
    assert told == [True, False]
