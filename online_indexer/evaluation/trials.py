"""A labelled recording with its segments cached, so that a tuning can be tried on it without the audio."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from online_indexer.audio.file import AudioFile
from online_indexer.batch.diarizing import fault_of
from online_indexer.engine import Engine
from online_indexer.evaluation.corpus import Recording
from online_indexer.evaluation.score import Speech
from online_indexer.events import Event, Label
from online_indexer.pipeline.pipeline import Pipeline
from online_indexer.roster.observation import Observation
from online_indexer.roster.tracker import SpeakerTracker
from online_indexer.roster.tuning import Tuning
from online_indexer.runtime.clock import to_frames
from online_indexer.runtime.settings import Settings


class Outcome(NamedTuple):
    """Frames of reference speech, and of error; and by how many speakers the count is off."""

    speech: float
    live: float
    final: float
    miscounted: float


class _Cache:
    """Stands in for the tracker, and keeps what that would be given."""

    def __init__(self) -> None:
        self.observations: list[Observation] = []

    def step(self, observation: Observation) -> list[Event]:
        closed = [segment._replace(statistics=None) for segment in observation.closed]
        self.observations.append(observation._replace(closed=closed))
        return []


class CachedRecording:
    def __init__(self, recording: Recording, engine: Engine, latency: float) -> None:
        self._views, self._settings = engine.voices.views, Settings(latency=latency)
        with AudioFile(recording.audio) as audio:
            pipeline = Pipeline(engine, audio.sample_rate, self._settings, _Cache())
            for block in audio.blocks():
                pipeline.push(block)
        pipeline.flush()
        self.fault = fault_of(audio)  # why some of the audio could not be read
        self._observations, self._seconds = pipeline.tracker.observations, pipeline.router.time
        end = to_frames(self._seconds)
        self._scored = np.full(max([end, *(to_frames(span.end) for span in recording.reference)]), not recording.uem)
        for start, stop in recording.uem or ():
            self._scored[to_frames(start) : to_frames(stop)] = True
        self._reference = self._speaking(recording.reference)

    def outcome(self, tuning: Tuning) -> Outcome:
        tracker, labels = SpeakerTracker(self._views, tuning, self._settings), list[Label]()
        for observation in self._observations:
            labels += [event for event in tracker.step(observation) if isinstance(event, Label)]
        tracker.finish(self._seconds)
        live, final = self._speaking(labels), self._speaking(tracker.turns.turns)
        return Outcome(
            self._reference.sum(), self._error(live), self._error(final), abs(len(final) - len(self._reference))
        )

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
