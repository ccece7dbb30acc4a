"""The PLDA model of embeddings: the log-likelihood ratio that two stretches of speech are one person's.

A stretch's embedding is its speaker's voice plus noise. The noise falls with the stretch's length, down to a floor,
because a voice drifts and no amount of one sitting averages that out. Only differences are scored, so whatever a
room or a phone line adds to everyone cancels. The two views are scored apart, and their ratios add up. A view that is
missing has no seconds behind it, so its noise is endless and it says nothing.
"""

import numpy as np

from online_indexer.roster.tuning import Tuning
from online_indexer.runtime.blas import product
from online_indexer.runtime.state import DamagedState, StateDict, StateReader

REFIT_GROWTH = 0.25  # the share by which the pairs grow before the covariance is estimated again
MOST_WAITING = 200  # pairs


class Plda:
    """Learns the recording's own within-speaker covariance from pairs of neighbouring segments, with no labels."""

    def __init__(self, views: tuple[int, ...], tuning: Tuning) -> None:
        self.views, self._tuning = views, tuning
        self.in_view = np.eye(2, dtype=np.float32).repeat(views, axis=1)  # (views, dimensions): 1 on its own
        shares = np.array([1, tuning.second_view_weight], np.float32) / (1 + tuning.second_view_weight)
        self._half_dimensions = tuning.acoustic_scale / 2 * shares
        self.view_gains = np.sqrt(shares) @ self.in_view  # which give each view its share of a point's variance
        self._scatter = np.zeros((sum(views),) * 2, np.float32)
        self._pairs = np.zeros(2)  # in the scatter, by view
        self._waiting = np.empty((0, sum(views)), np.float32)
        self._fit()

    def observe(self, embeddings: np.ndarray, seconds: np.ndarray) -> bool:
        """Learn from (2, pairs) of segments in one breath. True if the whitening has changed."""
        earlier, later = embeddings
        differences = (earlier - later) / np.sqrt(self.noise(seconds).sum(axis=0))[:, None]
        differences[(earlier[:, -1] == 0) | (later[:, -1] == 0), self.views[0] :] = 0
        first_view = differences[:, : self.views[0]]
        one_voice = np.vecdot(first_view, first_view) < self._tuning.pair_limit_variance
        self._waiting = np.concatenate([self._waiting, differences[one_voice]])
        if len(self._waiting) < min(2 + REFIT_GROWTH * self._pairs[0], MOST_WAITING):
            return False
        self._scatter += product(self._waiting.T, self._waiting)
        self._pairs += np.count_nonzero(self._waiting[:, [0, -1]], axis=0)
        self._waiting = self._waiting[:0]
        self._fit()
        return True

    def whitened(self, embeddings: np.ndarray) -> np.ndarray:
        """As points, about which one second of a speaker scatters with a variance of 1 in each view."""
        return product(embeddings, self._whitener)

    def noise(self, seconds: np.ndarray) -> np.ndarray:
        """The variance of so much speech about its speaker's voice. That of one second is about 1."""
        return (seconds + 1e-6) ** -self._tuning.noise_exponent + 1 / self._tuning.saturation_seconds

    def squared_distances(self, points: np.ndarray, others: np.ndarray) -> np.ndarray:
        """In each view; (views, others, points)."""
        parts = (others * self.in_view[:, None]).reshape(-1, others.shape[1])
        products = product(parts, points.T) * -2 + np.vecdot(parts, parts)[:, None]
        return products.reshape(2, len(others), len(points)) + product(self.in_view, np.square(points).T)[:, None]

    def log_likelihood_ratios(self, squared: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Of one speaker against two, for stretches at these distances whose noises add up to `noise`.

        Both are (views, others, points), and the result is (others, points).
        """
        between = self._tuning.between_variance
        ratios = np.log1p(between / noise) - squared * between / (noise * (noise + between))
        return self._half_dimensions[0] * ratios[0] + self._half_dimensions[1] * ratios[1]

    def state_dict(self) -> StateDict:
        return {"scatter": self._scatter, "pairs": self._pairs, "waiting": self._waiting}

    def load_state_dict(self, state: StateReader) -> None:
        self._scatter, self._pairs = state.like("scatter", self._scatter), state.like("pairs", self._pairs)
        self._waiting = state.rows("waiting", self._waiting, MOST_WAITING)
        try:
            self._fit()
        except np.linalg.LinAlgError:
            raise DamagedState from None

    def _fit(self) -> None:
        """Each view's covariance is that of the pairs, shrunk towards a sphere of the same size."""
        tuning, first = self._tuning, self.views[0]
        pairs = self._pairs + tuning.scale_prior_pairs
        self.scales = (self.in_view @ self._scatter.diagonal() + tuning.scale_prior_pairs) / pairs  # by view
        self._whitener = np.zeros_like(self._scatter)
        for view, own in enumerate((slice(first), slice(first, None))):
            scatter = self._scatter[own, own]
            sphere = np.eye(len(scatter), dtype=np.float32) * np.float32(self.scales[view] / len(scatter))
            whitener = np.linalg.inv(np.linalg.cholesky(scatter + tuning.covariance_prior_pairs * sphere).T)
            variance = (whitener * product(scatter + tuning.scale_prior_pairs * sphere, whitener)).sum() / pairs[view]
            self._whitener[own, own] = whitener / np.sqrt(variance)
