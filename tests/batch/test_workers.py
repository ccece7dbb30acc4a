"""Work that is spread over the cores."""

from functools import partial

import numpy as np

from online_indexer.batch.workers import on_cores


def test_large_arrays_reach_the_workers_without_a_file():
    """They hold voices. joblib would hand over a `memmap` of a temporary file."""
    embeddings = np.zeros(2**20)
    assert list(on_cores([partial(type, embeddings)] * 2, jobs=2, in_order=True)) == [np.ndarray] * 2
