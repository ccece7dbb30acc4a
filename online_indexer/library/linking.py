"""Average-linkage clustering of voiceprints across recordings, in a time that grows as n log n.

The score is linear, so the mean score between two clusters' members is that of their mean voiceprints, and a
cluster needs only its mean. Up to BLOCK clusters are compared in full. More are parted into blocks of similar voices by
a randomised principal-direction tree, and clustered within each; the next round parts what is left in another way.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

BLOCK = 512  # clusters that are compared with each other
ROUNDS = 12
DRAWN = 64  # voiceprints whose principal direction parts a node of the tree
TOGETHER_COST = 0.3  # of score, if one cluster is in all of the other's recordings
ALLOWANCE = 0.2  # how far the threshold falls for large clusters, in whose mean score chance averages out

Scores = Callable[[np.ndarray, np.ndarray], np.ndarray]  # of two stacks of voiceprints, each with each


class Threshold(NamedTuple):
    """The mean score from which two clusters are one voice."""

    usual: float
    margin: float = 0.0  # that two single speakers need above it, as one of many pairs may match by chance

    def for_sizes(self, sizes: np.ndarray, other_sizes: np.ndarray) -> np.ndarray:
        chance = 1 / np.sqrt(sizes * other_sizes)
        return self.usual + self.margin * chance - ALLOWANCE * (1 - chance)


def link(
    prints: np.ndarray, recordings: np.ndarray, score: Scores, threshold: Threshold, block: int = BLOCK
) -> np.ndarray:
    """A cluster's number for each of the (speakers, dimensions) voiceprints. `recordings` numbers each one's own."""
    means, clusters, rng = prints.copy(), np.arange(len(prints)), np.random.default_rng(0)
    for _ in range(ROUNDS if len(prints) else 0):
        standing, into = np.unique(clusters), np.arange(len(prints))
        presence = sparse.csr_array((np.ones(len(prints), np.float32), (clusters, recordings)))
        for rows in _blocks(means, standing, block, rng):
            own, present = means[rows], presence[rows]
            sizes = present.sum(axis=1)
            leaders = _agglomerate(score(own, own), (present @ present.T).toarray(), sizes, threshold)
            into[rows] = rows[leaders]
            for leader in np.flatnonzero(np.bincount(leaders) > 1):
                means[rows[leader]] = np.average(own[leaders == leader], axis=0, weights=sizes[leaders == leader])
        clusters = into[clusters]
        if len(standing) <= block:
            break
    return clusters


def _blocks(means: np.ndarray, rows: np.ndarray, block: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """The rows, halved at their median along a sample's principal direction until no part is over `block`."""
    if len(rows) <= block:
        yield rows
        return
    drawn = means[rng.choice(rows, DRAWN)]
    drawn -= drawn.mean(axis=0)
    direction = np.linalg.eigh(drawn @ drawn.T)[1][:, -1] @ drawn
    along = np.concatenate([means[part] @ direction for part in np.array_split(rows, len(rows) // 64 + 1)])
    for half in np.array_split(rows[along.argsort()], 2):
        yield from _blocks(means, half, block, rng)


def _agglomerate(scores: np.ndarray, together: np.ndarray, sizes: np.ndarray, threshold: Threshold) -> np.ndarray:
    """Merge the best pair while it reaches the threshold, and give each cluster's final leader; (clusters,).

    `scores` is the mean score of each two clusters, and `together` the pairs of their members who share a recording.
    Such speakers get higher scores from their shared room, yet were told apart there, so their clusters need more.
    """
    scores, sizes, leaders = (scores + scores.T) / 2, sizes.copy(), np.arange(len(scores))
    np.fill_diagonal(scores, -np.inf)
    net = _net(scores, together, sizes[:, None], sizes, threshold)
    while True:
        kept, gone = divmod(int(net.argmax()), len(net))
        if not net[kept, gone] >= 0:
            return leaders
        size = sizes[kept] + sizes[gone]
        scores[kept] = scores[:, kept] = (sizes[kept] * scores[kept] + sizes[gone] * scores[gone]) / size
        together[kept] = together[:, kept] = together[kept] + together[gone]
        scores[:, gone] = net[gone] = net[:, gone] = -np.inf
        sizes[kept], leaders[leaders == gone] = size, kept
        net[kept] = net[:, kept] = _net(scores[kept], together[kept], size, sizes, threshold)


def _net(
    scores: np.ndarray, together: np.ndarray, sizes: np.ndarray, other_sizes: np.ndarray, threshold: Threshold
) -> np.ndarray:
    """By how much two clusters exceed what they need."""
    return scores - threshold.for_sizes(sizes, other_sizes) - TOGETHER_COST * together / np.minimum(sizes, other_sizes)
