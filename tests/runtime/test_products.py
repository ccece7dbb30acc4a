"""Linear algebra by blocks, against NumPy's own."""

import numpy as np
import pytest

from online_indexer.runtime.products import cholesky_and_inverse, product


def test_a_product_by_blocks_is_the_product():
    left, right = np.random.default_rng(0).normal(size=(2, 300, 300))
    np.testing.assert_allclose(product(left, right), left @ right, atol=1e-10)


@pytest.mark.parametrize("size", [5, 49, 192])
def test_the_factor_by_blocks_is_choleskys(size):
    rows = np.random.default_rng(0).normal(size=(2 * size, size))
    root, inverse = cholesky_and_inverse(rows.T @ rows)
    np.testing.assert_allclose(root, np.linalg.cholesky(rows.T @ rows).T, atol=1e-10)
    np.testing.assert_allclose(root @ inverse, np.eye(size), atol=1e-10)
