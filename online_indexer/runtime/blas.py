"""Keeping matrix products on the calling thread.

A BLAS thread that has been woken spins for far longer than our products take, so a program with the default number of
threads would use every core to do one core's work. `python -m benchmarks.cost --threads` measures that.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

ONE_THREAD = 2**19 - 1  # multiplications up to which OpenBLAS wakes no other thread

_lock, _limit = threading.Lock(), ExitStack()
_limited: set[int] = set()  # the threads that are within `one_blas_thread`


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """left @ right, a few rows at a time. A live stream uses this, because the thread count is the host program's."""
    fitting = ONE_THREAD // max(right.size, 1)
    if len(left) <= fitting or threading.get_ident() in _limited:
        return left @ right
    rows = 1 << max(fitting.bit_length() - 1, 0)
    whole = len(left) // rows * rows
    blocks = (left[:whole].reshape(-1, rows, left.shape[1]) @ right).reshape(whole, -1)
    return blocks if whole == len(left) else np.concatenate([blocks, left[whole:] @ right])


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit the whole process until the last such block ends. A finished recording is faster in large products."""
    from threadpoolctl import threadpool_limits

    with _lock:
        if not _limited:
            _limit.enter_context(threadpool_limits(1, "blas"))
        _limited.add(threading.get_ident())
    try:
        yield
    finally:
        with _lock:
            _limited.discard(threading.get_ident())
            if not _limited:
                _limit.close()
