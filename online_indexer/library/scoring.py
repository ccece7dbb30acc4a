"""The ways to score archived speakers against a target. Higher is surer in each."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from online_indexer.embedding import anchors
from online_indexer.embedding.gmm_voices import GmmVoices
from online_indexer.embedding.voice_model import VoiceModel
from online_indexer.embedding.voiceprints import Statistics, voiceprint, voiceprint_scores
from online_indexer.runtime.errors import IndexerError

DEFAULT = "voiceprint"
METRICS = (DEFAULT, *anchors.METRICS)
THRESHOLDS = {"correlation": 0.55, "angle": -0.5, "euclidean": -1.1, "gmm-ubm": 0.45}


class Scorer(NamedTuple):
    reads_sums: bool  # the voice model's statistics of each speaker, instead of their voiceprint
    score: Callable[[np.ndarray], np.ndarray]  # takes a stack of those
    threshold: float


def scorer(model: VoiceModel, target: Statistics, metric: str = DEFAULT) -> Scorer:
    if metric == DEFAULT:
        wanted = voiceprint(model, target, as_target=True)[None]
        return Scorer(False, lambda prints: voiceprint_scores(model, prints, wanted)[:, 0], model.threshold)
    if metric not in METRICS:
        raise IndexerError(f"metric must be one of {', '.join(METRICS)}, not {metric!r}")
    if not isinstance(model, GmmVoices):
        raise IndexerError(f"{metric} compares GMMs, which this engine has none of: leave out --metric")
    space = anchors.TargetSpace(model.neutral(target.sums[None])[0], model.neutral_anchors)

    def score(statistics: np.ndarray) -> np.ndarray:
        return anchors.METRICS[metric](space.characterise(model.neutral(statistics)), space.target)

    return Scorer(True, score, THRESHOLDS[metric])
