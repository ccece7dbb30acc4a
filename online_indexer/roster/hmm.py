"""The prior over who follows whom: a hidden Markov model whose transitions link neighbouring segments.

Overlapping segments make the transitions a graph rather than a chain, so the marginals come from belief propagation.
On a chain that is the forward-backward algorithm, cut off ROUNDS segments away.
"""

from typing import NamedTuple

import numpy as np

ROUNDS = 4
FLOOR = -25.0  # log-odds against a speaker, below which a segment's likelihood counts no more
MOST_COHESION = 0.27  # two people who answer each other without a pause reach this too


class Transitions(NamedTuple):
    ends: np.ndarray  # (2, transitions): the rows of the earlier and of the later segment
    log_odds: np.ndarray  # (transitions,): that the speaker goes on

    def since(self, first: int) -> "Transitions":
        """Those among the rows from `first` on, renumbered from 0."""
        kept = self.ends[0] >= first
        return Transitions(self.ends[:, kept] - first, self.log_odds[kept])

    def joined(self, other: "Transitions") -> "Transitions":
        return Transitions(
            np.concatenate([self.ends, other.ends], axis=1), np.concatenate([self.log_odds, other.log_odds])
        )

    def cohesion(self, responsibilitransitions: np.ndarray, unbroken: float) -> np.ndarray:
        """For each two clusters, the share of the smaller one's transitions that lead to the other.

        Only transitions near the log-odds of `unbroken` speech count, and those across a change count against it.
        """
        strengths = (self.log_odds / unbroken).clip(-1, 1) ** 5
        links = (responsibilitransitions[self.ends[0]].T * strengths) @ responsibilitransitions[self.ends[1]]
        links += links.T
        own = links.diagonal().clip(0) + 2  # Laplace's rule
        return (links / (np.abs(links) + np.minimum.outer(own, own))).clip(0, MOST_COHESION)

    def marginals(self, log_likelihoods: np.ndarray, priors: np.ndarray) -> np.ndarray:
        """The posterior of each segment's speaker; (segments, speakers). `priors` says who takes over at a change."""
        own = (
            np.maximum(log_likelihoods - log_likelihoods.max(axis=1, keepdims=True), FLOOR).T + np.log(priors)[:, None]
        )
        staying = np.expm1(self.log_odds)
        bonus = np.where(staying > 0, staying / priors[:, None], staying)[:, None]  # (speakers, 1, transitions)
        cells = (np.arange(len(own))[:, None, None] * own.shape[1] + self.ends).ravel()
        total, messages = own, 0.0
        for _ in range(min(ROUNDS, len(staying))):
            senders = np.exp(total.take(self.ends, axis=1) - messages)  # each end's belief, but for what the other said
            messages = np.log1p(bonus * senders / senders.sum(axis=0))[:, ::-1]
            total = own + np.bincount(cells, messages.ravel(), own.size).reshape(own.shape)
        odds = np.exp(total)
        return (odds / odds.sum(axis=0)).T
