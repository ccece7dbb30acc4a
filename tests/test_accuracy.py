"""Each engine on real discussions. The bounds leave room for the chance in so few recordings."""

import numpy as np
import pytest

from benchmarks.confidence import share_right
from online_indexer import diarize
from online_indexer.evaluation.folder import find_recordings, index_file
from online_indexer.evaluation.rttm import read_rttm
from online_indexer.evaluation.score import Result, score_events
from online_indexer.runtime.clock import RATE
from online_indexer.training.corpus import read_samples
from tests.support.engines import engine_options, final_turns
from tests.support.speech import ffmpeg


def answers(shared, pattern="", **options):
    recordings, _ = find_recordings(shared / "audio" / "discussions")
    return [(each, index_file(each.audio, **options)) for each in recordings if pattern in each.name]


def pooled(answered):
    return sum((score_events(events, each.reference, each.uem) for each, events in answered), Result())


def test_the_default_engine(shared):
    answered = answers(shared)
    result = pooled(answered)
    assert result.recordings == 7
    assert result.final.der < 20
    assert result.live.der < 27
    assert pooled(answers(shared, latency=10)).live.der < result.live.der - 2

    judged = [pair for each, events in answered for pair in share_right(final_turns(events), each.reference)]
    sure = [share > 0.5 for turn, share in judged if turn.confidence > 0.9]
    unsure = [share > 0.5 for turn, share in judged if turn.confidence < 0.6]
    assert sum(sure) / len(sure) > 0.9
    assert sum(sure) / len(sure) > sum(unsure) / len(unsure) + 0.15


@pytest.mark.parametrize(("engine", "bound"), [("hybrid", 27), ("neural", 23)])
def test_the_neural_engines_on_a_meeting_full_of_overlap(shared, engine, bound):
    result = pooled(answers(shared, "ES2004a", **engine_options(engine)))
    assert result.recordings == 2
    assert result.final.der < bound
    assert result.final.missed < 0.7 * pooled(answers(shared, "ES2004a")).final.missed


def test_the_true_number_of_speakers_does_no_harm(shared):
    untold = pooled(answers(shared, "ES2004a"))
    told = pooled(answers(shared, "ES2004a", speakers=4))
    assert untold.found_speakers <= told.found_speakers <= told.true_speakers  # one who hardly speaks is not made up
    assert told.final.der < untold.final.der + 2


def test_a_phone_line_does_not_make_two_people_one(shared, tmp_path):
    talk, call = shared / "audio" / "discussions" / "voxconverse_willh.flac", tmp_path / "call.wav"
    ffmpeg("-i", talk, "-af", "highpass=300,lowpass=3400", "-ar", 8000, "-c:a", "gsm_ms", call)
    assert score_events(index_file(call), read_rttm(talk.with_suffix(".rttm"))).final.der < 15  # 54 as one person


def test_too_high_a_number_of_speakers_makes_no_speaker_of_scraps(shared):
    path = shared / "audio" / "discussions" / "voxconverse_ikgcq.flac"
    samples, turns = read_samples([path]), read_rttm(path.with_suffix(".rttm"))
    alone = np.zeros(len(samples), bool)
    for start, end, person in sorted(turns, key=lambda turn: turn.speaker):  # so that overlap is left out
        alone[int(start * RATE) : int(end * RATE)] = person == "spk00"
    assert min(own.seconds for own in diarize(samples[alone], speakers=2).totals.values()) > 5
