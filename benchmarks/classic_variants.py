"""What the experiments on the classic engine share: variants of it, and a way to run many of them quickly."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from unittest.mock import patch

import numpy as np

from benchmarks.material import load_engine
from online_indexer import Engine
from online_indexer.classic.model import ClassicModel, Thresholds
from online_indexer.segmentation.glr import equal_parameter_glr

Bootstrap = Callable[[np.ndarray], np.ndarray]  # from a cluster's statistics to a GMM


@dataclass(frozen=True)
class _Variant(ClassicModel):
    method: Bootstrap | None = None

    def bootstrap(self, statistics: np.ndarray) -> np.ndarray:
        return (self.method or super().bootstrap)(statistics)


def variant(thresholds: Thresholds, bootstrap: Bootstrap | None = None) -> Engine:
    """The classic engine with other thresholds, and perhaps another way to make a new speaker's GMM."""
    engine = copy(load_engine("classic"))
    engine.classic = _Variant(engine.classic.ubm, engine.classic.eigenspaces, thresholds, bootstrap)
    return engine


@contextmanager
def remembering_glrs() -> Iterator[None]:
    """The detector and the pool compute each GLR only once. That is about half of the engine's work."""
    known = {}

    def glr(z: np.ndarray, split: int, iterations: int) -> tuple[float, np.ndarray]:
        if (key := (hash(z[:, 0].tobytes()), split)) not in known:
            known[key] = equal_parameter_glr(z, split, iterations)
        return known[key]

    with (
        patch("online_indexer.segmentation.glr.equal_parameter_glr", glr),
        patch("online_indexer.classic.loop.equal_parameter_glr", glr),
    ):
        yield
