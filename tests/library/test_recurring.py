"""recurring, enroll --recurring, and the clustering under them."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import adjusted_rand_score

from online_indexer import Engine, IndexerError, Library
from online_indexer.embedding.voiceprints import own_scores
from online_indexer.events import Turn
from online_indexer.frontend.routing import mixed
from online_indexer.library import linking
from online_indexer.library.indexing import calibration_fingerprint, stamp_fingerprint
from online_indexer.library.linking import Threshold, link
from online_indexer.library.speakers import speakers_of
from online_indexer.runtime.bundled import bundled
from online_indexer.runtime.clock import RATE
from online_indexer.store.recordings import Archive, Index, IndexedSpeaker
from online_indexer.store.stamps import Stamp
from online_indexer.training.corpus import read_samples
from tests.support.engines import loaded
from tests.support.speech import command, refusal
from tests.support.voices import ADA, BO, CY, clip, recording, talk

TURN = 8  # seconds


def made_up(people, each, noise, seed=0):
    """Voiceprints without a cohort, whose voices have a few strong directions as real ones do; and whose they are."""
    rng, truth = np.random.default_rng(seed), np.tile(np.arange(people), each)
    voices = rng.normal(size=(people, 96)) / np.sqrt(np.arange(4, 100))
    prints = (voices / np.linalg.norm(voices, axis=1, keepdims=True))[truth] + rng.normal(0, noise, (len(truth), 96))
    return np.c_[prints, np.zeros(len(truth))].astype(np.float32), truth


def test_one_block_is_scipys_average_linkage(monkeypatch):
    monkeypatch.setattr(linking, "ALLOWANCE", 0)
    prints, _ = made_up(12, 5, noise=0.15)
    distances = 10 - (prints @ prints.T)[np.triu_indices(len(prints), 1)]
    expected = fcluster(linkage(distances, "average"), 10 - 0.4, "distance")
    assert 1 < len(set(expected)) < len(prints) / 2
    assert adjusted_rand_score(expected, link(prints, np.arange(len(prints)), own_scores, Threshold(0.4))) == 1


def test_blocks_find_the_voices_without_comparing_all_pairs():
    prints, truth = made_up(1000, 3, noise=0.03)
    compared = []

    def counted_scores(one, other):
        compared.append(len(one) * len(other))
        return own_scores(one, other)

    assert (
        adjusted_rand_score(truth, link(prints, np.arange(len(prints)), counted_scores, Threshold(0.85), block=64))
        > 0.95
    )
    assert sum(compared) < len(prints) ** 2 / 5


def test_similar_people_who_speak_together_stay_apart():
    prints = np.tile(np.array([[1, 0, 0], [0.6, 0.8, 0]], np.float32), (3, 1))
    assert len(set(link(prints, np.arange(6), own_scores, Threshold(0.5)))) == 1
    assert adjusted_rand_score([0, 1] * 3, link(prints, np.arange(6) // 2, own_scores, Threshold(0.5))) == 1


def add(library, path, people, engine: Engine):
    """Index a talk by its true turns."""
    turns = [Turn(0, TURN * place, TURN * (place + 1), who, None, 1.0) for place, who in enumerate(people)]
    voiced = speakers_of(engine.voices, turns, mixed(np.array_split(read_samples([path]), 50), RATE))
    speakers = [IndexedSpeaker.of(engine.voices, *each) for each in voiced]
    stamp = Stamp.of(path, stamp_fingerprint(engine))
    Archive(library.path).add(
        Index(path, engine.name, stamp, TURN * len(people), speakers, calibration_fingerprint(engine))
    )


def episodes(shared, folder, engine):
    """Ada is in all three and Cy in two. Bo speaks once."""
    library, casts = Library(folder / "library"), [(ADA, CY), (BO, ADA), (CY, ADA)]
    for number, cast in enumerate(casts):
        path = talk(shared, folder / f"talk {number} é.wav", *((who, TURN, TURN * number) for who in cast))
        add(library, path, cast, loaded(engine))
    return library


@pytest.fixture
def library(shared, tmp_path):
    return episodes(shared, tmp_path, "gmm")


def numbers(paths):
    return [int(Path(path).name.split()[1]) for path in paths]


@pytest.mark.parametrize("engine", ["gmm", "neural"])
def test_voices_are_listed_and_one_is_named(shared, tmp_path, engine):
    library = episodes(shared, tmp_path, engine)
    files = ["--embedder", loaded(engine).settings.embedder] if loaded(engine).settings.embedder else []
    options, before = ["--library", library.path, *files], library.path.read_bytes()
    ada, cy = map(json.loads, command("recurring", "--json", *options).stdout.splitlines())
    assert [(numbers(v["recordings"]), v["seconds"], v["name"]) for v in (ada, cy)] == [
        ([0, 1, 2], 3 * TURN, None),
        ([0, 2], 2 * TURN, None),
    ]
    (heard_in,) = numbers([ada["sample"]["recording"]])
    assert (ada["sample"]["start"], ada["sample"]["end"]) == ((TURN, 2 * TURN) if heard_in else (0, TURN))
    assert library.path.read_bytes() == before

    assert "Enrolled Ada" in command("enroll", "Ada", "--recurring", ada["id"], *options).stdout
    assert len(library.enrolments("Ada")) == 3
    _, first, second = command("recurring", *options).stdout.splitlines()
    assert (first.split()[:4], "Ada" in second) == ([ada["id"], "3", "0:00:24.0", "Ada"], False)


def test_an_id_never_passes_to_someone_else(shared, library, tmp_path):
    _, cy = library.recurring().voices
    for number, start in ((3, 24), (4, 30)):  # Cy becomes the first in the list
        add(library, talk(shared, tmp_path / f"a {number} é.wav", (CY, TURN, start)), [CY], loaded("gmm"))
    library.enroll("Cy", recurring=cy.id.upper())
    assert [(len(voice.recordings), voice.name) for voice in library.recurring().voices] == [(4, "Cy"), (3, None)]

    library.remove(path := Path(cy.sample.recording))
    add(library, talk(shared, path, (BO, TURN), (BO, TURN, TURN)), [BO, ADA], loaded("gmm"))
    with pytest.raises(IndexerError, match="indexed again"):
        library.enroll("Cy", recurring=cy.id)


def test_only_files_as_they_were_indexed_are_enrolled_from(library):
    ada, cy = library.recurring().voices
    Path(ada.recordings[0]).unlink()
    os.utime(ada.recordings[2], (0, 0))
    assert [numbers([v.sample.recording]) for v in library.recurring().voices if v.sample.file == "unchanged"] == [[1]]
    with pytest.raises(IndexerError, match="missing or have changed"):
        library.enroll("Cy", recurring=cy.id)
    assert library.enroll("Ada", recurring=ada.id).person.enrolments == 1


def test_a_voice_is_not_added_to_someone_elses_name(shared, library):
    library.enroll("Cy", recording(shared, CY, 1), end=20, force=True)
    ada, _ = library.recurring().voices
    with pytest.raises(IndexerError, match="does not sound like the enrolled Cy"):
        library.enroll("Cy", recurring=ada.id)
    assert len(library.enrolments("Cy")) == 1
    assert library.enroll("Cy", recurring=ada.id, force=True).person.enrolments == 4
    with pytest.raises(IndexerError, match="only the NAME"):
        library.enroll("Ada", clip(shared, ADA, 5), recurring=ada.id)
    with pytest.raises(IndexerError, match="found by the gmm engine"):
        Library(library, "hybrid").enroll("Ada", recurring=ada.id)


def test_a_library_of_format_1_is_linked_with_a_new_recording(tmp_path):
    """It holds an index of the demo."""
    library = Library(shutil.copy(Path(__file__).parents[1] / "data" / "library-1.sqlite", tmp_path))
    done = command("recurring", "--library", library.path)
    assert (done.returncode, done.stdout, "no voice recurs in 1 recording" in done.stderr) == (0, "", True)
    library.index(bundled("demos/discussion.opus"))
    voices = library.recurring().voices
    assert {voice.name for voice in voices} >= {"Cori", "John"}
    assert {(len(voice.recordings), voice.sample.file) for voice in voices} == {(2, "unchanged")}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["recurring"], "nothing is indexed"),
        (["enroll", "Ada", "--recurring", ""], "has the ID ''"),
        (["enroll", "Ada", "a.wav", "--recurring", "v1"], "only the NAME"),
        (["enroll", "Ada", "--tuning", "absent.json"], "cannot read the tuning"),
    ],
)
def test_refusals(words, cause):
    assert cause in refusal(*words)
