"""index, recordings and find."""

import json
import shutil
import socket
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile

from online_indexer.embedding.model import Model
from online_indexer.engine import load_voices
from online_indexer.library.scoring import METRICS
from online_indexer.pipeline.clips import clip_statistics
from online_indexer.runtime.clock import RATE
from online_indexer.runtime.settings import Settings
from online_indexer.store.database import library_path
from online_indexer.store.recordings import Archive
from tests.conftest import require
from tests.support.speech import COMMAND, command, refusal, until
from tests.support.voices import ADA, BO, CY, enrol, recording, talk


@pytest.fixture(scope="module")
def indexed(shared, tmp_path_factory):
    """Ada speaks from 15 to 30 s of the talk, and Bo before her and in the memo. Cy is nowhere."""
    folder = tmp_path_factory.mktemp("archive") / "audio"
    (folder / "old").mkdir(parents=True)
    talk(shared, folder / "talk [1] é.WAV", (BO, 15), (ADA, 15))
    talk(shared, folder / "old" / "memo.flac", (BO, 15, 20))
    soundfile.write(folder / "silence.wav", np.zeros(RATE), RATE)
    library = enrol(shared, folder.parent / "library", Ada=ADA, Bo=BO, Cy=CY)
    assert command("index", folder, "--library", library).stdout == "Indexed 3 recordings; 0 unchanged, 0 failed\n"
    return folder, library


@pytest.fixture
def folder(indexed):
    shutil.copy(indexed[1], library_path())
    return indexed[0]


def hits(*words):
    done = command("find", *words, "--json")
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def assert_is_ada(found):
    assert {Path(hit["recording"]).name for hit in found} == {"talk [1] é.WAV"}
    assert min(hit["start"] for hit in found) > 13
    assert sum(hit["end"] - hit["start"] for hit in found) > 11


def contents(library):
    with closing(sqlite3.connect(library)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return database.execute(
            "SELECT path, duration, voiceprint, turns, evidence FROM recordings "
            "LEFT JOIN speakers ON recording = recordings.id ORDER BY path, speakers.id"
        ).fetchall()


def test_a_person_is_found_without_the_audio_and_someone_absent_is_not(shared, folder):
    before, away = library_path().read_bytes(), folder.rename(folder.with_name("away"))
    try:
        assert_is_ada(hits("Ada"))
        assert_is_ada(hits("--like", recording(shared, ADA, 1), "--start", 25, "--end", 45))
        assert hits("Cy") == []
        scores = [hit["score"] for hit in hits("Bo", "--threshold", -99)]
        table = command("find", "Ada").stdout
    finally:
        away.rename(folder)
    assert scores == sorted(scores, reverse=True)
    assert scores[-1] < 0
    assert f"{folder}/talk [1] é.WAV (missing)\n" in table
    assert library_path().read_bytes() == before


@pytest.mark.parametrize("metric", METRICS[1:])
def test_the_papers_metrics_put_the_right_person_first(folder, metric):
    found = hits("Ada", "--metric", metric, "--threshold", -999)
    assert_is_ada([hit for hit in found if hit["score"] == found[0]["score"]])
    assert hits("Cy", "--metric", metric) == []


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "either a NAME"),
        (["Di"], "Di is not enrolled"),
        (["Ada", "--metric", "best"], "must be one of"),
        (["Ada", "--library", "nowhere.sqlite"], "no library at"),
    ],
)
def test_a_bad_search_is_refused(folder, words, cause):
    assert cause in refusal("find", *words)


def test_index_does_only_what_is_new_and_goes_on_past_a_bad_file(shared, tmp_path):
    first, second = (talk(shared, tmp_path / f"{name}.wav", (ADA, 6)) for name in "ab")
    (tmp_path / "a bad.wav").write_text("no audio")
    (tmp_path / "link.wav").symlink_to(first)
    done = command("index", tmp_path)
    assert (done.returncode, done.stdout) == (1, "Indexed 2 recordings; 0 unchanged, 1 failed\n")
    assert "a bad.wav" in done.stderr
    talk(shared, second, (BO, 9))
    assert command("index").stdout == "Indexed 1 recording; 1 unchanged, 0 failed\n"
    assert [(entry.path, entry.duration) for entry in Archive(library_path()).listed()] == [(first, 6), (second, 9)]


def test_removing_recordings_erases_their_voiceprints_and_keeps_the_audio(folder):
    (voiceprint,) = (row[2] for row in contents(library_path()) if row[0].endswith(b"memo.flac"))
    assert voiceprint[:64] in library_path().read_bytes()
    assert "not in the library" in refusal("recordings", "remove", folder / "silence.wav", folder / "ol")
    assert command("recordings", "remove", folder / "old").stdout == "Removed 1 recording\n"
    listed = command("recordings").stdout
    assert ("memo" in listed, "silence.wav" in listed, "talk [1] é.WAV" in listed) == (False, True, True)
    assert voiceprint[:64] not in library_path().read_bytes()
    assert (folder / "old" / "memo.flac").exists()


def test_another_model_compares_nothing_stale_and_keeps_the_enrolments(folder, tmp_path):
    model, other = Model.load(), tmp_path / "other.npz"
    turned = replace(model.bank.compensation, nuisance=-model.bank.compensation.nuisance)  # as good as it was
    with other.open("wb") as file:
        replace(model, bank=replace(model.bank, compensation=turned)).save(file)
    assert "3 recordings indexed by another" in refusal("find", "Ada", "--model", other)
    command("index", folder / "old", "--model", other)
    assert "2 recordings indexed by another" in command("find", "Ada", "--model", other).stderr
    assert command("index", "--model", other).stdout == "Indexed 2 recordings; 1 unchanged, 0 failed\n"
    assert_is_ada(hits("Ada", "--model", other))


@pytest.mark.parametrize("engine", ["hybrid", "neural"])
def test_the_same_commands_serve_every_engine(shared, folder, engine, monkeypatch):
    require((shared / "models" / "campplus.onnx").exists(), "needs CAM++")
    monkeypatch.setenv("ONLINE_INDEXER_EMBEDDER", str(shared / "models" / "campplus.onnx"))
    assert "another engine" in refusal("find", "Ada", "--engine", engine)
    assert command("index", "--engine", engine).returncode == 0
    assert_is_ada(hits("Ada"))
    assert hits("Cy") == []
    assert_is_ada(hits("Ada", "--engine", "gmm"))


def test_silence_is_no_speech_to_look_for():
    assert clip_statistics(load_voices(Settings()), np.zeros(RATE, np.float32)).seconds == 0


def test_local_cores_and_a_dask_cluster_give_identical_results(indexed, tmp_path):
    from distributed import LocalCluster

    folder, serial = indexed
    assert command("index", folder, "--jobs", 2, "--library", tmp_path / "jobs").returncode == 0
    with LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as cluster:
        done = command("index", folder, "--scheduler", cluster.scheduler_address, "--library", tmp_path / "dask")
        assert (done.returncode, done.stderr) == (0, "")
        assert cluster.scheduler.n_tasks >= 3
    assert contents(tmp_path / "jobs") == contents(tmp_path / "dask") == contents(serial)


def test_a_scheduler_that_does_not_answer_is_named(indexed):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert "no Dask scheduler" in refusal("index", indexed[0], "--scheduler", f"127.0.0.1:{deaf.getsockname()[1]}")


def test_after_a_kill_two_processes_finish_the_rest_between_them(shared, tmp_path):
    for number in range(8):
        talk(shared, tmp_path / f"{number}.wav", (ADA, 15, number))
    archive = Archive(library_path())
    with subprocess.Popen([COMMAND, "index", tmp_path]) as process:
        until(lambda: archive.path.exists() and archive.listed())
        process.kill()
    kept = len(archive.listed())
    assert 0 < kept < 8
    both = [subprocess.Popen([COMMAND, "index", tmp_path], stdout=subprocess.PIPE, text=True) for _ in range(2)]
    for process in both:
        assert int(process.communicate()[0].split()[1]) <= 8 - kept
        assert process.returncode == 0
    command("index", tmp_path, "--library", tmp_path / "undisturbed")
    assert contents(archive.path) == contents(tmp_path / "undisturbed")
