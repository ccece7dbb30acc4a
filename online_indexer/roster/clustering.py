"""Bayesian clustering of the recent segments, after VBx: a PLDA model for the voices, and an HMM for the turns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from online_indexer.roster.channel_prior import ChannelPrior
from online_indexer.roster.hmm import Transitions
from online_indexer.roster.observation import NO_CHANNEL, EmbeddedSegment
from online_indexer.roster.plda import Plda
from online_indexer.roster.tuning import Tuning
from online_indexer.runtime.clock import FRAME_RATE
from online_indexer.runtime.products import product
from online_indexer.runtime.settings import MAX_CHANNELS, MAX_SPEAKERS
from online_indexer.runtime.state import StateDict, StateReader, require
from online_indexer.segmentation.segment import Change

PAUSE_SECONDS = 0.3  # the unit in which a pause weakens a transition
CHANNELS = MAX_CHANNELS + 1  # with NO_CHANNEL
MOST_ROWS = 4096  # in a saved state
UNRELATED = 2.0  # the squared distance between two voices at right angles


class Centroids(NamedTuple):
    points: np.ndarray  # (speakers, dimensions)
    seconds: np.ndarray  # (speakers,)


class Totals(NamedTuple):
    """What each speaker has learnt from some segments."""

    embeddings: np.ndarray  # (speakers, dimensions): the sum of seconds × embedding
    seconds: np.ndarray  # (speakers,)
    by_channel: np.ndarray  # (speakers, CHANNELS): seconds

    def scaled(self, factors: np.ndarray) -> "Totals":
        return Totals(self.embeddings * factors[:, None], self.seconds * factors, self.by_channel * factors[:, None])

    def mixed(self, matrix: np.ndarray) -> "Totals":
        """The totals of new speakers, each a sum of the old ones; `matrix` is (new speakers, old speakers)."""
        return Totals(*(matrix @ part for part in self))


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
        self.spans = np.empty((0, 4), int)  # start, end and `resumed`, in frames; and the channel
        self.seconds = np.empty(0, np.float32)
        self.weights = np.empty(0, np.float32)  # the seconds that a speaker may learn from
        self.transitions = Transitions(np.empty((2, 0), int), np.empty(0))
        self.responsibilities = np.empty((0, 0), np.float32)
        self.retired = Totals(np.empty((0, sum(views))), np.empty(0), np.empty((0, CHANNELS)))  # of dropped rows
        self.has_channels = False  # whether any segment has had one
        self._centroids: Centroids | None = None

    def __len__(self) -> int:
        return len(self.seconds)

    @property
    def speakers(self) -> int:
        return len(self.retired.seconds)

    @property
    def channels(self) -> np.ndarray:
        return self.spans[:, 3]

    def main_channel(self, speaker: int) -> int:
        if not self.has_channels:
            return NO_CHANNEL
        seconds = self._seconds_by_channel(self.responsibilities)[speaker] + self.retired.by_channel[speaker]
        return int(seconds[1:].argmax()) + 1 if seconds[1:].max() > 1e-3 else NO_CHANNEL

    @property
    def centroids(self) -> Centroids:
        if self._centroids is None:
            shares = self.responsibilities.T * self.weights
            sums = product(shares, self.points) + self.plda.whitened(self.retired.embeddings.astype(np.float32))
            seconds = shares.sum(axis=1) + self.retired.seconds.astype(np.float32) + 1e-6
            self._centroids = Centroids(sums / seconds[:, None], seconds)
        return self._centroids

    def set(self, responsibilities: np.ndarray, retired: Totals) -> None:
        self.responsibilities = np.ascontiguousarray(responsibilities, np.float32)
        self.retired, self._centroids = retired, None

    def extend(self, segments: Sequence[EmbeddedSegment]) -> None:
        """They are nobody's until they are assigned."""
        transitions, embeddings = (
            self.transitions_to(segments),
            np.array([segment.embedding for segment in segments], np.float32),
        )
        seconds = np.array([segment.seconds for segment in segments], np.float32)
        self.transitions = self.transitions.joined(transitions)
        self.embeddings = np.concatenate([self.embeddings, embeddings])
        self.spans = np.concatenate([self.spans, [segment.span for segment in segments]])
        self.has_channels |= any(segment.channel for segment in segments)
        self.seconds = np.concatenate([self.seconds, seconds])
        self.modulations = np.concatenate([self.modulations, [each.modulation for each in segments]], dtype=np.float32)
        self.weights = np.concatenate(
            [self.weights, seconds * [not each.impure for each in segments]], dtype=np.float32
        )
        self.responsibilities = np.concatenate(
            [self.responsibilities, np.zeros((len(segments), self.speakers), np.float32)]
        )
        earlier, later = transitions.ends
        unbroken = (transitions.log_odds > 0) & (self.spans[earlier, 1] == self.spans[later, 0])
        pairs = transitions.ends[:, unbroken & self.weights[transitions.ends].all(axis=0)]
        if self.plda.observe(np.subtract(*self.embeddings[pairs]), self.seconds[pairs]):
            self.points, self._centroids = self.plda.whitened(self.embeddings), None
        else:
            self.points = np.concatenate([self.points, self.plda.whitened(embeddings)])

    def transitions_to(self, segments: Sequence[EmbeddedSegment]) -> Transitions:
        """Of segments that would follow the last row. A pause and any sign of a change weaken a transition."""
        tuning, count, ends, odds = self.tuning, len(self), [], []
        row_of = {segment.id: count + place for place, segment in enumerate(segments)}
        for segment in segments:
            for other, change in segment.predecessors.items():
                if (row := row_of.get(other, other - self.first_id)) < 0 or (row >= count and other not in row_of):
                    continue
                _, end, resumed, _ = self.spans[row].tolist() if row < count else segments[row - count].span
                if resumed == segment.resumed:
                    pause = np.log1p(max(segment.start - end, 0) / FRAME_RATE / PAUSE_SECONDS)
                    staying = tuning.stay_log_odds * np.exp(-tuning.pause_exponent * pause)
                    ends.append((row, row_of[segment.id]))
                    odds.append(-tuning.change_log_odds * change if change else staying)
        return Transitions(np.array(ends, int).reshape(-1, 2).T, np.array(odds))

    def place_mix(self, channel: int) -> None:
        """Say that the speech which had no channel so far was this channel's."""
        self.channels[self.channels == NO_CHANNEL] = channel
        self.retired.by_channel[:, channel] += self.retired.by_channel[:, NO_CHANNEL]
        self.retired.by_channel[:, NO_CHANNEL] = 0
        self.has_channels = True

    def weaken(self, change: Change) -> None:
        """Loosen the transition that is nearest to a change."""
        if len(self.transitions.log_odds):
            later = self.spans[self.transitions.ends[1]]
            distances = np.where(later[:, 3] == change.channel, np.abs(later[:, 0] - change.frame), np.inf)
            nearest = distances.argmin()
            self.transitions.log_odds[nearest] *= np.exp(-self.tuning.change_log_odds * change.strength)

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

    def posteriors(self, log_likelihoods: np.ndarray, transitions: Transitions, channels: np.ndarray) -> np.ndarray:
        """Of segments on the given channels, with a last column for a stranger."""
        stranger = np.full(len(log_likelihoods), self.tuning.stranger_log_odds)
        if channels.any():
            prior = ChannelPrior(self._seconds_by_channel(self.responsibilities) + self.retired.by_channel)
            log_likelihoods = log_likelihoods + prior.log_odds(channels)
            stranger += prior.stranger_log_odds(channels)
        shares = np.sqrt(self.centroids.seconds + 1)
        priors = np.append(shares / shares.sum() * self.speakers, [1.0]) / (self.speakers + 1)
        return transitions.marginals(np.column_stack([log_likelihoods, stranger]), priors)

    def assign(self, first: int = 0, context: int = 0) -> None:
        """One variational update of the rows from `first` on, which also depend on the `context` rows before them."""
        start = max(first - context, 0)
        posteriors = self.posteriors(
            self.row_log_likelihoods(start), self.transitions.since(start), self.channels[start:]
        )
        updated = np.concatenate([self.responsibilities[:first], posteriors[first - start :, :-1]])
        self.set(updated, self.retired)

    def merge_gains(self, centroids: Centroids, responsibilities: np.ndarray, retired: Totals) -> np.ndarray:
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
        variances += tuning.cohesion_variance * self.transitions.cohesion(responsibilities, tuning.stay_log_odds) ** 2
        gains = self.plda.log_likelihood_ratios(self.plda.cluster_distances(centroids.points), variances)
        np.fill_diagonal(gains, -np.inf)
        together = np.add.outer(centroids.seconds, centroids.seconds) / (2 * tuning.founding_seconds)
        log_speech = np.log(np.maximum(together, 1))
        if self.has_channels:
            gains += ChannelPrior(self._seconds_by_channel(responsibilities) + retired.by_channel).merge_log_odds(
                log_speech
            )
        return gains + tuning.speaker_log_odds * log_speech

    def _seconds_by_channel(self, responsibilities: np.ndarray) -> np.ndarray:
        """Of the first rows, as many as are given; (speakers, CHANNELS)."""
        count = len(responsibilities)
        return responsibilities.T @ (self.seconds[:count, None] * (self.channels[:count, None] == np.arange(CHANNELS)))

    def _spread(self) -> float:
        """The variance of the speakers' voices, over their effective number."""
        points, seconds = self.centroids
        shares = seconds / seconds.sum()
        return float(shares @ self.plda.cluster_distances(points).clip(0, UNRELATED) @ shares / 2 * (shares @ shares))

    def add_speaker(self, members: np.ndarray) -> None:
        """Add a speaker, who takes the given share of each row."""
        responsibilities = np.column_stack([self.responsibilities * (1 - members[:, None]), members])
        self.set(responsibilities, self.retired.mixed(np.eye(self.speakers + 1, self.speakers)))

    def merge(self, kept: int, gone: int) -> None:
        responsibilities, matrix = self.responsibilities.copy(), np.eye(self.speakers)
        responsibilities[:, kept] += responsibilities[:, gone]
        matrix[kept, gone] = 1
        self.set(np.delete(responsibilities, gone, axis=1), self.retired.mixed(np.delete(matrix, gone, axis=0)))

    def totals(self, count: int) -> Totals:
        """Of what is retired and the first `count` rows."""
        shares = self.responsibilities[:count].T * self.weights[:count]
        return Totals(
            self.retired.embeddings + product(shares, self.embeddings[:count]),
            self.retired.seconds + shares.sum(axis=1),
            self.retired.by_channel + self._seconds_by_channel(self.responsibilities[:count]),
        )

    def retire(self, count: int) -> None:
        """Drop the first rows. Their speakers keep what they learnt from them."""
        retired = self.totals(count)
        retired = retired.scaled(1 / np.maximum(retired.seconds / self.tuning.saturation_seconds, 1))
        self.embeddings, self.points, self.spans = self.embeddings[count:], self.points[count:], self.spans[count:]
        self.seconds, self.weights, self.transitions = (
            self.seconds[count:],
            self.weights[count:],
            self.transitions.since(count),
        )
        self.modulations, self.first_id = self.modulations[count:], self.first_id + count
        self.set(self.responsibilities[count:], retired)

    def state_dict(self) -> StateDict:
        return {
            "plda": self.plda.state_dict(),
            "first_id": self.first_id,
            "has_channels": self.has_channels,
            "embeddings": self.embeddings,
            "points": self.points,
            "modulations": self.modulations,
            "spans": self.spans,
            "seconds": self.seconds,
            "weights": self.weights,
            "transitions": self.transitions._asdict(),
            "responsibilities": self.responsibilities,
            "retired": self.retired._asdict(),
        }

    def load_state_dict(self, state: StateReader) -> None:
        self.plda.load_state_dict(state.part("plda"))
        self.first_id, self.has_channels = state.integer("first_id"), state.flag("has_channels")
        self.embeddings = state.rows("embeddings", self.embeddings, MOST_ROWS)
        rows, dimensions = self.embeddings.shape
        self.points = state.like("points", self.embeddings)
        self.spans = state.array("spans", int, rows, 4)
        require(((self.channels >= 0) & (self.channels < CHANNELS)).all())
        self.modulations, self.seconds, self.weights = (
            state.array(key, np.float32, rows) for key in ("modulations", "seconds", "weights")
        )
        ends = state.part("transitions").array("ends", int, 2, range(MOST_ROWS))
        require(((ends >= 0) & (ends < rows)).all())
        self.transitions = Transitions(ends, state.part("transitions").array("log_odds", float, ends.shape[1]))
        responsibilities = state.array("responsibilities", np.float32, rows, range(MAX_SPEAKERS + 1))
        speakers, retired = responsibilities.shape[1], state.part("retired")
        shapes = {"embeddings": (speakers, dimensions), "seconds": (speakers,), "by_channel": (speakers, CHANNELS)}
        self.set(responsibilities, Totals(*(retired.array(key, float, *shape) for key, shape in shapes.items())))
