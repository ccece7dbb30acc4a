"""The incremental GLR on the speaker network's frame embeddings: where the voice changes, and how strongly.

If the speech on each side of a step is Gaussian with one fixed spherical covariance, the generalised likelihood ratio
of two means against one is n₁n₂ / (n₁ + n₂) times the squared distance between the means. Here the means are
directions, so that loudness has no say, and the factor is a root, because neighbouring steps are far from independent.
"""

import numpy as np

from online_indexer.runtime.sums import running_sums

WINDOW = 25  # steps on each side that are compared: one second
THRESHOLD = 2.6  # θ_GLR, from which a score counts as a sign of a change


def glr_scores(embeddings: np.ndarray, places: np.ndarray, ends: np.ndarray | int) -> np.ndarray:
    """The score of a change just before each of the rows `places`, whose right window stops at the row `ends`.

    `embeddings` is (steps, dimensions). Every window is the difference of two running sums, whatever its length.
    """
    sums = running_sums(np.concatenate([np.zeros((1, embeddings.shape[1]), np.float32), embeddings]))
    before, after = np.minimum(places, WINDOW), np.minimum(ends - places, WINDOW)
    middle = sums[places]
    left, right = middle - sums[places - before], sums[places + after] - middle
    cosines = np.vecdot(left, right) / np.sqrt(np.vecdot(left, left) * np.vecdot(right, right) + 1e-12)
    return (1 - cosines) * np.sqrt(before * after / (before + after))
