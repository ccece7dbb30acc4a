"""Enrolling, renaming and forgetting; and the file that holds it all."""

import os
import signal
import sqlite3
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
import soundfile

from online_indexer.embedding.voiceprints import voiceprint_scores
from online_indexer.engine import load_voices
from online_indexer.events import End
from online_indexer.library.speech import read_speech
from online_indexer.output import edits
from online_indexer.output.log import append_to_log, read_log
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.settings import Settings
from online_indexer.store.database import library_path, transaction
from online_indexer.store.people import People, clean_name
from tests.support.meetings import START, turn, write_log
from tests.support.pulse import Room
from tests.support.speech import COMMAND, command, final_turns, refusal
from tests.support.voices import ADA, BO, enrol, recording, talk

AWKWARD = ["=1+1", "<script>", "[bold]", "Zoë O'Neil", "李 雷", "x'); DROP TABLE people; --"]


@pytest.fixture
def library():
    library_path().unlink()
    return library_path()


@pytest.fixture(scope="module")
def voices():
    return load_voices(Settings())


def best_match(library, voices, shared, person):
    reference = enrol(shared, library.with_name(person), someone=person)
    (wanted,) = People(reference).voiceprints(voices).values()
    scores = {
        name: voiceprint_scores(voices, own[None], wanted[None]).item()
        for name, own in People(library).voiceprints(voices).items()
    }
    return max(scores, key=scores.get) if max(scores.values()) > voices.threshold else None


def test_enrolling_again_adds_only_new_speech(shared, library):
    first = command("enroll", "Ada", recording(shared, ADA, 1), "--start", 5, "--end", 15)
    assert first.stdout.startswith("Enrolled Ada")
    (once,) = People(library).listed()
    assert 6 < once.seconds <= 10
    command("enroll", "ADA", recording(shared, ADA, 1), "--start", 5, "--end", 15)
    assert People(library).listed() == [once]
    command("enroll", "ada", recording(shared, ADA, 3))
    (twice,) = People(library).listed()
    assert (twice.name, twice.enrolments) == ("Ada", 2)
    assert twice.seconds > once.seconds + 5
    assert stat.S_IMODE(library.stat().st_mode) == 0o600


def test_the_default_library_is_in_the_data_folder_and_only_enrolling_makes_it(shared, tmp_path, monkeypatch):
    monkeypatch.delenv("ONLINE_INDEXER_LIBRARY")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    assert "nobody is enrolled" in command("voices").stderr
    assert command("replay", recording(shared, ADA, 3), "--speed", "max").returncode == 0
    assert not (tmp_path / "home").exists()
    command("enroll", "Ada", recording(shared, ADA, 3))
    assert list((tmp_path / "home").rglob("*.sqlite")) == [library_path()]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--end", 2], "enrolling needs 3 s"),
        (["--start", 500], "ends at 55.1 s"),
        (["--start", 9, "--end", 3], "--end later"),
        (["--speaker", "S1"], "go together"),
    ],
)
def test_a_bad_enrolment_is_refused_and_stores_nothing(shared, library, options, cause):
    assert cause in refusal("enroll", "Ada", recording(shared, ADA, 1), *options)
    assert not library.exists()


def test_silence_is_too_little_speech(tmp_path, library, voices):
    soundfile.write(tmp_path / "quiet.wav", np.zeros(160_000), 16_000)
    with pytest.raises(IndexerError, match=r"only 0\.0 s"):
        People(library).enrol("Ada", [read_speech(tmp_path / "quiet.wav")], voices)


def test_enrolling_a_speaker_from_a_log(shared, tmp_path, library, voices):
    audio, log = talk(shared, tmp_path / "talk.wav", (BO, 15), (ADA, 20)), tmp_path / "log"
    command("replay", audio, "--speed", "max", "--log", log)
    speaker = final_turns(log)[-1]["speaker"]
    assert "has no speaker S9" in refusal("enroll", "Ada", audio, "--log", log, "--speaker", "S9")
    assert "was made of" in refusal("enroll", "Ada", recording(shared, ADA, 3), "--log", log, "--speaker", speaker)
    assert command("enroll", "Ada", audio, "--log", log, "--speaker", speaker).returncode == 0
    assert 12 < People(library).listed()[0].seconds <= 20
    assert [best_match(library, voices, shared, person) for person in (ADA, BO)] == ["Ada", None]


def test_enrolling_by_name_from_one_channel_of_an_edited_log_names_her_there(shared, tmp_path, library, voices):
    samples, rate = soundfile.read(talk(shared, tmp_path / "talk.wav", (BO, 15), (ADA, 20)))
    soundfile.write(audio := tmp_path / "two.wav", np.stack([samples[::-1], samples], axis=1), rate)
    log = write_log(tmp_path / "log", [START, turn(1, 0, 35, "S1"), End(35, 35, 1, 1)])
    append_to_log(log, [edits.assign(read_log(log), 15, 35, "The guest", new=True)])
    done = command("enroll", "Ada", audio, "--log", log, "--speaker", "the guest", "--channel", 2)
    assert (done.returncode, done.stderr) == (0, "")
    assert 12 < People(library).listed()[0].seconds <= 20
    assert [best_match(library, voices, shared, person) for person in (ADA, BO)] == ["Ada", None]
    assert [each.name for each in read_log(log).turns] == [None, "Ada"]


def test_too_old_an_sqlite_is_refused_before_any_file_is_made(library, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    with pytest.raises(IndexerError, match=r"needs SQLite 3\.32"), transaction(library, "create"):
        pass
    assert not library.exists()


def test_enrolling_from_the_microphone(shared, tmp_path, library, voices):
    with Room() as room:
        process = room.start(COMMAND, "enroll", "Ada", "--device", "pulse")
        room.play(talk(shared, tmp_path / "ada.wav", (ADA, 50)))
        assert process.wait(100) == 0
    assert People(library).listed()[0].seconds == pytest.approx(20, abs=2)
    assert best_match(library, voices, shared, ADA) == "Ada"


def test_awkward_names_stay_text(shared, library, voices):
    speech = read_speech(recording(shared, ADA, 3))
    for name in AWKWARD:
        People(library).enrol(name, [speech], voices)
    listed = command("voices").stdout.splitlines()[1:]
    assert sorted(line.split(maxsplit=3)[3] for line in listed) == sorted(AWKWARD)
    assert clean_name(" Zoe\u0308  O'Neil\n") == "Zoë O'Neil"
    for name in ("", "  ", "a\x1b[2J", "x" * 61, "\udcff"):
        with pytest.raises(IndexerError, match="cannot be a name"):
            clean_name(name)


def test_a_name_loses_direction_controls_and_an_older_one_with_them_is_still_found(shared, library):
    assert clean_name("A\u202eda") == "Ada"
    enrol(shared, library, Ada=ADA, Bo=BO)
    with closing(sqlite3.connect(library)) as database, database:
        database.execute("UPDATE people SET name = ? WHERE name = 'Bo'", ["A\u202eda"])
    people = People(library)
    hers, his = people.enrolments("Ada"), people.enrolments("A\u202eda")
    assert hers != his
    people.forget("Ada")
    assert people.enrolments("Ada") == his


def test_renaming_never_mixes_two_people(shared, tmp_path):
    library = enrol(shared, tmp_path / "other.sqlite", Ada=ADA, Bo=BO)
    assert "enrolled already" in refusal("voices", "rename", "Ada", "bo", "--library", library)
    assert "Cy is not enrolled" in refusal("voices", "rename", "Cy", "Di", "--library", library)
    command("voices", "--library", library, "rename", "ada", "Ada L")
    assert [person.name for person in People(library).listed()] == ["Ada L", "Bo"]


def test_forgetting_leaves_no_trace_in_the_file(shared, library):
    enrol(shared, library, Augusta=ADA, Bo=BO)
    People(library).rename("Augusta", "Lovelace")
    with closing(sqlite3.connect(library)) as database:
        query = "SELECT speech, evidence FROM enrolments JOIN voiceprints ON enrolment = id ORDER BY id"
        (hers, his) = database.execute(query).fetchall()

    def traces(blobs):
        held = b"".join(path.read_bytes() for path in library.parent.iterdir())
        return sum(blob[start : start + 32] in held for blob in blobs for start in range(200, len(blob) - 32, 997))

    assert traces(hers) > 100
    assert command("voices", "forget", "Lovelace").returncode == 0
    assert traces(hers) == 0
    assert b"Lovelace" not in library.read_bytes()
    assert b"Augusta" not in library.read_bytes()
    assert traces(his) > 100


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ("PRAGMA user_version = 3", "newer format 3"),
        ("PRAGMA application_id = 0", "another program's"),
        (None, "not a"),
    ],
)
def test_a_file_that_is_not_ours_is_refused_and_left_alone(shared, library, damage, cause):
    if damage:
        with closing(sqlite3.connect(enrol(shared, library, Ada=ADA))) as database:
            database.execute(damage)
    else:
        library.write_text("Minutes of the meeting\n" * 50)
    before = library.read_bytes()
    assert cause in refusal("enroll", "Bo", recording(shared, BO, 1))
    with pytest.raises(IndexerError, match=cause):
        People(library).listed()
    assert library.read_bytes() == before


def test_several_processes_can_make_and_fill_one_library(shared, library):
    def work(name):
        return command("enroll", name, recording(shared, ADA, 3)).returncode

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(work, "ABCD")) == [0] * 4
    assert [person.name for person in People(library).listed()] == list("ABCD")


def test_a_kill_in_the_middle_of_a_write_loses_only_that_write(shared, library):
    enrol(shared, library, Ada=ADA)
    before = library.read_bytes()
    script = """if True:
        import os
        from online_indexer.store.database import library_path, transaction
        with transaction(library_path(), "change") as database:
            database.execute("DELETE FROM people")
            database.execute("INSERT INTO people VALUES (7, randomblob(9000000))")
            os.kill(os.getpid(), 9)"""
    assert subprocess.run([sys.executable, "-c", script], env=os.environ).returncode == -signal.SIGKILL
    assert library.read_bytes() != before
    assert [person.name for person in People(library).listed()] == ["Ada"]
    assert library.read_bytes() == before
