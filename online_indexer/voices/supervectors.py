"""A GMM as one vector, with as little as possible left in it of the room, the microphone and the words."""

from dataclasses import dataclass

import numpy as np

from online_indexer.frontend.features import HARMONICITY, VOICE
from online_indexer.voices.anchors import unit
from online_indexer.voices.gmm import Ubm

VOWEL = 0.25  # harmonicity of the components that the colour is measured on, as the others hold the room's noise
COLOUR_SHARE = 0.08  # of a supervector's squared length


def recentred(statistics: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The statistics as they would be about the means of another GMM."""
    return np.concatenate([statistics[..., :1], statistics[..., 1:] - statistics[..., :1] * offsets], axis=-1)


def mean_shift(ubm: Ubm, statistics: np.ndarray, among: np.ndarray | slice = slice(None)) -> np.ndarray:
    """The one shift of all the UBM's means that fits the speech best; (stretches, voice features)."""
    precisions = ubm.variances[among, VOICE] ** -1
    sums = np.einsum("scf,cf->sf", statistics[:, among, 1:], np.sqrt(precisions))
    return sums / (statistics[:, among, 0] @ precisions + 1e-6)


def mean_subtracted(ubm: Ubm, statistics: np.ndarray) -> np.ndarray:
    """The statistics as they would be with that shift taken off every frame, and with it any fixed filter."""
    return recentred(statistics, mean_shift(ubm, statistics)[:, None] * ubm.variances[:, VOICE] ** -0.5)


def colour_and_detail(ubm: Ubm, centre: np.ndarray, statistics: np.ndarray) -> tuple[np.ndarray, ...]:
    """What all sounds of a voice share, and what is left in each; (stretches, features), (stretches, components, ...).

    The colour is the microphone's as much as the person's. The detail leaves out pitch, which a room disturbs.
    """
    counts, centred = statistics[..., :1], recentred(statistics, centre)
    colour = mean_shift(ubm, centred, among=ubm.means[:, HARMONICITY] > VOWEL)
    spread = np.sqrt(ubm.weights @ ubm.variances[:, VOICE])
    return colour / spread, mean_subtracted(ubm, centred)[..., 1:-1] / np.sqrt(counts + 1)


@dataclass(frozen=True)
class Compensation:
    """Shrinks each direction by how much one person varies along it, from sentence to sentence and room to room."""

    centre: np.ndarray  # (components, features): the offsets of the mean voice
    colour: np.ndarray  # (features, features): whitens the colour
    detail: np.ndarray  # (features - 1, features - 1): whitens each component's detail
    nuisance: np.ndarray  # (directions, components × (features - 1)): each as long as the root of the share to remove

    def supervectors(self, ubm: Ubm, statistics: np.ndarray) -> np.ndarray:
        """Of unit length; (stretches, dimensions)."""
        colour, detail = colour_and_detail(ubm, self.centre, statistics)
        detail = (detail @ self.detail).reshape(len(detail), -1)
        detail -= detail @ self.nuisance.T @ self.nuisance
        return np.hstack([unit(colour @ self.colour) * COLOUR_SHARE**0.5, unit(detail) * (1 - COLOUR_SHARE) ** 0.5])

    def whitened(self, statistics: np.ndarray) -> np.ndarray:
        """Statistics without pitch, of features that are uncorrelated as a diagonal GMM takes them to be."""
        rotated = statistics[..., 1:-1] @ (self.detail / self.detail.diagonal().mean())
        return np.concatenate([statistics[..., :1], rotated], axis=-1)
