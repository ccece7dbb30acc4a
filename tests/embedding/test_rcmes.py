"""The fast maths of the voice model against its formulas, on the shipped model and on speech."""

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import norm

from online_indexer.embedding.gmm import log_likelihood_ratio, map_offsets
from online_indexer.embedding.gmm_voices import PIECE, GmmVoices
from online_indexer.embedding.model import Model
from online_indexer.frontend.features import SOUND, VOICE, features
from tests.support.engines import demo_samples


@pytest.fixture(scope="module")
def model():
    return Model.load()


@pytest.fixture(scope="module")
def frames():
    return features(demo_samples(5))[100:400]


def naive_posteriors(ubm, frames):
    components = zip(ubm.weights, ubm.means[:, SOUND], ubm.variances[:, SOUND], strict=True)
    scores = [np.log(w) + norm(mean, variance**0.5).logpdf(frames[:, SOUND]).sum(1) for w, mean, variance in components]
    return softmax(scores, axis=0).T


def naive_mled(model, frames, prior):
    """Σ γ e(i)ᵀ C⁻¹ (o − e(0)) = Σ_k w(k) Σ γ e(i)ᵀ C⁻¹ e(k) + prior · w(i), for each class."""
    ubm, spaces = model.ubm, model.eigenspaces
    posteriors, size, weights = naive_posteriors(ubm, frames), spaces.eigenvoices.shape[1], []
    for label in np.unique(spaces.classes):
        left, right = prior * np.eye(size), np.zeros(size)
        for m in np.flatnonzero(spaces.classes == label):
            variances = ubm.variances[m, VOICE]
            voices, precision = spaces.eigenvoices[m] * np.sqrt(variances), np.diag(1 / variances)
            for share, frame in zip(posteriors[:, m], frames[:, VOICE], strict=True):
                right += share * voices @ precision @ (frame - ubm.means[m, VOICE])
            left += posteriors[:, m].sum() * voices @ precision @ voices.T
        weights.append(np.linalg.solve(left, right))
    return np.array(weights)


def test_mled_solves_the_papers_equations(model, frames):
    weights = model.eigenspaces.weights(model.ubm.statistics(frames), prior=0.5)
    np.testing.assert_allclose(weights, naive_mled(model, frames, prior=0.5), atol=5e-3)


def test_the_bootstrapped_gmm_is_likelier_than_its_neighbours(model, frames):
    statistics, spaces = model.ubm.statistics(frames), model.eigenspaces
    best = spaces.weights(statistics, prior=1e-3)
    others = best + np.random.default_rng(0).normal(0, 0.2, (5, *best.shape))
    ratios = log_likelihood_ratio(statistics[None], np.array([spaces.offsets(w) for w in (best, *others)]))[0]
    assert ratios[0] > max(0, *ratios[1:])


def test_the_embedding_of_summed_evidence_is_mled_on_all_the_speech(model, frames):
    evidence = model.ubm.statistics(frames[:100]) + model.ubm.statistics(frames[100:])
    expected = naive_mled(model, frames, prior=len(frames) / PIECE).ravel() @ model.discriminant
    np.testing.assert_allclose(GmmVoices(model).embed(evidence), expected, atol=1e-3)


def test_map_and_its_likelihood_ratio_follow_their_formulas(model, frames):
    ubm = model.ubm
    posteriors, statistics = naive_posteriors(ubm, frames), ubm.statistics(frames)
    means, deviations = ubm.means[:, VOICE], np.sqrt(ubm.variances[:, VOICE])
    adapted = (posteriors.T @ frames[:, VOICE] + 16 * means) / (posteriors.sum(axis=0)[:, None] + 16)
    offsets = map_offsets(statistics, relevance=16)
    np.testing.assert_allclose(means + offsets * deviations, adapted, atol=1e-3)

    def log_likelihood(centres):
        return (posteriors * norm(centres, deviations).logpdf(frames[:, None, VOICE]).sum(axis=2)).sum(axis=1).mean()

    ratio = log_likelihood_ratio(statistics[None], offsets[None])[0, 0]
    assert ratio == pytest.approx(log_likelihood(adapted) - log_likelihood(means), rel=1e-3)
