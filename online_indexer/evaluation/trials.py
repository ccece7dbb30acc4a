"""A labelled recording with its segments cached, so that a tuning can be tried on it without the audio."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from online_indexer.audio.file import AudioFile
from online_indexer.engine import Engine
from online_indexer.evaluation.corpus import Recording
from online_indexer.evaluation.regression import Examples
from online_indexer.evaluation.score import Speech
from online_indexer.events import Event, Label
from online_indexer.pipeline.pipeline import Pipeline
from online_indexer.roster.decisions import LabelStatistics, PairStatistics
from online_indexer.roster.observation import Observation
from online_indexer.roster.roster import LEAST_SECONDS
from online_indexer.roster.tracker import SpeakerTracker
from online_indexer.roster.tuning import Tuning
from online_indexer.runtime.clock import FRAME_RATE, to_frames
from online_indexer.runtime.settings import Settings

EAGERNESS = 1.5  # log-odds by which splits are made easier while examples are gathered, so that wrong ones are seen too
DUPLICATE_WORTH = 0.3  # of a second label for a person, who is at least not taken for someone else
FULL_STAKE_SECONDS = 30.0  # of the shorter cluster, up to which a decision matters more the longer that is
MOST_EXAMPLES = 2000  # of pairs, from one recording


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
        closed, unclosed = ([each._replace(statistics=None) for each in own] for own in observation[:2])
        self.observations.append(observation._replace(closed=closed, open=unclosed))
        return []


class CachedRecording:
    def __init__(self, recording: Recording, engine: Engine, latency: float) -> None:
        self._space, self._settings = engine.space, Settings(latency=latency)
        with AudioFile(recording.audio) as audio:
            pipeline = Pipeline(engine, audio.sample_rate, self._settings, _Cache())
            for block in audio.blocks():
                pipeline.push(block)
        pipeline.flush()
        self.fault = audio.fault  # why some of the audio could not be read
        self._observations, self._seconds = pipeline.tracker.observations, pipeline.router.time
        end = to_frames(self._seconds)
        self._scored = np.full(max([end, *(to_frames(span.end) for span in recording.reference)]), not recording.uem)
        for start, stop in recording.uem or ():
            self._scored[to_frames(start) : to_frames(stop)] = True
        self._reference = self._speaking(recording.reference)[1]

    @property
    def speech(self) -> int:
        """Frames of reference speech."""
        return int(self._reference.sum())

    def outcome(self, tuning: Tuning) -> Outcome:
        tracker = SpeakerTracker(self._space, tuning, self._settings)
        return self._outcome(self._labels(tracker), tracker.turns.turns)

    def outcome_and_label_examples(self, tuning: Tuning) -> tuple[Outcome, Examples]:
        """From one run, as that is what takes the time."""
        tracker, inputs = SpeakerTracker(self._space, tuning, self._settings), list[LabelStatistics]()
        tracker.labeller.on_label = inputs.append
        labels = self._labels(tracker)
        return self._outcome(labels, tracker.turns.turns), self._label_examples(labels, inputs)

    def pair_examples(self, tuning: Tuning) -> Examples:
        """Each two clusters that the roster compared, and whether they were one person."""
        eager = replace(tuning, split_log_odds=tuning.split_log_odds - EAGERNESS)
        tracker = SpeakerTracker(self._space, eager, self._settings)
        clustering, alone = tracker.roster.clustering, self._reference & (self._reference.sum(axis=0) == 1)
        segments = [segment for observation in self._observations for segment in observation.closed]
        spoken = np.array([alone[:, each.start : each.end].sum(axis=1) / FRAME_RATE for each in segments])
        found = [Examples(np.empty((0, len(PairStatistics._fields))), np.empty(0), np.empty(0))]

        def note(members: np.ndarray, pairs: np.ndarray, inputs: np.ndarray) -> None:
            rows = spoken[clustering.first_id :][: len(members)]
            gains, shorter = _merging_gains(members[:, pairs].transpose(1, 0, 2), clustering.responsibilities, rows)
            clearness = np.minimum(np.abs(gains) / (shorter + 0.3), 1)
            stakes = clearness * np.sqrt(np.minimum(shorter, FULL_STAKE_SECONDS)) * (shorter > LEAST_SECONDS)
            found.append(Examples(inputs, gains > 0, stakes))

        clustering.on_comparison = note if len(self._reference) else None
        for observation in self._observations:
            tracker.step(observation._replace(open=[]))  # which only the live labels need
        tracker.finish(self._seconds)
        examples = Examples(*map(np.concatenate, zip(*found, strict=True)))
        kept = np.random.default_rng(0).permutation(len(examples.inputs))[:MOST_EXAMPLES]
        return Examples(*(part[kept] for part in examples))

    def _outcome(self, labels: list[Label], turns: Speech) -> Outcome:
        live, final = self._speaking(labels)[1], self._speaking(turns)[1]
        return Outcome(self.speech, self._error(live), self._error(final), abs(len(final) - len(self._reference)))

    def _label_examples(self, labels: list[Label], inputs: list[LabelStatistics]) -> Examples:
        """Each live label of reference speech, and the share of it that was its speaker's."""
        names, live = self._speaking(labels)
        people, rows = linear_sum_assignment(self._reference.astype(np.float32) @ live.T, maximize=True)
        own = {names[row]: self._reference[person] for person, row in zip(people, rows, strict=True)}
        anybody, nobody = self._reference.sum(axis=0) > 0, np.zeros_like(self._scored)
        frames = [slice(to_frames(label.start), to_frames(label.end)) for label in labels]
        spoken = np.array([anybody[part].sum() for part in frames])
        right = np.array(
            [own.get(label.speaker, nobody)[part].sum() for label, part in zip(labels, frames, strict=True)]
        )
        return Examples(np.reshape(inputs, (-1, len(LabelStatistics._fields))), right / np.maximum(spoken, 1), spoken)

    def _labels(self, tracker: SpeakerTracker) -> list[Label]:
        """Run the tracker to the end."""
        labels = [event for each in self._observations for event in tracker.step(each) if isinstance(event, Label)]
        tracker.finish(self._seconds)
        return labels

    def _speaking(self, speech: Speech) -> tuple[list[str], np.ndarray]:
        """The speakers who are heard in the scored frames, and (speakers, frames)."""
        rows = {speaker: row for row, speaker in enumerate(dict.fromkeys(span.speaker for span in speech))}
        speaking = np.zeros((len(rows), len(self._scored)), bool)
        for span in speech:
            speaking[rows[span.speaker], to_frames(span.start) : to_frames(span.end)] = True
        speaking &= self._scored
        heard = speaking.sum(axis=1) > 0
        return [speaker for speaker, row in rows.items() if heard[row]], speaking[heard]

    def _error(self, hypothesis: np.ndarray) -> float:
        """Missed speech, false alarms and confusion, as `score` counts them but to the frame and far sooner."""
        common = self._reference.astype(np.float32) @ hypothesis.T
        right = common[linear_sum_assignment(common, maximize=True)].sum()
        return float(np.maximum(self._reference.sum(axis=0), hypothesis.sum(axis=0)).sum() - right)


def _merging_gains(pairs: np.ndarray, speakers: np.ndarray, spoken: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The seconds that come right by merging each pair of clusters, and the seconds of its shorter one.

    `pairs` is (2, rows, pairs) and `speakers` is (rows, speakers), both in shares of each row. `spoken` is the truth,
    in seconds: (rows, people). A cluster is right only for a person who has no better one, so a mixture of people who
    have labels already is better merged, even though only a part of it is its partner's.
    """
    both = pairs.transpose(0, 2, 1) @ spoken
    shorter, longer = np.where((both[0].sum(axis=1) < both[1].sum(axis=1))[:, None], both, both[::-1])
    others = np.einsum("rk,rc,rp->ckp", speakers, 1 - pairs.sum(axis=0), spoken, optimize=True)
    clusters = np.concatenate([longer[:, None], others], axis=1)
    best_elsewhere = (clusters * (clusters == clusters.max(axis=2, keepdims=True))).max(axis=1)
    apart = (shorter * np.where(shorter > best_elsewhere, 1, DUPLICATE_WORTH)).copy()
    partner = np.arange(len(longer)), longer.argmax(axis=1)
    apart[partner] = 0
    return shorter[partner] - apart.max(axis=1), shorter.sum(axis=1)


def outcomes(recording: CachedRecording, tunings: Sequence[Tuning]) -> np.ndarray:
    """(tunings, the fields of an Outcome)"""
    return np.array([recording.outcome(tuning) for tuning in tunings], float)
