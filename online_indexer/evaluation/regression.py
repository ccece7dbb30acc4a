"""Fitting the weights of a learnt decision to examples of it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

# Precisions of Gaussian priors on the weights of standardised inputs:
TOWARDS_START = 0.3  # in recordings' worth of examples, so that a few recordings change the weights only a little
TOWARDS_ZERO = 0.002  # as a share of all the examples, because they are far from independent
NEWTON_STEPS = 25


class Examples(NamedTuple):
    """From one recording. The first input is always 1."""

    inputs: np.ndarray  # (examples, inputs)
    answers: np.ndarray  # (examples,): the true answer, from 0 for no to 1 for yes
    stakes: np.ndarray  # (examples,): how much each matters beside the others


def fit_logistic(examples: Sequence[Examples], shares: np.ndarray, start: Sequence[float]) -> tuple[float, ...]:
    """The weights with the highest posterior. `shares` says how much each recording's examples count together."""
    counted = [(own, share) for own, share in zip(examples, shares, strict=True) if share * own.stakes.sum() > 0]
    if not counted:
        return tuple(start)
    inputs, answers = (np.concatenate([own[part] for own, _ in counted]) for part in (0, 1))
    stakes = np.concatenate([own.stakes * share / own.stakes.sum() for own, share in counted])
    stakes *= len(counted) / stakes.sum()
    means = np.average(inputs, axis=0, weights=stakes)
    variances = np.average(np.square(inputs - means), axis=0, weights=stakes)
    to_start = TOWARDS_START * (np.diag(variances + 0.01) + np.outer(means, means))
    to_zero = TOWARDS_ZERO * len(counted) * np.diag(variances)
    weights = np.zeros(len(start))
    for _ in range(NEWTON_STEPS):
        probabilities = 0.5 + 0.5 * np.tanh(inputs @ weights / 2)
        gradient = inputs.T @ (stakes * (answers - probabilities)) - to_start @ (weights - start) - to_zero @ weights
        curvature = (inputs.T * (stakes * np.maximum(probabilities * (1 - probabilities), 0.01))) @ inputs
        weights += np.linalg.solve(curvature + to_start + to_zero, gradient)
    return tuple(weights.round(3).tolist())
