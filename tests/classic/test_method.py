"""The paper's stages, one at a time, on the voices of the demo."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from online_indexer import Engine
from online_indexer.classic.loop import MOST_CLUSTERS, IndexingLoop
from online_indexer.classic.model import Thresholds
from online_indexer.classic.segmenter import GlrSegmenter, Speech
from online_indexer.frontend.features import features
from online_indexer.runtime.clock import to_frames
from tests.support.engines import demo_samples

FIRST, FIRST_AGAIN, SECOND = 1, 49, 13  # the seconds from which a voice speaks for at least seven


@cache
def model(**thresholds):
    return replace(Engine("classic").classic, thresholds=Thresholds(**thresholds))


@cache
def frames():
    return features(demo_samples(60))


def times(start, seconds):
    return np.arange(to_frames(start), to_frames(start + seconds))


def speech(start, seconds):
    return Speech.of(times(start, seconds), frames()[times(start, seconds)], model().ubm)


def starts(heard, at, pieces=1, **thresholds):
    """The times at which the segments begin, when the frames `heard` come at the times `at`."""
    segmenter, segments = GlrSegmenter(model(**thresholds)), []
    for rows in np.array_split(np.arange(len(at)), pieces):
        segments += segmenter.push(at[rows], frames()[heard[rows]])
    segments += segmenter.close()
    assert np.array_equal(np.concatenate([segment.times for segment in segments]), at)
    return [int(segment.times[0]) for segment in segments]


def test_the_detector_cuts_where_the_voice_changes_with_no_pause():
    heard = np.r_[times(FIRST, 5), times(SECOND, 5)]
    assert starts(heard, np.arange(1000), change=0.4) == [0, pytest.approx(500, abs=20)]
    assert starts(heard, np.arange(1000), change=1.0) == [0]


def test_a_change_moves_to_a_pause_close_by():
    heard, at = np.r_[times(FIRST, 5), times(SECOND, 5)], np.arange(1000)
    _, change = starts(heard, at, change=0.4)
    assert starts(heard, at + 30 * (at >= change + 8), change=0.4) == [0, change + 38]


def test_without_a_change_only_a_long_pause_or_the_greatest_length_ends_a_segment():
    at = np.r_[0:100, 150:300, 450:2700]
    assert starts(np.arange(len(at)), at, change=1.0) == [0, 450, 1450, 2450]


def test_the_segments_do_not_depend_on_the_pushes():
    at = np.r_[0:900, 1050:1500, 1520:2600]
    assert starts(at, at, 77, longest_seconds=3) == starts(at, at, longest_seconds=3)


def test_a_short_segment_waits_in_the_pool_until_its_cluster_is_long_enough():
    loop = IndexingLoop(model())
    assert loop.index(speech(FIRST, 3)) == loop.index(speech(SECOND, 3)) == []
    assert [len(cluster) for cluster in loop.pool] == [300, 300]

    created, guessed = loop.index(speech(FIRST + 3, 3))
    assert np.array_equal(created.times, times(FIRST, 6))
    assert np.allclose(loop.gmms, [model().bootstrap(speech(FIRST, 6).statistics)], atol=1e-3)
    assert np.array_equal(guessed.times, times(SECOND, 3))
    assert guessed.margin < 0

    (second,) = loop.index(speech(SECOND + 3, 3))
    assert np.array_equal(second.times, times(SECOND, 6))
    assert (created.owner, guessed.owner, second.owner, loop.pool) == (0, 0, 1, [])


def test_a_known_voice_adapts_its_own_gmm_and_no_other():
    loop, again = IndexingLoop(model()), speech(FIRST_AGAIN, 5)
    loop.index(speech(FIRST, 7))
    loop.index(speech(SECOND, 7))
    gmms, scores = loop.gmms.copy(), loop.scores(again)
    (decision,) = loop.index(again)
    assert (decision.owner, len(loop.gmms), loop.pool) == (0, 2, [])
    assert decision.margin > 0
    assert loop.scores(again)[0] > scores[0]
    assert np.array_equal(loop.gmms[1], gmms[1])


def test_at_the_limit_a_stranger_is_guessed_and_changes_nothing():
    loop = IndexingLoop(model(), max_speakers=1)
    loop.index(speech(FIRST, 7))
    gmms = loop.gmms.copy()
    (decision,) = loop.index(speech(SECOND, 7))
    assert (decision.owner, loop.pool) == (0, [])
    assert np.array_equal(loop.gmms, gmms)


def test_the_pool_is_bounded():
    loop = IndexingLoop(model(cluster=-1.0))
    for number in range(MOST_CLUSTERS + 4):
        loop.index(speech(FIRST + number / 2, 0.5))
    assert len(loop.pool) == MOST_CLUSTERS
    assert loop.pool[0].times[0] == to_frames(FIRST + 2)
