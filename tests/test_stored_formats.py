"""Files that release 0.2.0 wrote must open whole. They are in `data/0.2.0`, and the voices in them are the demo's."""

import shutil
from pathlib import Path

import pytest

from online_indexer import Engine, Indexer, Library, read_log
from online_indexer.output.transcript import spoken_words, text_of
from online_indexer.runtime.clock import RATE
from tests.support.engines import demo_samples, final_turns, index

STORED = Path(__file__).parent / "data" / "0.2.0"


def test_a_log_keeps_its_turns_words_and_edits():
    timeline = read_log(STORED / "corrected.jsonl")
    assert (timeline.start.format, timeline.duration) == (2, 26)
    assert [timeline.name_of(speaker) for speaker in timeline.totals] == ["Ada", "Bo", "Guest"]
    assert text_of(spoken_words(timeline)) == "Good morning, everyone. I walked there on Monday, I think."


def test_a_library_still_finds_and_recognises(tmp_path):
    library = Library(shutil.copy(STORED / "library.sqlite", tmp_path))
    assert [person.name for person in library.people()] == ["Ada"]
    hits = sorted((hit.start, hit.end) for hit in library.find("Ada").hits)
    assert hits == [(0.76, 12.12), (26.68, 28.4), (48.68, 56.32), (76.08, 85.0)]
    indexer = Indexer(library=library)
    events = indexer.push(demo_samples()[round(48.5 * RATE) : round(56.5 * RATE)]) + indexer.finish()
    assert {turn.name for turn in final_turns(events)} == {"Ada"}


def test_a_model_keeps_its_fingerprint_and_indexes():
    """It is a small one, of eight components, from sixteen Common Voice speakers (CC0)."""
    engine = Engine(model=STORED / "model.npz")
    assert engine.voices.fingerprint == "gmm-c5faaf683026fbd5"
    assert sum(turn.end - turn.start for turn in final_turns(index(demo_samples(12), engine=engine))) > 10


def test_a_tuning_keeps_its_values():
    tuning = Engine(tuning=STORED / "tuning.json").tuning
    assert (tuning.bridge_seconds, tuning.acoustic_scale) == pytest.approx((0.25, 163))
