"""A labelled recording with its segments cached, so that a tuning can be tried on it without the audio."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from online_indexer.audio.file import AudioFile
from online_indexer.engine import Engine
from online_indexer.evaluation.corpus import Recording
from online_indexer.evaluation.score import Speech
from online_indexer.events import Label
from online_indexer.roster.segment_embedder import Observation
from online_indexer.roster.stream_embedder import StreamEmbedder, for_sides
from online_indexer.roster.tracker import SpeakerTracker
from online_indexer.roster.tuning import Tuning
from online_indexer.runtime.clock import to_frames


class Outcome(NamedTuple):
    """Frames of reference speech, and of error; and by how many speakers the count is off."""

    speech: float
    live: float
    final: float
    miscounted: float


class CachedRecording:
    def __init__(self, recording: Recording, engine: Engine, latency: float) -> None:
        self._views, self._steps = engine.voices.views, list[tuple[Observation, int, bool]]()
        with AudioFile(recording.audio) as audio:
            stream = StreamEmbedder(engine, audio.sample_rate, latency)
            for hop in (hop for block in audio.blocks() for hop in stream.push(block)):
                self._keep(*hop, stream.separate)
        last, end = stream.flush()
        self._keep(last, end, stream.separate)
        self._scored = np.full(max([end, *(to_frames(span.end) for span in recording.reference)]), not recording.uem)
        for start, stop in recording.uem or ():
            self._scored[to_frames(start) : to_frames(stop)] = True
        self._reference = self._speaking(recording.reference)

    def outcome(self, tuning: Tuning) -> Outcome:
        tracker, labels = SpeakerTracker(self._views, tuning), list[Label]()
        for observation, due, separate in self._steps:
            tracker.roster.clustering.tuning = for_sides(tuning) if separate else tuning
            labels += [event for event in tracker.step(observation, due) if isinstance(event, Label)]
        tracker.finish()
        live, final = self._speaking(labels), self._speaking(tracker.turns.turns)
        return Outcome(
            self._reference.sum(), self._error(live), self._error(final), abs(len(final) - len(self._reference))
        )

    def _keep(self, observation: Observation, due: int, separate: bool) -> None:
        closed = [segment._replace(evidence=None) for segment in observation.closed]
        self._steps.append((observation._replace(closed=closed), due, separate))

    def _speaking(self, speech: Speech) -> np.ndarray:
        """(speakers, scored frames)"""
        rows = {speaker: row for row, speaker in enumerate(dict.fromkeys(span.speaker for span in speech))}
        speaking = np.zeros((len(rows), len(self._scored)), bool)
        for span in speech:
            speaking[rows[span.speaker], to_frames(span.start) : to_frames(span.end)] = True
        speaking = speaking[:, self._scored]
        return speaking[speaking.any(axis=1)]

    def _error(self, hypothesis: np.ndarray) -> float:
        """Missed speech, false alarms and confusion, as `score` counts them but to the frame and far sooner."""
        common = self._reference.astype(np.float32) @ hypothesis.T
        right = common[linear_sum_assignment(common, maximize=True)].sum()
        return float(np.maximum(self._reference.sum(axis=0), hypothesis.sum(axis=0)).sum() - right)


def outcomes(recording: CachedRecording, tunings: Sequence[Tuning]) -> np.ndarray:
    """(tunings, the fields of an Outcome)"""
    return np.array([recording.outcome(tuning) for tuning in tunings], float)
