"""What the roster keeps: utterances, and the voices that they add up to."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from online_indexer.segmentation.segment import Segment
from online_indexer.voices.voice_model import VoiceModel

INSTRUCTIVE = 0.3  # seconds; less says too little for any voice to learn from it


@dataclass(eq=False, slots=True)
class Utterance:
    """A segment, and what is known of its speaker."""

    segment: Segment
    evidence: np.ndarray
    point: np.ndarray
    seconds: float  # behind the evidence
    start: int = 0  # in frames of the stream, gaps included
    end: int = 0
    resumed: int = 0  # where the last gap before it ended
    owner: "Voice | None" = None  # the speaker or pool cluster that has learnt from it
    speaker: "Voice | None" = None  # the answer: always an established speaker, once there is one
    announced: "Voice | None" = None  # the speaker that it was first known as
    confidence: float = 0.0

    @property
    def instructive(self) -> bool:
        return self.seconds >= INSTRUCTIVE and not self.segment.impure


class Voice:
    """A speaker or a cluster of the pool: summed evidence, and the model that is made of it."""

    def __init__(self, model: VoiceModel, utterances: Iterable[Utterance] = ()) -> None:
        self.label = ""  # until it is established
        self.name: str | None = None
        self.airtime = 0.0  # seconds that were announced as this voice
        self.evidence: np.ndarray = np.zeros(())
        self.seconds = 0.0
        self._model = model
        self._point: np.ndarray | None = None
        self._direction: np.ndarray | None = None
        for utterance in utterances:
            self.learn(utterance.evidence, utterance.seconds)

    @property
    def point(self) -> np.ndarray:
        if self._point is None:
            self._point = self._model.embed(self.evidence.astype(np.float32))
        return self._point

    @property
    def direction(self) -> np.ndarray:
        if self._direction is None:
            self._direction = self._model.direction(self.evidence.astype(np.float32))
        return self._direction

    def learn(self, evidence: np.ndarray, seconds: float) -> None:
        """Adapt to more speech or, given its negative, unlearn it."""
        self.evidence = np.add(self.evidence, evidence, dtype=np.float64)
        self.seconds = round(self.seconds + seconds, 6)
        self._point = self._direction = None


def credit(utterance: Utterance, voice: Voice) -> None:
    if utterance.announced:
        utterance.announced.airtime -= utterance.seconds
    utterance.announced = voice
    voice.airtime += utterance.seconds


def hand_over(utterance: Utterance, voice: Voice | None) -> None:
    """Adapt a voice to the utterance, and take it out of the one that had it."""
    if voice is utterance.owner:
        return
    if utterance.owner:
        utterance.owner.learn(-utterance.evidence, -utterance.seconds)
    if voice:
        voice.learn(utterance.evidence, utterance.seconds)
    utterance.owner = voice
