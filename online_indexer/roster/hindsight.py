"""What a finished recording allows: all of it is clustered at once, and its changes of speaker are placed again."""

from collections.abc import Callable

import numpy as np

from online_indexer.frontend.tdnn import STEP
from online_indexer.roster.clustering import Clustering
from online_indexer.roster.roster import RETIRED_AT_ONCE, REVISABLE, Roster
from online_indexer.roster.segment_embedder import EmbeddedSegment, Observation
from online_indexer.segmentation.segment import Change

UPDATES = 3
LEAST_STEPS = 2  # that a segment keeps when its boundary moves


class Recording:
    """Everything that the front end said."""

    def __init__(self, keep_evidence: bool) -> None:
        self.segments: list[EmbeddedSegment] = []
        self.changes: list[Change] = []
        self.frames: list[np.ndarray] = []  # each segment's frame embeddings; (steps, dimensions)
        self._keep_evidence = keep_evidence

    def add(self, observation: Observation, frames_of: Callable[[EmbeddedSegment], np.ndarray]) -> None:
        self.changes += observation.changes
        for segment in observation.closed:
            evidence = segment.evidence if self._keep_evidence else None
            self.segments.append(segment._replace(evidence=None if evidence is None else evidence.astype(np.float16)))
            self.frames.append(frames_of(segment).astype(np.float16))


def cluster_whole(roster: Roster, recording: Recording) -> None:
    """A pass from left to right finds the voices. They are the start for clustering every segment together."""
    whole = Clustering(roster.clustering.plda.views, roster.clustering.tuning)
    whole.extend(recording.segments)
    for change in recording.changes:
        whole.weaken(change)
    for segment in recording.segments:
        roster.add([segment])
        if len(roster.clustering) > REVISABLE:
            roster.clustering.retire(RETIRED_AT_ONCE)
    if not roster.speakers:
        return
    voices = roster.clustering.sums(len(roster.clustering))
    whole.set(np.zeros((len(whole), len(voices))), voices)
    whole.assign()
    whole.set(whole.responsibilities, 0 * voices)
    roster.clustering = whole
    for _ in range(UPDATES):
        whole.assign()
        roster.merge()
    roster.finish()
    roster.number_by_arrival()
    _place_changes(whole, recording.frames)


def _place_changes(clustering: Clustering, frames: list[np.ndarray]) -> None:
    """Where two speakers' segments touch, move the boundary to the step that best parts their frames."""
    speakers, spans = clustering.responsibilities.argmax(axis=1), clustering.spans
    voices = clustering.sums(len(clustering))[:, : frames[0].shape[1]]
    voices /= np.linalg.norm(voices, axis=1, keepdims=True) + 1e-12
    origins = spans[:, 0].copy()
    for row in np.flatnonzero((speakers[:-1] != speakers[1:]) & (spans[:-1, 1] == spans[1:, 0])).tolist():
        leads = (np.concatenate(frames[row : row + 2]) @ (voices[speakers[row]] - voices[speakers[row + 1]])).cumsum()
        first = max(spans[row, 0] - origins[row], 0) // STEP + LEAST_STEPS
        if first < len(leads) - LEAST_STEPS:
            spans[row, 1] = spans[row + 1, 0] = origins[row] + STEP * (first + 1 + leads[first:-LEAST_STEPS].argmax())
