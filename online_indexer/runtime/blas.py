"""Keeping matrix products on the calling thread.

A BLAS thread that has been woken spins for far longer than our products take, so a program with the default number of
threads would use every core to do one core's work.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

ONE_THREAD = 2**19 - 1  # multiplications up to which OpenBLAS wakes no other thread

_limited = ContextVar("limited", default=False)  # within `one_blas_thread`


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """left @ right, a few rows at a time. A live stream uses this, because the thread count is the host program's."""
    fitting = ONE_THREAD // max(right.size, 1)
    if len(left) <= fitting or _limited.get():
        return left @ right
    rows = 1 << max(fitting.bit_length() - 1, 0)
    whole = len(left) // rows * rows
    blocks = (left[:whole].reshape(-1, rows, left.shape[1]) @ right).reshape(whole, -1)
    return blocks if whole == len(left) else np.concatenate([blocks, left[whole:] @ right])


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS itself for a while, as a finished recording is faster in large products."""
    from threadpoolctl import threadpool_limits

    token = _limited.set(True)
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        _limited.reset(token)
