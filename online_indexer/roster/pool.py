"""The short-segment pool: speech that fits no speaker waits here until there is enough of it to create one."""

import numpy as np

from online_indexer.roster.clustering import Clustering


def pool_cluster(clustering: Clustering) -> np.ndarray:
    """The strangers' rows that run up to the last row, and the earlier ones that sound like those; a mask."""
    plda, weights = clustering.plda, clustering.weights
    pooled = np.flatnonzero((clustering.responsibilities.sum(axis=1) < 0.5) & (weights > 0))
    members = np.zeros(len(clustering), bool)
    if not len(pooled) or pooled[-1] != len(clustering) - 1:
        return members
    same_channel = np.flatnonzero(clustering.channels == clustering.channels[-1])
    pooled = pooled[clustering.channels[pooled] == clustering.channels[-1]]
    unbroken = pooled == same_channel[-len(pooled) :]
    points, seconds = clustering.points[pooled], weights[pooled]
    total = seconds[unbroken].sum()
    squared = plda.squared_distances(points, (seconds[unbroken] @ points[unbroken] / total)[None])[:, 0]
    members[pooled] = unbroken | (plda.log_likelihood_ratios(squared, plda.noise(seconds) + plda.noise(total)) > 0)
    return members
