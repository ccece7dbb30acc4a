"""Comparing voices across recordings, for every voice model.

A voiceprint is a direction, lengthened so that the product of two is their cosine as it would be with endless speech,
followed by one number: how well the nearest of a cohort of other people match it.
"""

import numpy as np

SHORTEST = 4.0  # seconds; less is not lengthened further, as chance would grow with it
TARGET_COHORT_WEIGHT = 0.35  # the weight of the target's cohort, against that of the speech's


def lengthened(directions: np.ndarray, seconds: np.ndarray | float, half: float) -> np.ndarray:
    """Make up for the noise in short speech. With `half` seconds, half of a direction's squared length is noise."""
    return directions * np.sqrt(1 + half / np.maximum(seconds, SHORTEST), dtype=np.float32)[..., None]


def voiceprint_scores(prints: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """By how much each voice is more like each target than their cohorts are; (prints, targets)."""
    cohorts = (1 - TARGET_COHORT_WEIGHT) * prints[:, -1:] + TARGET_COHORT_WEIGHT * targets[:, -1]
    return prints[:, :-1] @ targets[:, :-1].T - cohorts


def contested(scores: np.ndarray, best: np.ndarray) -> np.ndarray:
    """Scores less half their distance from the best in the same recording, whose room flatters all who are in it."""
    return scores - (best - scores) / 2
