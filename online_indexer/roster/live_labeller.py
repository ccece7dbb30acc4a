"""The live labels."""

from collections.abc import Sequence

import numpy as np

from online_indexer.events import Label
from online_indexer.roster.hmm import ROUNDS
from online_indexer.roster.observation import EmbeddedSegment
from online_indexer.roster.roster import Roster
from online_indexer.roster.turn_tracker import chains
from online_indexer.runtime.clock import to_frames, to_seconds
from online_indexer.runtime.state import StateDict, StateReader

NO_NEWCOMER = 1000.0  # log-odds for every speaker against a stranger, where the user's limit leaves no label for one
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
        spans = [*clustering.spans[first:].tolist(), *(segment.span for segment in unclosed)]
        if due <= start or not any(begin < due and end > start - self._bridge for begin, end, *_ in spans):
            return []
        posteriors = self._roster.by_label(self._posteriors(first, unclosed, np.array(spans)[:, 3]))
        labels = [*(speaker.label for speaker in self._roster.speakers), ""]
        found = []
        for column, rows in chains(spans, posteriors.argmax(axis=1).tolist(), self._bridge):
            begin, end = max(spans[rows[0]][0], start), min(max(spans[row][1] for row in rows), due)
            if begin < end:
                current = [row for row in rows if spans[row][0] < end][-1]
                provisional = not labels[column] or bool(posteriors[current, column] < SURE)
                speaker, channel = labels[column] or self._roster.next_label, spans[current][3] or None
                name = None if provisional else self._roster.speakers[column].name
                confidence = round(float(posteriors[current, column]), 2)
                found.append(Label(to_seconds(begin), to_seconds(end), speaker, provisional, confidence, name, channel))
        return found

    def _posteriors(self, first: int, unclosed: Sequence[EmbeddedSegment], channels: np.ndarray) -> np.ndarray:
        """Of the rows from `first` on and of the open segments. The last column is a newcomer's."""
        clustering = self._roster.clustering
        if not clustering.speakers:
            return np.ones((len(clustering) - first + len(unclosed), 1))
        likelihoods, transitions = clustering.row_log_likelihoods(first), clustering.transitions
        if unclosed:
            points = clustering.plda.whitened(np.array([segment.embedding for segment in unclosed]))
            seconds = np.array([segment.seconds for segment in unclosed])
            likelihoods = np.concatenate([likelihoods, clustering.log_likelihoods(points, seconds, 0.0)])
            transitions = transitions.joined(clustering.transitions_to(unclosed))
        if not self._roster.has_room:
            likelihoods = likelihoods + NO_NEWCOMER
        elif full := [channel for channel in set(channels.tolist()) if not self._roster.has_room_on(channel)]:
            likelihoods = likelihoods + NO_NEWCOMER * np.isin(channels, full)[:, None]
        posteriors = clustering.posteriors(likelihoods, transitions.since(first), channels)
        posteriors[:, -1] *= self._roster.has_room
        return posteriors

    def state_dict(self) -> StateDict:
        return {"labelled_until": self._done}

    def load_state_dict(self, state: StateReader) -> None:
        self._done = state.integer("labelled_until")
