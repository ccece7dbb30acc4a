"""Running sums of rows."""

import numpy as np
import pytest

from online_indexer.runtime.sums import running_sums


@pytest.mark.parametrize("shape", [(0, 4), (50, 128), (9, 5)])
@pytest.mark.parametrize("kind", [np.float32, np.float64])
@pytest.mark.parametrize("order", "CF")
def test_running_sums_are_exactly_numpys(shape, kind, order):
    rows = np.random.default_rng(0).normal(size=shape).astype(kind, order=order)
    np.testing.assert_array_equal(running_sums(rows), rows.cumsum(axis=0), strict=True)
