import numpy as np
import pytest
from scipy.stats import multivariate_normal

from online_indexer.segmentation.glr import RIDGE, ChangeDetector, equal_parameter_glr, moments


def gaussian(frames, weights=None):
    covariance = np.cov(frames.T, aweights=weights, bias=True) + RIDGE * np.eye(frames.shape[1])
    return multivariate_normal(np.average(frames, axis=0, weights=weights), covariance)


def naive_glr(x, y):
    z = np.vstack([x, y])
    densities = np.array([gaussian(x).pdf(z), gaussian(y).pdf(z)])
    mixture = sum(share.mean() * gaussian(z, share).pdf(z) for share in densities / densities.sum(axis=0))
    return gaussian(x).logpdf(x).sum() + gaussian(y).logpdf(y).sum() - np.log(mixture).sum()


def two_sources(shift, first=200, second=200):
    rng = np.random.default_rng(1)
    mixing = rng.normal(size=(5, 5))
    return rng.normal(size=(first, 5)) @ mixing + 7, rng.normal(shift, 1, (second, 5)) @ mixing + 7


@pytest.mark.parametrize("shift", [0, 0.5, 3])
def test_glr_from_moments_equals_its_formula(shift):
    x, y = two_sources(shift)
    sums = np.array([moments(x).sum(axis=0), moments(y).sum(axis=0)])
    ratio, _ = equal_parameter_glr(moments(np.vstack([x, y])), len(x), sums)
    assert ratio == pytest.approx(naive_glr(x, y), abs=1e-6)


def test_the_running_score_is_that_of_the_last_two_windows():
    frames, detector = np.vstack(two_sources(1, 530, 170)), ChangeDetector(5, 25, 8)
    for block in np.array_split(frames, 13):
        detector.push(block)
    assert detector.score == pytest.approx(naive_glr(frames[300:500], frames[500:]) / 400)


def test_the_local_search_places_a_change_between_two_steps():
    changes = ChangeDetector(5, 25, 8).push(np.vstack(two_sources(1.5, 513, 500)))
    best = max(changes, key=lambda change: change.score)
    assert best.position == pytest.approx(513, abs=2)
    assert best.score > 0.4
    assert all(change.score < 0.15 for change in changes if abs(change.position - 513) > 200)
