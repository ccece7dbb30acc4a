"""The Library class: enrolling, indexing and finding from Python."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

from online_indexer import Engine, Indexer, IndexerError
from online_indexer.embedding.model import Model
from online_indexer.events import End, Turn
from online_indexer.frontend.networks import Networks, bundled_networks
from online_indexer.library.library import Library
from online_indexer.output.log import to_line
from online_indexer.roster.tuning import tuning_text
from online_indexer.runtime.bundled import bundled
from online_indexer.runtime.clock import RATE
from online_indexer.store.database import transaction
from tests.support.engines import demo_samples, engine_options, final_turns, index, segmenter_file
from tests.support.speech import command, refusal
from tests.support.voices import ADA, BO, recording

DEMO = bundled("demos/discussion.opus")
JOHN = [(12.6, 26.0), (29.2, 33.2), (47.0, 48.2), (66.3, 72.7)]  # his turns in it


@pytest.fixture
def library(tmp_path):
    return Library(tmp_path / "100% #1?" / "library.sqlite")


def save(path, start, end):
    path.parent.mkdir(exist_ok=True)
    soundfile.write(path, demo_samples()[start * RATE : end * RATE], RATE)
    return path


def test_enrol_index_find_rename_and_forget(library, tmp_path):
    stereo = np.repeat(demo_samples()[13 * RATE : 25 * RATE, None], 2, axis=1)
    person, left_out = library.enroll("John", stereo, np.zeros(RATE))
    assert (person.name, person.enrolments, left_out) == ("John", 1, ["the audio"])
    talk, seen = save(tmp_path / "talk.wav", 57, 73), []
    outcome = library.index(talk, tmp_path / "absent.wav", progress=lambda _, due: seen.append(due))
    assert (outcome.indexed, len(outcome.failed), seen) == ([talk], 1, [2, 2])
    assert library.index().unchanged == [talk]
    library.rename("john", "Jon")
    for findings in (library.find("Jon"), library.find(like=stereo), library.find(like=DEMO, start=13, end=25)):
        assert [findings.hits[0].start, findings.hits[-1].end] == pytest.approx([9.3, 15.7], abs=0.7)
    assert {turn.name for turn in final_turns(index(stereo, library=library))} == {"Jon"}
    library.forget("Jon")
    assert (library.people(), library.remove(tmp_path), library.recordings()) == ([], 1, [])


def test_several_people_are_refused_unless_the_user_insists(library):
    with pytest.raises(IndexerError, match=r"discussion\.opus sounds like several people"):
        library.enroll("John", DEMO, end=46)
    assert not library.path.exists()
    assert library.enroll("John", DEMO, end=46, force=True).person.seconds > 30


def test_a_reader_who_quotes_someone_in_another_voice_is_one_person(shared, library):
    assert library.enroll("Di", recording(shared, "librispeech-1898", 2), end=25).person.seconds > 10


def test_a_recording_that_is_not_the_logs_is_refused_unless_the_user_insists(library, tmp_path):
    (log := tmp_path / "log").write_text("".join(map(to_line, [Turn(1, 0, 60, "S1", None, 1), End(60, 60, 1, 1)])))
    clip = save(tmp_path / "clip.wav", 13, 25)
    with pytest.raises(IndexerError, match="that the log was made of"):
        library.enroll("John", clip, log=log, speaker="S1")
    assert library.enroll("John", clip, log=log, speaker="S1", force=True).person.seconds > 8


def test_other_networks_make_an_index_stale_and_leave_it_searchable(library, tmp_path):
    arrays = bundled_networks().arrays()
    arrays["speaker_biases_0"] += 0.01
    with (model := tmp_path / "model.npz").open("wb") as file:
        replace(Model.load(), networks=Networks.from_arrays(arrays)).save(file)
    library.index(clip := save(tmp_path / "clip.wav", 13, 25))
    retrained = Library(library.path, model=model)
    assert (retrained.index().indexed, retrained.index().unchanged) == ([clip], [clip])
    assert library.find(like=clip).hits


def test_another_voice_is_refused_and_a_forced_enrolment_can_be_taken_back(shared, library):
    hers, again, his = recording(shared, ADA, 1), recording(shared, ADA, 3), recording(shared, BO, 2)
    with pytest.raises(IndexerError, match="does not sound like the recordings before it"):
        library.enroll("Ada", again, his)
    library.enroll("Ada", hers, end=20)
    library.enroll("Ada", again)
    honest, where = library.enrolments("Ada"), ("--library", library.path)
    assert "does not sound like the enrolled ada" in refusal("enroll", "ada", his, *where)
    assert command("enroll", "Ada", his, "--force", *where).returncode == 0
    assert [line.split()[0] for line in command("voices", "show", "Ada", *where).stdout.splitlines()[1:]] == list("123")
    assert "Erased enrolment 3 of Ada" in command("voices", "forget", "Ada", "--enrolment", 3, *where).stdout
    assert library.enrolments("Ada") == honest
    with pytest.raises(IndexerError, match="no enrolment 3: choose from 1, 2"):
        library.forget("Ada", 3)
    library.forget("Ada", 1)
    library.forget("Ada", 2)
    with pytest.raises(IndexerError, match="not enrolled"):
        library.enrolments("Ada")


def test_hits_in_a_file_that_has_changed_or_gone_are_marked(library, tmp_path):
    talk = save(tmp_path / "talk.wav", 13, 20)
    library.enroll("John", talk)
    library.index(talk)
    assert {hit.file for hit in library.find("John").hits} == {"unchanged"}
    talk.write_text("no longer audio")
    assert library.index().failed
    assert {hit.file for hit in library.find("John").hits} == {"changed"}
    talk.unlink()
    done = command("find", "John", "--library", library.path)
    assert f"{talk} (missing)\n" in done.stdout
    assert "changed or is missing" in done.stderr


def test_linked_folders_are_indexed_once_and_an_empty_path_is_no_folder(library, tmp_path, monkeypatch):
    near, far = save(tmp_path / "top" / "near.wav", 1, 3), save(tmp_path / "disk" / "far.wav", 1, 3)
    save(tmp_path / "outside.wav", 1, 3)
    for link, target in {"top/one": "disk", "top/two": "disk", "disk/back": "top", "top/up": "."}.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    assert sorted(library.index(near.parent).indexed) == [far, near]
    monkeypatch.chdir(tmp_path)
    assert "is empty" in refusal("recordings", "remove", "", "--library", library.path)
    assert "is empty" in refusal("index", "", "--library", library.path)
    assert len(library.recordings()) == 2


def test_another_segmenter_makes_an_index_stale_and_leaves_it_searchable(library, tmp_path):
    engine_options("hybrid")
    talk, other = save(tmp_path / "talk.wav", 13, 19), tmp_path / "other.onnx"
    other.write_bytes(segmenter_file().read_bytes())
    Library(library, "hybrid").index(talk)
    assert Library(library, segmenter=other).index().indexed == [talk]
    assert Library(library, segmenter=other).index().unchanged == [talk]
    assert library.find(like=talk).hits
    other.write_bytes(other.read_bytes() + b"\x32\x01x")  # ONNX's field for a description
    assert Library(library, segmenter=other).index().indexed == [talk]


def test_a_library_of_format_1_opens_whole_and_answers_without_its_audio(tmp_path):
    """Release 0.1.0 wrote the file: it indexed a copy of the demo, and enrolled Cori and John from 8 s of it each."""
    library = Library(shutil.copy(Path(__file__).parents[1] / "data" / "library-1.sqlite", tmp_path))
    assert [(name, round(seconds)) for name, seconds, _ in library.people()] == [("Cori", 7), ("John", 7)]
    assert [(entry.path.name, entry.speakers) for entry in library.recordings()] == [("discussion.opus", 3)]
    Indexer(library=library)
    for _ in ("as it was written", "after changes"):
        hits = library.find("John").hits
        assert np.array([(hit.start, hit.end) for hit in hits]) == pytest.approx(np.array(JOHN), abs=0.3)
        assert {hit.file for hit in hits} == {"missing"}
        library.forget("Cori")
        library.enroll("Cori", DEMO, start=57, end=65)
    assert len(library.find("Cori").hits) == 3


def test_a_mistyped_variable_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("ONLINE_INDEXER_LIBRARY", str(tmp_path / "mistyped"))
    replay = "replay", save(tmp_path / "talk.wav", 1, 3), "--speed", "max"
    assert f"nobody will be recognised: ONLINE_INDEXER_LIBRARY is {tmp_path}/mistyped" in command(*replay).stderr
    assert "recognised" not in command(*replay, "--anonymous").stderr


def test_another_tuning_makes_an_index_stale_and_leaves_it_searchable(library, tmp_path):
    talk, tuning = save(tmp_path / "talk.wav", 13, 19), tmp_path / "tuning.json"
    tuning.write_text(tuning_text(replace(Engine().tuning, bridge_seconds=0.3), "gmm"))
    library.index(talk)
    assert "Indexed 1 recording" in command("index", "--tuning", tuning, "--library", library.path).stdout
    assert Library(library, tuning=tuning).index().unchanged == [talk]
    assert library.find(like=talk).hits
    tuning.write_text(tuning_text(replace(Engine().tuning, bridge_seconds=0.4), "gmm"))
    assert Library(library, tuning=tuning).index().indexed == [talk]


def test_an_embedder_goes_with_the_librarys_usual_engine(library, tmp_path):
    talk, embedder = save(tmp_path / "talk.wav", 13, 19), engine_options("neural")["embedder"]
    Library(library, "neural", embedder=embedder).index(talk)
    Library(library, embedder=embedder).enroll("John", talk)
    options = "--embedder", embedder, "--library", library.path
    assert "1 unchanged" in command("index", *options).stdout
    assert "talk.wav" in command("find", "John", *options).stdout
    assert "is for the neural engine" in refusal("find", "John", "--engine", "gmm", *options)


def test_an_utterance_is_identified_and_a_change_of_the_enrolments_is_noticed(library):
    def utterance(start, seconds=1.5):
        return demo_samples()[round(start * RATE) : round((start + seconds) * RATE)]

    library.enroll("John", DEMO, start=13, end=25)
    john, stranger = library.identify(utterance(67)), library.identify(utterance(1))
    assert (john.name, stranger.name, john.score > stranger.score) == ("John", None, True)
    assert library.identify(soxr.resample(utterance(67), RATE, 44_100), sample_rate=44_100).name == "John"
    assert library.identify(np.zeros(2 * RATE)).name is None
    with pytest.raises(IndexerError, match=r"1\.00 s long: give 1\.5 s or more"):
        library.identify(utterance(67, 1))
    Library(library).enroll("Chair", DEMO, start=76, end=85)
    Library(library).forget("John")
    assert [library.identify(utterance(start)).name for start in (1, 67)] == ["Chair", None]


def test_an_index_without_the_speaker_network_is_made_again(library, tmp_path):
    library.index(talk := save(tmp_path / "talk.wav", 13, 19))
    with transaction(library.path, "change") as database:  # as the migration from format 1 leaves it
        database.execute("DELETE FROM origins")
        database.execute("DELETE FROM supplements")
    assert library.find(like=talk).hits
    assert (library.index().indexed, library.index().unchanged) == ([talk], [talk])
