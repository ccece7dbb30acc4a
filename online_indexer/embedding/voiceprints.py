"""Comparing voices across recordings, for every voice model.

A model's voiceprint is a direction, lengthened so that the product of two is their cosine as it would be with endless
speech, followed by one number: how well the nearest of a cohort of other people match it. With the bundled models,
a supplement from the speaker network follows. docs/voiceprints.md explains both.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from online_indexer.embedding.calibration import Calibration
from online_indexer.embedding.voice_model import VoiceModel
from online_indexer.frontend.tdnn import SPEAKER_LAYERS

SHORTEST = 4.0  # seconds; less is not lengthened further, as chance would grow with it
SOUGHT = 12.0  # seconds; the same for a target, whose errors would repeat in every score
TARGET_COHORT_WEIGHT = 0.35  # the weight of the target's cohort, against that of the speech's

EMBEDDING_SIZE = SPEAKER_LAYERS[-1].width


class Statistics(NamedTuple):
    """What some speech says about its speaker. Those of two stretches add up."""

    sums: np.ndarray  # the voice model's
    seconds: float
    embedding: np.ndarray  # the speaker network's, times the seconds behind it

    @classmethod
    def of_silence(cls, model: VoiceModel) -> "Statistics":
        return cls(np.zeros(model.statistics_shape, np.float32), 0.0, np.zeros(EMBEDDING_SIZE, np.float32))


def together(parts: Iterable[Statistics]) -> Statistics:
    sums, seconds, embeddings = zip(*parts, strict=True)
    return Statistics(np.array(sums, np.float32).sum(axis=0), sum(seconds), np.sum(embeddings, axis=0))


def voiceprint(model: VoiceModel, speech: Statistics, as_target: bool = False) -> np.ndarray:
    """The voice as it can be told in any other recording. A target is the one that is looked for."""
    own = model.voiceprint(speech.sums, max(speech.seconds, SOUGHT) if as_target else speech.seconds)
    if not model.calibration:
        return own
    return np.concatenate([own, model.calibration.supplement(own, speech.embedding, speech.seconds)])


def voiceprint_scores(model: VoiceModel, prints: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """How alike each voice and each target are; (prints, targets). From `model.threshold` they are one person's.

    A speaker whom an earlier release indexed has zeros for a supplement, and gets the model's score alone.
    """
    if not model.calibration:
        return own_scores(prints, targets)
    size = supplement_size(model.calibration)
    own = own_scores(prints[:, :-size], targets[:, :-size])
    terms = model.calibration.terms(own, prints[:, -size:], targets[:, -size:])
    return np.tensordot(model.calibration.weights, np.array(terms), 1) + (own - terms[0])


def own_scores(prints: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Of a model's voiceprints without supplements: by how much two are more alike than they and their cohorts."""
    cohorts = (1 - TARGET_COHORT_WEIGHT) * prints[:, -1:] + TARGET_COHORT_WEIGHT * targets[:, -1]
    return prints[:, :-1] @ targets[:, :-1].T - cohorts


def supplement_size(calibration: Calibration | None) -> int:
    return calibration.supplement_size if calibration else 0


def pair_score(model: VoiceModel, one: Statistics, other: Statistics) -> float:
    return voiceprint_scores(model, voiceprint(model, one)[None], voiceprint(model, other)[None]).item()


def lengthened(directions: np.ndarray, seconds: np.ndarray | float, half: float) -> np.ndarray:
    """Make up for the noise in short speech. With `half` seconds, half of a direction's squared length is noise."""
    return directions * np.sqrt(1 + half / np.maximum(seconds, SHORTEST), dtype=np.float32)[..., None]


def contested(scores: np.ndarray, best: np.ndarray) -> np.ndarray:
    """Scores less half their distance from the best in the same recording, whose room raises everyone's."""
    return scores - (best - scores) / 2
