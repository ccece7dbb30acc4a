"""The maths of search, against its formulas."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.breakpoints import STEP, WINDOW, glr_curve, segments
from online_indexer.embedding import anchors
from online_indexer.embedding.gmm import log_likelihood_ratio, map_offsets
from online_indexer.embedding.model import Model
from online_indexer.embedding.supervectors import mean_shift, mean_subtracted, recentred
from online_indexer.frontend.features import VOICE
from online_indexer.library.speech import excerpt
from online_indexer.pipeline.clips import NOBODY, sole_speakers
from online_indexer.store.packing import dequantise, quantise


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def model():
    return Model.load()


def test_each_metric_ignores_what_the_paper_says_and_no_more(rng):
    target = rng.normal(size=50)
    same, scaled, affine = range(3)
    vectors = np.array([target, 3 * target, 3 * target + 2])
    for metric, best, blind_to in (
        ("euclidean", 0, [same]),
        ("angle", 0, [same, scaled]),
        ("correlation", 1, [0, 1, 2]),
    ):
        scores = anchors.METRICS[metric](vectors, target)
        assert np.flatnonzero(np.isclose(scores, best, atol=1e-6)).tolist() == blind_to
        assert scores.max() <= best + 1e-9
    assert anchors.angle(vectors, target)[affine] < -0.1


def test_correlation_is_euclidean_distance_after_standardising(rng):
    vectors, target = rng.normal(size=(5, 50)), rng.normal(size=50)
    distances = -anchors.euclidean(stats.zscore(vectors, axis=1), stats.zscore(target))
    np.testing.assert_allclose(distances, np.sqrt(2 * 50 * (1 - anchors.correlation(vectors, target))))


def test_a_space_is_the_targets_own_model_and_the_49_nearest(model):
    target, *bank = model.bank.anchors[:200].astype(np.float32)
    space = anchors.TargetSpace(target, np.array(bank))
    own, *others = log_likelihood_ratio(target[None], map_offsets(np.array([target, *bank]), anchors.RELEVANCE))[0]
    np.testing.assert_allclose(space.target, [own, *sorted(others, reverse=True)[:49]], atol=1e-3)
    np.testing.assert_allclose(space.characterise(3 * target[None])[0], space.target, atol=1e-3)


def test_mean_subtraction_removes_any_fixed_filter(model, rng):
    ubm, statistics = model.ubm, model.bank.anchors[:3].astype(np.float64)
    shift = rng.normal(size=VOICE.stop - VOICE.start)
    filtered = recentred(statistics, -shift / np.sqrt(ubm.variances[:, VOICE]))
    moved = mean_shift(ubm, filtered) - mean_shift(ubm, statistics)
    np.testing.assert_allclose(moved, np.tile(shift, (3, 1)), atol=1e-4)
    np.testing.assert_allclose(*(mean_subtracted(ubm, each) for each in (filtered, statistics)), atol=0.01)


def test_the_glr_curve_follows_its_formula(rng):
    frames = rng.normal(size=(600, 3)) * np.linspace(1, 3, 600)[:, None]

    def likelihood(part):
        return stats.multivariate_normal(part.mean(axis=0), np.cov(part.T, bias=True)).logpdf(part).sum()

    before, after = np.split(frames[2 * STEP :][: 2 * WINDOW * STEP], 2)
    expected = likelihood(before) + likelihood(after) - likelihood(np.vstack([before, after]))
    assert glr_curve(frames)[2] == pytest.approx(expected, rel=0.01)


def test_the_mean_length_sets_how_many_of_the_strongest_changes_are_cut(rng):
    frames = np.vstack([rng.normal(mean, size=(800, 4)) for mean in (0, 4, 3, -1)])
    assert segments(frames, 8) == [(0, 800), (800, 1600), (1600, 2400), (2400, 3200)]
    assert segments(frames, 11) == [(0, 800), (800, 2400), (2400, 3200)]
    assert segments(frames[:100], 0.2) == [(0, 100)]


def test_quantising_keeps_each_row_to_its_own_scale(rng):
    array = rng.normal(size=(4, 30)) * np.array([[0], [1e-3], [1], [1e6]])
    restored = dequantise([quantise(array), quantise(-array)], array.shape)
    assert (np.abs(restored - [array, -array]) <= np.abs(array).max(axis=1, keepdims=True) / 250).all()


def test_overlap_belongs_to_nobody():
    owners = sole_speakers([(0, 0.03, 0), (0.02, 0.05, 1), (0.04, 0.05, 1), (0.06, 0.07, 0)])
    assert owners.tolist() == [0, 0, NOBODY, 1, 1, NOBODY, 0]


def test_an_excerpt_does_not_depend_on_the_hops():
    samples, spans = np.arange(48_000, dtype=np.float32), [(0.1, 0.2), (0.21, 1.5), (2.5, np.inf)]
    for count in (1, 7, 500):
        cut = excerpt(np.array_split(samples, count), spans)
        np.testing.assert_array_equal(cut, np.r_[1600:3200, 3360:24_000, 40_000:48_000])
