"""`diarize` in Python."""

import numpy as np
import pytest
import soundfile
import soxr

from online_indexer import IndexerError, diarize
from online_indexer.runtime.clock import RATE
from tests.support.engines import demo_samples, loaded, main_speaker


def test_a_file_and_its_samples_give_the_same_two_speakers(tmp_path):
    soundfile.write(path := tmp_path / "talk.wav", demo_samples(26), RATE, "FLOAT")
    timeline = diarize(path)
    assert timeline.turns == diarize(str(path), loaded("gmm")).turns == diarize(demo_samples(26)).turns
    assert (main_speaker(timeline.turns, 1, 12), main_speaker(timeline.turns, 13, 26)) == ("S1", "S2")
    assert (timeline.duration, timeline.end.speakers, timeline.end.turns) == (26, 2, len(timeline.turns))


def test_integer_stereo_at_another_rate_keeps_its_times():
    samples = (soxr.resample(demo_samples(26), RATE, 44_100) * 20_000).astype(np.int16)
    timeline = diarize(np.stack([samples, samples], axis=1), loaded("gmm"), sample_rate=44_100)
    assert timeline.duration == pytest.approx(26, abs=0.01)
    assert next(turn.start for turn in timeline.turns if turn.speaker == "S2") == pytest.approx(12.6, abs=0.5)


def test_embeddings_are_units_that_tell_the_same_person_in_other_speech():
    first = diarize(demo_samples(26), loaded("gmm")).embeddings
    assert {speaker: np.linalg.norm(own) for speaker, own in first.items()} == pytest.approx({"S1": 1, "S2": 1}, 1e-3)
    (again,) = diarize(demo_samples()[round(66.3 * RATE) : 72 * RATE], loaded("gmm"), speakers=1).embeddings.values()
    assert again @ first["S2"] > again @ first["S1"]


@pytest.mark.parametrize("samples", [0, 1, 159, 400, 5 * RATE])
def test_silence_has_no_speakers(samples):
    timeline = diarize(np.zeros(samples, np.float32), loaded("gmm"))
    assert (timeline.turns, timeline.embeddings) == ([], {})
    assert timeline.duration == pytest.approx(samples / RATE, abs=0.01)


@pytest.mark.parametrize("speakers", [None, 3])
@pytest.mark.parametrize("seconds", [0.02, 0.3, 1, 2])
def test_very_short_speech_stays_within_its_length(seconds, speakers):
    timeline = diarize(demo_samples()[2 * RATE : round((2 + seconds) * RATE)], loaded("gmm"), speakers=speakers)
    assert all(0 <= turn.start < turn.end <= seconds for turn in timeline.turns)
    assert set(timeline.embeddings) == set(timeline.totals)
    assert seconds < 1 or timeline.turns


@pytest.mark.parametrize(("options", "count"), [({"speakers": 1}, 1), ({"speakers": 3}, 2), ({"max_speakers": 1}, 1)])
def test_the_number_of_speakers_can_be_given(options, count):
    """Two people speak, and a third is not made up."""
    assert len(diarize(demo_samples(26), loaded("gmm"), **options).totals) == count


def test_refusals(tmp_path):
    with pytest.raises(IndexerError, match="cannot read"):
        diarize(tmp_path / "absent.wav", loaded("gmm"))
    with pytest.raises(IndexerError, match="a file states its own"):
        diarize(tmp_path / "absent.wav", loaded("gmm"), sample_rate=8000)
    with pytest.raises(IndexerError, match="speakers must be from 1"):
        diarize(demo_samples(1), loaded("gmm"), speakers=0)
