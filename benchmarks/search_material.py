"""What the benchmarks of search and recognition share."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.material import AUDIO, Labelled, load_engine
from online_indexer.embedding.voice_model import VoiceModel
from online_indexer.embedding.voiceprints import Statistics, voiceprint
from online_indexer.evaluation.rttm import Span, read_rttm
from online_indexer.events import Turn
from online_indexer.library.scoring import DEFAULT, scorer
from online_indexer.library.speech import Speech, alone, read_speech
from online_indexer.runtime.clock import FRAME, to_frames
from online_indexer.segmentation.vad import speech_frames
from online_indexer.training.corpus import read_samples, speaker_folders
from online_indexer.training.simulator import Talker

ENROLLED_IN = AUDIO / "discussions" / "ami_ES2004a_0948.flac"


class Volunteer(NamedTuple):
    """A test speaker: the first 20 s of their longest recording, and all of their other recordings."""

    name: str
    enrolment: Speech
    others: list[np.ndarray]

    @property
    def talker(self) -> Talker:
        samples = np.concatenate(self.others)
        return Talker.from_samples(self.name, samples, speech_frames(samples))


class Curve(NamedTuple):
    """Precision and recall in percent, as one threshold for all targets falls through the scores."""

    thresholds: np.ndarray
    precision: np.ndarray
    recall: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, right: np.ndarray, claimed: np.ndarray | float, wanted: float) -> "Curve":
        """Each score claims so much, of which so much is right."""
        order = np.argsort(-scores.ravel())
        found, said = (np.broadcast_to(part, scores.shape).ravel()[order].cumsum() for part in (right, claimed))
        return cls(scores.ravel()[order], 100 * found / said, 100 * found / wanted)

    @property
    def f(self) -> np.ndarray:
        return 2 * self.precision * self.recall / np.maximum(self.precision + self.recall, 1e-9)

    def at(self, threshold: float) -> tuple[float, float, float]:
        """F, precision and recall."""
        place = np.count_nonzero(self.thresholds >= threshold) - 1
        return (0.0, 0.0, 0.0) if place < 0 else (self.f[place], self.precision[place], self.recall[place])

    @property
    def best(self) -> float:
        return float(self.thresholds[self.f.argmax()])

    def draw(self, axes, label: str) -> None:
        (line,) = axes.plot(self.recall, self.precision, label=label)
        axes.plot(*self.at(self.best)[:0:-1], "+", color=line.get_color(), markersize=12)
        axes.set(xlabel="Recall, %", ylabel="Precision, %", xlim=(0, 101), ylim=(0, 101))
        axes.legend(loc="lower left")


def voices_of(engine: str) -> VoiceModel:
    return load_engine(engine).voices


def volunteers() -> list[Volunteer]:
    return [
        Volunteer(
            folder.name,
            read_speech(folder / "1.opus", [(0, 20)]),
            [read_samples([path]) for path in sorted(folder.glob("*.opus")) if path.stem != "1"],
        )
        for folder in speaker_folders(AUDIO / "voices" / "test")
    ]


def participants(recording: Path = ENROLLED_IN) -> dict[str, Speech]:
    """Each person of a discussion, where its reference has them speak alone."""
    turns = [Turn(0, *span, None, 1.0) for span in read_rttm(recording.with_suffix(".rttm"))]
    return {name: read_speech(recording, alone(turns, name)) for name in sorted({turn.speaker for turn in turns})}


def scores_of(model: VoiceModel, stretches: list[Statistics], targets: list[Statistics], metric: str = DEFAULT):
    """(stretches, targets), and the default threshold."""
    scorers = [scorer(model, target, metric) for target in targets]
    stack = np.array([voiceprint(model, heard) if metric == DEFAULT else heard.sums for heard in stretches])
    return np.array([each.score(stack) for each in scorers]).T, scorers[0].threshold


def spliced(rng: np.random.Generator, talkers: list[Talker]) -> Labelled:
    """People take turns of about 5 s, each as their own microphone recorded them, until nothing is left to say."""

    def turns(talker: Talker) -> Iterator[np.ndarray]:
        start = 0
        while start + 100 < len(talker.speech):
            end = start + 100 + int(400 * rng.lognormal(0, 0.7))
            end += np.append(~talker.speech[end : end + 100], True).argmax()
            yield np.arange(start, min(end, len(talker.speech)))
            start = end

    waiting = [(talker, list(turns(talker))) for talker in talkers]
    parts, reference, now = [], [], 0
    while waiting := [(talker, left) for talker, left in waiting if left]:
        odds = np.array([len(left) for _, left in waiting])
        talker, left = waiting[rng.choice(len(waiting), p=odds / odds.sum())]
        frames = left.pop(0)
        parts.append(0.03 * talker.samples.reshape(-1, FRAME)[frames].ravel().astype(np.float32))
        reference.append(Span(now / 100, (now + len(frames)) / 100, talker.name))
        now += len(frames)
    return Labelled("spliced", np.concatenate(parts), reference)


def mask(spans, frames: int) -> np.ndarray:
    """The frames that lie in any of some (start, end, ...)."""
    within = np.zeros(frames, bool)
    for start, end, *_ in spans:
        within[to_frames(start) : to_frames(end)] = True
    return within
