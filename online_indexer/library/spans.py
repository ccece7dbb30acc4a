"""Arithmetic on stretches of time. Each argument is (stretches, 2), in seconds."""

from collections.abc import Iterable, Sequence

import numpy as np

Spans = Sequence[tuple[float, float]] | np.ndarray


def joined(several: Iterable[Spans]) -> np.ndarray:
    """End to end, in one array."""
    return np.concatenate([np.empty((0, 2)), *(np.reshape(each, (-1, 2)) for each in several)])


def union(spans: Spans) -> np.ndarray:
    """In order, and without overlap."""
    spans = np.asarray(spans, float).reshape(-1, 2)
    starts, ends = spans[spans[:, 0].argsort()].T
    reached = np.maximum.accumulate(ends)
    opens = starts > np.append(-np.inf, reached)[:-1]
    return np.column_stack([starts[opens], reached[np.roll(opens, -1)]])


def seconds_in(spans: Spans) -> float:
    return float(np.diff(union(spans)).sum())


def seconds_in_both(one: Spans, other: Spans) -> float:
    one, other = union(one), union(other)
    return seconds_in(one) + seconds_in(other) - seconds_in(np.concatenate([one, other]))
