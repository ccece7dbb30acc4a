"""A GMM as one vector, with as little as possible left in it of the room, the microphone and the words."""

from dataclasses import dataclass

import numpy as np

from online_indexer.embedding.anchors import unit
from online_indexer.embedding.gmm import Ubm
from online_indexer.frontend.features import HARMONICITY, VOICE

VOWEL = (
    0.25  # harmonicity of the components that the channel offset is measured on, as the others hold the room's noise
)
OFFSET_SHARE = 0.08  # of a supervector's squared length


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


def offset_and_detail(ubm: Ubm, centre: np.ndarray, statistics: np.ndarray) -> tuple[np.ndarray, ...]:
    """What all sounds of a voice share, and what is left in each; (stretches, features), (stretches, components, ...).

    The channel offset is the microphone's as much as the person's. The detail leaves out pitch, which a room disturbs.
    """
    counts, centred = statistics[..., :1], recentred(statistics, centre)
    offset = mean_shift(ubm, centred, among=ubm.means[:, HARMONICITY] > VOWEL)
    spread = np.sqrt(ubm.weights @ ubm.variances[:, VOICE])
    return offset / spread, mean_subtracted(ubm, centred)[..., 1:-1] / np.sqrt(counts + 1)


@dataclass(frozen=True)
class Compensation:
    """Shrinks each direction by how much one person varies along it, from sentence to sentence and room to room."""

    centre: np.ndarray  # (components, features): the offsets of the mean voice
    offset_whitener: np.ndarray  # (features, features): whitens the channel offset
    detail_whitener: np.ndarray  # (features - 1, features - 1): whitens each component's detail
    nuisance: np.ndarray  # (directions, components × (features - 1)): each as long as the root of the share to remove

    def supervectors(self, ubm: Ubm, statistics: np.ndarray) -> np.ndarray:
        """Of unit length; (stretches, dimensions)."""
        offset, detail = offset_and_detail(ubm, self.centre, statistics)
        detail = (detail @ self.detail_whitener).reshape(len(detail), -1)
        detail -= detail @ self.nuisance.T @ self.nuisance
        return np.hstack(
            [unit(offset @ self.offset_whitener) * OFFSET_SHARE**0.5, unit(detail) * (1 - OFFSET_SHARE) ** 0.5]
        )

    def whitened(self, statistics: np.ndarray) -> np.ndarray:
        """Statistics without pitch, of features that are uncorrelated as a diagonal GMM takes them to be."""
        rotated = statistics[..., 1:-1] @ (self.detail_whitener / self.detail_whitener.diagonal().mean())
        return np.concatenate([statistics[..., :1], rotated], axis=-1)
