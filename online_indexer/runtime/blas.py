"""Keeping matrix products on the calling thread.

A BLAS thread that has been woken spins for far longer than our products take, so a program with the default number of
threads would use every core to do one core's work. For a large matrix times a vector, `np.vecdot` wakes none either.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

ONE_THREAD = 2**19 - 1  # multiplications up to which OpenBLAS wakes no other thread

_lock, _limit, _holders = threading.Lock(), ExitStack(), 0


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """left @ right, a few rows at a time if BLAS has threads. A live stream leaves their number to the host program."""
    fitting = ONE_THREAD // max(right.size, 1)
    if len(left) <= fitting or has_one_thread():
        return left @ right
    rows = 1 << max(fitting.bit_length() - 1, 0)
    whole = len(left) // rows * rows
    blocks = (left[:whole].reshape(-1, rows, left.shape[1]) @ right).reshape(whole, -1)
    return blocks if whole == len(left) else np.concatenate([blocks, left[whole:] @ right])


def has_one_thread() -> bool:
    return all(library.num_threads == 1 for library in _blas().lib_controllers)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS itself for a while, as a finished recording is faster in large products.

    Several threads may be within this at once. The last to leave restores the limit that the first one found.
    """
    global _holders
    with _lock:
        if not _holders:
            _limit.enter_context(_blas().limit(limits=1))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()


@cache
def _blas() -> "ThreadpoolController":
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
