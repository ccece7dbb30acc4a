import numpy as np
import pytest
from scipy.stats import multivariate_normal

from online_indexer.segmentation.glr import RIDGE, ChangeDetector, equal_parameter_glr


def gaussian(frames, weights=None):
    covariance = np.cov(frames.T, aweights=weights, bias=True) + RIDGE * np.eye(frames.shape[1])
    return multivariate_normal(np.average(frames, axis=0, weights=weights), covariance)


def naive_glr(x, y, iterations):
    z = np.vstack([x, y])
    densities = np.array([len(part) / len(z) * gaussian(part).pdf(z) for part in (x, y)])
    for _ in range(iterations):
        densities = np.array([share.mean() * gaussian(z, share).pdf(z) for share in densities / densities.sum(axis=0)])
    return (gaussian(x).logpdf(x).sum() + gaussian(y).logpdf(y).sum() - np.log(densities.sum(axis=0)).sum()) / len(z)


def two_sources(shift, first=200, second=200):
    rng = np.random.default_rng(1)
    mixing = rng.normal(size=(5, 5))
    return rng.normal(size=(first, 5)) @ mixing + 7, rng.normal(shift, 1, (second, 5)) @ mixing + 7


@pytest.mark.parametrize("shift", [0, 0.5, 3])
@pytest.mark.parametrize(("length", "iterations"), [(200, 1), (60, 3)])
def test_glr_from_moments_equals_its_formula(shift, length, iterations):
    x, y = two_sources(shift, length)
    score, _ = equal_parameter_glr(np.vstack([x, y]), len(x), iterations)
    assert score == pytest.approx(naive_glr(x, y, iterations), abs=1e-5)


def test_the_glr_is_near_zero_for_one_source_and_log_two_for_distant_ones():
    """These are the paper's equations 7 and 8."""
    same, distant = (equal_parameter_glr(np.vstack(two_sources(shift)), 200, 3)[0] for shift in (0, 20))
    assert same == pytest.approx(0, abs=0.05)
    assert distant == pytest.approx(np.log(2))


def test_constant_frames_and_a_single_frame_have_a_glr():
    assert equal_parameter_glr(np.ones((400, 5)), 200, 3)[0] == pytest.approx(0, abs=1e-6)
    assert np.isfinite(equal_parameter_glr(np.vstack(two_sources(1, 1)), 1, 3)[0])


def test_the_running_score_is_that_of_the_last_two_windows():
    frames, detector = np.vstack(two_sources(1, 530, 170)), ChangeDetector(5, 25, 8)
    for block in np.array_split(frames, 13):
        detector.push(block)
    assert detector.score == pytest.approx(naive_glr(frames[300:500], frames[500:], 1), abs=1e-5)


def test_the_local_search_places_a_change_between_two_steps():
    changes = ChangeDetector(5, 25, 8).push(np.vstack(two_sources(1.5, 513, 500)))
    best = max(changes, key=lambda change: change.score)
    assert best.position == pytest.approx(513, abs=2)
    assert best.score > 0.4
    assert all(change.score < 0.15 for change in changes if abs(change.position - 513) > 200)


def test_peaks_are_apart_by_the_reach_and_never_come_before_what_was_decided():
    detector, positions = ChangeDetector(5, 20, 10, reach=5), []
    for block in np.array_split(np.vstack(two_sources(0.3, 1500, 1500)), 200):
        decided = detector.decided
        found = [peak.position for peak in detector.push(block)]
        assert all(position >= decided for position in found)
        positions += found
    assert len(positions) > 5
    assert np.diff(positions).min() > 4 * 20
