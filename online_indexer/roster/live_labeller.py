"""The live labels."""

from collections.abc import Sequence

import numpy as np

from online_indexer.events import Label
from online_indexer.roster.hmm import ROUNDS
from online_indexer.roster.roster import Roster
from online_indexer.roster.segment_embedder import EmbeddedSegment
from online_indexer.roster.turn_tracker import chains
from online_indexer.runtime.clock import to_frames, to_seconds

AHEAD = 100  # frames after what is being labelled, within which open speech is worth embedding
SURE = 0.9  # the posterior below which a label is provisional


class LiveLabeller:
    """Labels each moment once, when it falls due, with all that has been heard since to go by."""

    def __init__(self, roster: Roster, bridge_seconds: float) -> None:
        self._roster, self._bridge = roster, to_frames(bridge_seconds)
        self._done = 0

    def label(self, due: int, unclosed: Sequence[EmbeddedSegment]) -> list[Label]:
        """Label the speech before the frame `due`. Nothing is learnt."""
        start, self._done = self._done, max(due, self._done)
        clustering = self._roster.clustering
        recent = np.flatnonzero(clustering.spans[:, 1] > start - self._bridge)
        first = max((int(recent[0]) if len(recent) else len(clustering)) - ROUNDS // 2, 0)
        spans = [*clustering.spans[first:].tolist(), *(segment[1:4] for segment in unclosed)]
        if due <= start or not any(begin < due and end > start - self._bridge for begin, end, _ in spans):
            return []
        posteriors = self._roster.by_label(self._posteriors(first, unclosed))
        labels = [*(speaker.label for speaker in self._roster.speakers), ""]
        found = []
        for column, rows in chains(spans, posteriors.argmax(axis=1).tolist(), self._bridge):
            begin, end = max(spans[rows[0]][0], start), min(max(spans[row][1] for row in rows), due)
            if begin < end:
                current = [row for row in rows if spans[row][0] < end][-1]
                provisional = not labels[column] or bool(posteriors[current, column] < SURE)
                found.append(
                    Label(to_seconds(begin), to_seconds(end), labels[column] or self._roster.next_label, provisional)
                )
        return found

    def _posteriors(self, first: int, unclosed: Sequence[EmbeddedSegment]) -> np.ndarray:
        """Of the rows from `first` on and of the open segments. The last column is a newcomer's."""
        clustering = self._roster.clustering
        if not clustering.speakers:
            return np.ones((len(clustering) - first + len(unclosed), 1))
        likelihoods, ties = clustering.row_log_likelihoods(first), clustering.ties
        if unclosed:
            points = clustering.plda.whitened(np.array([segment.embedding for segment in unclosed]))
            seconds = np.array([segment.seconds for segment in unclosed])
            likelihoods = np.concatenate([likelihoods, clustering.log_likelihoods(points, seconds, 0.0)])
            ties = ties.joined(clustering.ties_of(unclosed))
        newcomer = clustering.tuning.stranger_log_odds if self._roster.has_room else -np.inf
        posteriors = clustering.posteriors(likelihoods, ties.since(first), newcomer)
        posteriors[:, -1] *= self._roster.has_room
        return posteriors
