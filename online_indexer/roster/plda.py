"""The PLDA model of embeddings: the log-likelihood ratio that two stretches of speech are one person's.

A stretch's embedding is its speaker's voice plus noise. The noise falls with the stretch's length, down to a floor,
because a voice drifts and no amount of one sitting averages that out. Only differences are scored, so whatever a
room or a phone line adds to everyone cancels.
"""

import numpy as np

from online_indexer.roster.tuning import Tuning
from online_indexer.runtime.products import cholesky_and_inverse, product
from online_indexer.runtime.state import DamagedState, StateDict, StateReader

REFIT_GROWTH = 0.25  # the share by which the pairs grow before the covariance is estimated again
MOST_WAITING = 200


class Plda:
    """Learns the recording's own within-speaker covariance from pairs of neighbouring segments, with no labels."""

    def __init__(self, views: tuple[int, ...], tuning: Tuning) -> None:
        self.views, self._tuning = views, tuning
        self._scatter = np.zeros((sum(views),) * 2, np.float32)
        self._pairs = 0  # in the scatter
        self._waiting = np.empty((0, sum(views)), np.float32)
        self._fit()

    def observe(self, differences: np.ndarray, seconds: np.ndarray) -> bool:
        """Learn from pairs of segments in one breath: (pairs, dimensions) and (2, pairs). True if the points change."""
        if len(differences):
            differences = differences / np.sqrt(self.noise(seconds).sum(axis=0))[:, None]
            own = differences[:, : self.views[0]]
            self._waiting = np.concatenate(
                [self._waiting, differences[np.vecdot(own, own) < self._tuning.pair_limit_variance]]
            )
        if len(self._waiting) < min(2 + REFIT_GROWTH * self._pairs, MOST_WAITING):
            return False
        self._scatter += product(self._waiting.T, self._waiting)
        self._pairs += len(self._waiting)
        self._waiting = self._waiting[:0]
        self._fit()
        return True

    def whitened(self, embeddings: np.ndarray) -> np.ndarray:
        """As points, about which one second of a speaker scatters with a total variance of 1."""
        return product(embeddings, self._whitener)

    def noise(self, seconds: np.ndarray) -> np.ndarray:
        """The variance of so much speech about its speaker's voice. That of one second is about 1."""
        return (seconds + 1e-3) ** -self._tuning.noise_exponent + 1 / self._tuning.saturation_seconds

    def squared_distances(self, points: np.ndarray, others: np.ndarray) -> np.ndarray:
        """(points, others)"""
        return np.vecdot(points, points)[:, None] + np.vecdot(others, others) - 2 * product(points, others.T)

    def cluster_distances(self, centroids: np.ndarray) -> np.ndarray:
        """Squared, between each two, with the whitening undone and only its scale kept.

        Some pairs span a change of speaker, so whitening also shrinks the very direction that parts two people.
        """
        points = product(centroids, self._unwhitener)
        return self.squared_distances(points, points)

    def log_likelihood_ratios(self, squared: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Of one speaker against two, for stretches at these squared distances whose noises add up to `noise`."""
        ratio = self._tuning.between_variance / noise
        return self._tuning.acoustic_scale / 2 * (np.log1p(ratio) - squared / noise * ratio / (1 + ratio))

    def state_dict(self) -> StateDict:
        return {"scatter": self._scatter, "pairs": self._pairs, "waiting": self._waiting}

    def load_state_dict(self, state: StateReader) -> None:
        self._scatter, self._pairs = state.like("scatter", self._scatter), state.integer("pairs")
        self._waiting = state.rows("waiting", self._waiting, MOST_WAITING)
        try:
            self._fit()
        except np.linalg.LinAlgError:
            raise DamagedState from None

    def _fit(self) -> None:
        """The pairs' covariance, shrunk towards one that is isotropic within each view."""
        tuning, views = self._tuning, self.views
        starts, pairs = np.cumsum([0, *views[:-1]]), self._pairs + tuning.scale_prior_pairs
        scales = (np.add.reduceat(self._scatter.diagonal(), starts) + tuning.scale_prior_pairs) / pairs
        isotropic = np.diag((scales / views).repeat(views)).astype(np.float32)
        root, whitener = cholesky_and_inverse(self._scatter + tuning.covariance_prior_pairs * isotropic)
        spreads = (whitener * product(self._scatter + tuning.scale_prior_pairs * isotropic, whitener)).sum(axis=0)
        gains = _gains(tuning.second_view_weight, np.add.reduceat(spreads, starts) / pairs).repeat(views)
        self._whitener = np.ascontiguousarray(whitener * gains)
        self._unwhitener = np.ascontiguousarray(
            root / gains[:, None] * _gains(tuning.second_view_merge_weight, scales).repeat(views)
        )


def _gains(weight: float, variances: np.ndarray) -> np.ndarray:
    """What gives two views a total variance of 1, of which the second has `weight` times as much as the first."""
    return np.sqrt(np.array([1, weight]) / (1 + weight) / variances).astype(np.float32)
