"""Arithmetic on stretches of time. Each argument is (stretches, 2), in seconds."""

import numpy as np
from numpy.typing import ArrayLike


def union(spans: ArrayLike) -> np.ndarray:
    """In order, and without overlap."""
    spans = np.asarray(spans, float).reshape(-1, 2)
    starts, ends = spans[spans[:, 0].argsort()].T
    reached = np.maximum.accumulate(ends)
    opens = starts > np.append(-np.inf, reached)[:-1]
    return np.column_stack([starts[opens], reached[np.roll(opens, -1)]])


def seconds_in(spans: ArrayLike) -> float:
    return float(np.diff(union(spans)).sum())


def seconds_in_both(one: ArrayLike, other: ArrayLike) -> float:
    one, other = union(one), union(other)
    return seconds_in(one) + seconds_in(other) - seconds_in(np.concatenate([one, other]))
