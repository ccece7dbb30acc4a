"""The universal background model (UBM), and the statistics of speech under it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from online_indexer.frontend.features import SOUND, VOICE
from online_indexer.runtime.blas import product


@dataclass(frozen=True)
class Ubm:
    """A diagonal GMM over both views of a frame: `SOUND` picks the component, `VOICE` is measured against it.

    A speaker's GMM is this one with other voice means. They are kept as *offsets* from the UBM's, in its
    standard deviations, with shape (components, voice features).
    """

    weights: np.ndarray  # (components,)
    means: np.ndarray  # (components, COLUMNS)
    variances: np.ndarray  # (components, COLUMNS)

    @cached_property
    def _quadratic(self) -> tuple[np.ndarray, np.ndarray]:
        means, variances = self.means[:, SOUND], self.variances[:, SOUND]
        constant = np.log(self.weights) - 0.5 * (means**2 / variances + np.log(variances)).sum(axis=1)
        return np.vstack([(means / variances).T, -0.5 / variances.T]).astype(np.float32), constant.astype(np.float32)

    @cached_property
    def _standardiser(self) -> np.ndarray:
        return self.variances[:, VOICE] ** -0.5

    def posteriors(self, frames: np.ndarray) -> np.ndarray:
        """γ_m(t); (frames, components)."""
        sound, (coefficients, constant) = frames[:, SOUND], self._quadratic
        scores = product(np.concatenate([sound, sound**2], axis=1), coefficients) + constant
        odds = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))
        return odds / odds.sum(axis=1, keepdims=True)

    def statistics(self, frames: np.ndarray) -> np.ndarray:
        """Baum-Welch statistics, which add up over speech; (components, 1 + voice features).

        Column 0 is Σ γ_m(t), and the rest Σ γ_m(t) (o_t − μ_m) / σ_m.
        """
        posteriors = self.posteriors(frames)
        counts = posteriors.sum(axis=0)[:, None]
        sums = (product(posteriors.T, frames[:, VOICE]) - counts * self.means[:, VOICE]) * self._standardiser
        return np.concatenate([counts, sums], axis=1, dtype=np.float32)


def map_offsets(statistics: np.ndarray, relevance: float) -> np.ndarray:
    """Adapt the UBM's means by MAP: each moves half way once it has `relevance` frames."""
    return statistics[..., 1:] / (statistics[..., :1] + relevance)


def log_likelihood_ratio(statistics: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Mean per-frame log-likelihood ratio of each stretch under each GMM against the UBM.

    (stretches, components, 1 + features) and (models, components, features) give (stretches, models).
    """
    counts, sums = statistics[..., 0], statistics[..., 1:]
    total = sums.reshape(len(sums), -1) @ offsets.reshape(len(offsets), -1).T - 0.5 * counts @ (offsets**2).sum(-1).T
    return total / counts.sum(axis=1, keepdims=True)
