"""RC-MES: an eigenspace of voices for each regression class of the UBM's components."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Eigenspaces:
    """Each eigenvoice is scaled to its standard deviation among the training speakers, so weights are about N(0, 1).

    The mean voice e(0) is the UBM GMM itself.
    """

    classes: np.ndarray  # (components,): the regression class of each
    eigenvoices: np.ndarray  # (components, eigenvoices, voice features): e_m(k) within the class of m

    @cached_property
    def _members(self) -> np.ndarray:
        return (self.classes == np.arange(self.classes.max() + 1)[:, None]).astype(np.float32)

    @cached_property
    def _products(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Per class, its components and their e_m(i)ᵀ C_m⁻¹ e_m(k), flattened."""
        products = (self.eigenvoices @ self.eigenvoices.transpose(0, 2, 1)).reshape(len(self.classes), -1)
        return [(members, products[members]) for members in map(np.flatnonzero, self._members)]

    def weights(self, statistics: np.ndarray, prior: float = 1.0) -> np.ndarray:
        """MLED, with a Gaussian prior of the given precision on the weights; (classes, eigenvoices)."""
        counts, sums = statistics[:, 0], statistics[:, 1:, None]
        size = self.eigenvoices.shape[1]
        left = np.array([counts[members] @ products for members, products in self._products])
        left[:, :: size + 1] += prior
        right = self._members @ (self.eigenvoices @ sums)[..., 0]
        return np.linalg.solve(left.reshape(-1, size, size), right[..., None])[..., 0]

    def offsets(self, weights: np.ndarray) -> np.ndarray:
        """The GMM that the weights stand for; (components, voice features)."""
        return np.einsum("mk,mkd->md", weights[self.classes], self.eigenvoices)
