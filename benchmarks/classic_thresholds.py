"""Choose the thresholds of the classic engine on a folder of simulated conversations with RTTMs.

python -m benchmarks.classic_thresholds FOLDER

It changes one group of thresholds at a time, from those that the engine has, and keeps the values with the least
speaker confusion. Then it fits the confidence. The features are cached on disk, and each GLR is computed only once.
"""

import sys
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
from scipy.optimize import linear_sum_assignment
from sklearn.linear_model import LogisticRegression

from benchmarks.classic_variants import remembering_glrs, variant
from benchmarks.material import cached, table
from online_indexer.classic.loop import IndexingLoop
from online_indexer.classic.model import ClassicModel, Thresholds
from online_indexer.classic.segmenter import GlrSegmenter, Speech
from online_indexer.evaluation.corpus import Recording, find_recordings
from online_indexer.frontend.features import features
from online_indexer.runtime.clock import to_frames
from online_indexer.segmentation.vad import speech_frames

GROUPS = (  # thresholds that depend on each other are searched together
    {"own_weight": (1.0, 1.3), "identity": (-1.0, -0.7, -0.4, -0.1, 0.2, 0.5)},
    {"cluster": (0.1, 0.2, 0.3, 0.4), "bootstrap_seconds": (3.0, 4.0, 6.0, 9.0)},
    {"change": (0.0, 0.1, 0.2, 0.3)},
    {"longest_seconds": (5.0, 10.0, 20.0)},
    {"relevance": (1.0, 4.0, 16.0, 64.0)},
)
LEAST_GAIN = 0.2  # points of confusion; a smaller gain is noise


class Conversation(NamedTuple):
    times: np.ndarray  # of the frames of speech
    features: np.ndarray
    speaking: np.ndarray  # (all frames, speakers), from the reference


class Outcome(NamedTuple):
    """For each frame of speech that the reference gives a speaker."""

    right: np.ndarray
    margins: np.ndarray

    @property
    def confusion(self) -> float:
        return 100 * float(1 - self.right.mean())


@cached
def speech_of(audio: Path, modified: float) -> tuple[np.ndarray, np.ndarray]:
    samples = soundfile.read(audio, dtype="float32")[0]
    times = np.flatnonzero(speech_frames(samples))
    return times, features(samples)[times]


def read_conversation(recording: Recording) -> Conversation:
    times, frames = speech_of(recording.audio, recording.audio.stat().st_mtime)
    names = sorted({span.speaker for span in recording.reference})
    speaking = np.zeros((times[-1] + 1, len(names)), np.float32)
    for span in recording.reference:
        speaking[to_frames(span.start) : to_frames(span.end), names.index(span.speaker)] = 1
    return Conversation(times, frames, speaking)


class Trials:
    """Runs the engine's segmenter and loop on the features."""

    def __init__(self, folder: Path) -> None:
        self._conversations = [read_conversation(recording) for recording in find_recordings(folder)[0]]
        self._segments: dict[tuple[float, float], list[list[Speech]]] = {}

    def outcome(self, model: ClassicModel) -> Outcome:
        if (key := (model.thresholds.change, model.thresholds.longest_seconds)) not in self._segments:
            segmenters = ((GlrSegmenter(model), each) for each in self._conversations)
            self._segments[key] = [own.push(each.times, each.features) + own.close() for own, each in segmenters]
        pairs = zip(self._segments[key], self._conversations, strict=True)
        outcomes = [indexed(IndexingLoop(model), segments, each) for segments, each in pairs]
        return Outcome(*map(np.concatenate, zip(*outcomes, strict=True)))


def indexed(loop: IndexingLoop, segments: list[Speech], conversation: Conversation) -> Outcome:
    times, _, speaking = conversation
    owners, margins = np.zeros(len(speaking), int), np.zeros(len(speaking))
    for segment in segments:
        for decision in loop.index(segment):
            owners[decision.times], margins[decision.times] = decision.owner, decision.margin
    scored = times[speaking[times].any(axis=1)]
    shared = (owners[scored] == np.arange(owners.max() + 1)[:, None]) @ speaking[scored]
    right = np.zeros(len(scored), bool)
    for owner, speaker in zip(*linear_sum_assignment(shared, maximize=True), strict=True):
        right |= (owners[scored] == owner) & (speaking[scored, speaker] > 0)
    return Outcome(right, margins[scored])


def search(trials: Trials) -> Thresholds:
    """Go through the groups until none of them changes."""
    confusion = cache(lambda thresholds: trials.outcome(variant(thresholds).classic).confusion)
    best, previous = Thresholds(), None
    while best != previous:
        previous = best
        for group in GROUPS:
            tried = [replace(best, **dict(zip(group, values, strict=True))) for values in product(*group.values())]
            rows = ([*(f"{getattr(each, name):g}" for name in group), confusion(each)] for each in tried)
            table([*group, "Confusion, %"], rows)
            if confusion(winner := min(tried, key=confusion)) < confusion(best) - LEAST_GAIN:
                best = winner
    return best


def with_confidence(thresholds: Thresholds, outcome: Outcome) -> Thresholds:
    fitted = LogisticRegression().fit(outcome.margins[:, None], outcome.right)
    slope, offset = round(float(fitted.coef_[0, 0]), 1), round(float(fitted.intercept_[0]), 1)
    return replace(thresholds, confidence_slope=slope, confidence_offset=offset)


def main(folder: Path) -> None:
    trials = Trials(folder)
    with remembering_glrs():
        best = search(trials)
        outcome = trials.outcome(variant(best).classic)
    print(f"\n{with_confidence(best, outcome)}\nConfusion: {outcome.confusion:.1f}%")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
