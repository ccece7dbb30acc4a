"""Bayesian clustering of the recent segments, after VBx: a PLDA model for the voices, and an HMM for the turns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from online_indexer.roster.hmm import Ties
from online_indexer.roster.plda import Plda
from online_indexer.roster.segment_embedder import EmbeddedSegment
from online_indexer.roster.tuning import Tuning
from online_indexer.runtime.clock import FRAME_RATE
from online_indexer.runtime.products import product
from online_indexer.segmentation.segment import Change

PAUSE_SECONDS = 0.3  # the unit in which a pause weakens a tie
UNRELATED = 2.0  # the squared distance between two voices at right angles


class Centroids(NamedTuple):
    points: np.ndarray  # (speakers, dimensions)
    seconds: np.ndarray  # (speakers,)


class Clustering:
    """Rows are segments, in the order in which they closed. Columns are speakers.

    A row's responsibilities add up to less than 1 by the probability that it is a stranger's.
    """

    def __init__(self, views: tuple[int, ...], tuning: Tuning) -> None:
        self.tuning, self.plda = tuning, Plda(views, tuning)
        self.first_id = 0  # of the segment in row 0
        self.embeddings = np.empty((0, sum(views)), np.float32)
        self.modulations = np.empty(0, np.float32)
        self.points = self.embeddings  # whitened
        self.spans = np.empty((0, 3), int)  # start, end and `resumed`, in frames
        self.seconds = np.empty(0, np.float32)
        self.weights = np.empty(0, np.float32)  # the seconds that a speaker may learn from
        self.ties = Ties(np.empty((2, 0), int), np.empty(0))
        self.responsibilities = np.empty((0, 0), np.float32)
        self.retired = np.empty((0, sum(views) + 1))  # per speaker: the sum of seconds × (embedding, 1)
        self._centroids: Centroids | None = None

    def __len__(self) -> int:
        return len(self.seconds)

    @property
    def speakers(self) -> int:
        return len(self.retired)

    @property
    def centroids(self) -> Centroids:
        if self._centroids is None:
            shares = self.responsibilities.T * self.weights
            sums = product(shares, self.points) + self.plda.whitened(self.retired[:, :-1].astype(np.float32))
            seconds = shares.sum(axis=1) + self.retired[:, -1].astype(np.float32) + 1e-6
            self._centroids = Centroids(sums / seconds[:, None], seconds)
        return self._centroids

    def set(self, responsibilities: np.ndarray, retired: np.ndarray) -> None:
        self.responsibilities = np.ascontiguousarray(responsibilities, np.float32)
        self.retired, self._centroids = retired, None

    def extend(self, segments: Sequence[EmbeddedSegment]) -> None:
        """They are nobody's until they are assigned."""
        ties, embeddings = self.ties_of(segments), np.array([segment.embedding for segment in segments], np.float32)
        seconds = np.array([segment.seconds for segment in segments], np.float32)
        self.ties = self.ties.joined(ties)
        self.embeddings = np.concatenate([self.embeddings, embeddings])
        self.spans = np.concatenate([self.spans, [segment[1:4] for segment in segments]])
        self.seconds = np.concatenate([self.seconds, seconds])
        self.modulations = np.concatenate([self.modulations, [each.modulation for each in segments]], dtype=np.float32)
        self.weights = np.concatenate(
            [self.weights, seconds * [not each.impure for each in segments]], dtype=np.float32
        )
        self.responsibilities = np.concatenate(
            [self.responsibilities, np.zeros((len(segments), self.speakers), np.float32)]
        )
        earlier, later = ties.ends
        unbroken = (ties.log_odds > 0) & (self.spans[earlier, 1] == self.spans[later, 0])
        pairs = ties.ends[:, unbroken & self.weights[ties.ends].all(axis=0)]
        if self.plda.observe(np.subtract(*self.embeddings[pairs]), self.seconds[pairs]):
            self.points, self._centroids = self.plda.whitened(self.embeddings), None
        else:
            self.points = np.concatenate([self.points, self.plda.whitened(embeddings)])

    def ties_of(self, segments: Sequence[EmbeddedSegment]) -> Ties:
        """Of segments that would follow the last row. A pause and any evidence of a change weaken a tie."""
        tuning, count, ends, odds = self.tuning, len(self), [], []
        row_of = {segment.id: count + place for place, segment in enumerate(segments)}
        for segment in segments:
            for other, change in segment.ties.items():
                if (row := row_of.get(other, other - self.first_id)) < 0 or (row >= count and other not in row_of):
                    continue
                _, end, resumed = self.spans[row].tolist() if row < count else segments[row - count][1:4]
                if resumed == segment.resumed:
                    pause = np.log1p(max(segment.start - end, 0) / FRAME_RATE / PAUSE_SECONDS)
                    staying = tuning.stay_log_odds * np.exp(-tuning.pause_exponent * pause)
                    ends.append((row, row_of[segment.id]))
                    odds.append(-tuning.change_log_odds * change if change else staying)
        return Ties(np.array(ends, int).reshape(-1, 2).T, np.array(odds))

    def weaken(self, change: Change) -> None:
        """Loosen the tie that is nearest to a change."""
        if len(self.ties.log_odds):
            nearest = np.abs(self.spans[self.ties.ends[1], 0] - change.frame).argmin()
            self.ties.log_odds[nearest] *= np.exp(-self.tuning.change_log_odds * change.strength)

    def log_likelihoods(self, points: np.ndarray, seconds: np.ndarray, learnt: np.ndarray | float) -> np.ndarray:
        """Of each speaker against a stranger; (points, speakers). The seconds `learnt` from a point are left out."""
        centroids = self.centroids
        rest = np.maximum(centroids.seconds - learnt, 1e-2)
        squared = (
            self.plda.squared_distances(points, centroids.points) * (np.maximum(centroids.seconds, rest) / rest) ** 2
        )
        ratios = self.plda.log_likelihood_ratios(squared, self.plda.noise(seconds)[:, None] + self.plda.noise(rest))
        return np.where(rest > 1e-2, ratios, 0)

    def row_log_likelihoods(self, first: int) -> np.ndarray:
        learnt = self.responsibilities[first:] * self.weights[first:, None]
        return self.log_likelihoods(self.points[first:], self.seconds[first:], learnt)

    def posteriors(self, log_likelihoods: np.ndarray, ties: Ties, stranger: float) -> np.ndarray:
        """With a last column for a stranger, who has the prior log-odds `stranger`."""
        shares = np.sqrt(self.centroids.seconds + 1)
        priors = np.append(shares / shares.sum() * self.speakers, [1.0]) / (self.speakers + 1)
        return ties.marginals(np.column_stack([log_likelihoods, np.full(len(log_likelihoods), stranger)]), priors)

    def assign(self, first: int = 0, context: int = 0) -> None:
        """One variational update of the rows from `first` on, which also hear the `context` rows before them."""
        start = max(first - context, 0)
        posteriors = self.posteriors(
            self.row_log_likelihoods(start), self.ties.since(start), self.tuning.stranger_log_odds
        )
        updated = np.concatenate([self.responsibilities[:first], posteriors[first - start :, :-1]])
        self.set(updated, self.retired)

    def merge_gains(self, centroids: Centroids, responsibilities: np.ndarray) -> np.ndarray:
        """The log-odds that each two clusters are one speaker; (clusters, clusters), with −∞ on the diagonal.

        One person's clusters lie further apart than their noise explains if they were heard in unlike conditions, if
        they take turns within a breath, and in a recording that spreads all voices wide. Each adds to the variance.
        As in the BIC, one more speaker costs more the more speech there was to pick them from.
        """
        tuning, noise = self.tuning, self.plda.noise(centroids.seconds)
        unusual = self.weights * (self.modulations - self.modulations.mean())
        modulations = unusual @ responsibilities / (self.weights @ responsibilities + 1e-2)
        variances = noise[:, None] + noise + tuning.spread_share * self._spread()
        variances += tuning.modulation_variance * np.subtract.outer(modulations, modulations) ** 2
        variances += tuning.cohesion_variance * self.ties.cohesion(responsibilities, tuning.stay_log_odds) ** 2
        gains = self.plda.log_likelihood_ratios(self.plda.cluster_distances(centroids.points), variances)
        np.fill_diagonal(gains, -np.inf)
        together = np.add.outer(centroids.seconds, centroids.seconds) / (2 * tuning.founding_seconds)
        return gains + tuning.speaker_log_odds * np.log(np.maximum(together, 1))

    def _spread(self) -> float:
        """The variance of the speakers' voices, over their effective number."""
        points, seconds = self.centroids
        shares = seconds / seconds.sum()
        return float(shares @ self.plda.cluster_distances(points).clip(0, UNRELATED) @ shares / 2 * (shares @ shares))

    def found(self, members: np.ndarray) -> None:
        """Add a speaker, who takes the given share of each row."""
        responsibilities = np.column_stack([self.responsibilities * (1 - members[:, None]), members])
        self.set(responsibilities, np.pad(self.retired, ((0, 1), (0, 0))))

    def merge(self, kept: int, gone: int) -> None:
        responsibilities, retired = self.responsibilities.copy(), self.retired.copy()
        responsibilities[:, kept] += responsibilities[:, gone]
        retired[kept] += retired[gone]
        self.set(np.delete(responsibilities, gone, axis=1), np.delete(retired, gone, axis=0))

    def sums(self, count: int) -> np.ndarray:
        """Per speaker, seconds × (embedding, 1), summed over what is retired and the first `count` rows."""
        shares = self.responsibilities[:count].T * self.weights[:count]
        return self.retired + np.column_stack([product(shares, self.embeddings[:count]), shares.sum(axis=1)])

    def retire(self, count: int) -> None:
        """Drop the first rows. Their speakers keep what they learnt from them."""
        retired = self.sums(count)
        retired /= np.maximum(retired[:, -1:] / self.tuning.saturation_seconds, 1)
        self.embeddings, self.points, self.spans = self.embeddings[count:], self.points[count:], self.spans[count:]
        self.seconds, self.weights, self.ties = self.seconds[count:], self.weights[count:], self.ties.since(count)
        self.modulations, self.first_id = self.modulations[count:], self.first_id + count
        self.set(self.responsibilities[count:], retired)
