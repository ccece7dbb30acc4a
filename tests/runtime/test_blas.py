"""Matrix products that stay on one thread."""

from contextlib import ExitStack

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from online_indexer.runtime.blas import Weights, one_blas_thread, product


@pytest.mark.parametrize("shape", [(300, 300, 300), (256, 768, 12), (3, 1000, 1000), (5, 4, 0)])
def test_a_product_by_blocks_is_the_product(shape):
    rng = np.random.default_rng(0)
    left, right = rng.normal(size=shape[:2]), rng.normal(size=shape[1:])
    with threadpool_limits(2):
        np.testing.assert_allclose(product(left, right), left @ right, atol=1e-10)


@pytest.mark.parametrize("steps", [0, 1, 21, 22, 99, 200])
@pytest.mark.parametrize("outputs", [3, 192])
@pytest.mark.parametrize("limit", [1, 2])
def test_a_product_by_panels_is_the_product(steps, outputs, limit):
    rng = np.random.default_rng(0)
    rows, matrix = (rng.standard_normal(shape, np.float32) for shape in [(steps, 769), (769, outputs)])
    weights = Weights(matrix)
    np.testing.assert_array_equal(weights.matrix(), matrix)
    with threadpool_limits(limit):
        np.testing.assert_allclose(weights.applied_to(rows), rows @ matrix, atol=1e-3)


def threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def test_the_host_gets_its_threads_back_even_after_an_error():
    with threadpool_limits(3):
        before = threads()
        with pytest.raises(ZeroDivisionError), one_blas_thread():
            during = threads()
            raise ZeroDivisionError
        assert (during, threads()) == ({1}, before)


def test_the_host_gets_its_threads_back_after_two_calls_that_overlap():
    with threadpool_limits(3):
        before, first, second = threads(), ExitStack(), ExitStack()
        first.enter_context(one_blas_thread())
        second.enter_context(one_blas_thread())
        first.close()
        during = threads()
        second.close()
        assert (during, threads()) == ({1}, before)
