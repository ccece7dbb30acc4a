"""Keeping matrix products on the calling thread.

A BLAS thread that has been woken spins for far longer than our products take, so a program with the default number of
threads would use every core to do one core's work. For a large matrix times a vector, `np.vecdot` wakes none either.
"""

import math
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, cached_property
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

ONE_THREAD = 2**19 - 1  # multiplications up to which OpenBLAS wakes no other thread
PANEL_COLUMNS = 32
MANY_ROWS = 100  # from which one product with a whole matrix is faster than those with its panels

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


class Weights:
    """A matrix that a few rows at a time are multiplied by. It is held in narrow panels of columns.

    A product with one panel wakes no thread. With AVX-512, BLAS also reads the panel where it lies, whereas it would
    first copy a whole matrix into its own order, which takes as long as the product of a few rows.
    """

    def __init__(self, matrix: np.ndarray) -> None:
        self.shape = inputs, outputs = matrix.shape
        panels = matrix.reshape(inputs, -1, math.gcd(outputs, PANEL_COLUMNS)).transpose(1, 0, 2)
        self._panels = np.ascontiguousarray(panels, np.float32)

    def matrix(self) -> np.ndarray:
        return np.hstack(list(self._panels))

    def applied_to(self, rows: np.ndarray) -> np.ndarray:
        """rows @ matrix"""
        if len(rows) >= MANY_ROWS and has_one_thread():
            return rows @ self._whole
        panels, inputs, columns = self._panels.shape
        outputs, fitting = np.empty((len(rows), panels, columns), np.float32), ONE_THREAD // (inputs * columns)
        for first in range(0, len(rows), fitting):
            part = slice(first, first + fitting)
            np.matmul(rows[part], self._panels, out=outputs[part].transpose(1, 0, 2))
        return outputs.reshape(len(rows), panels * columns)

    @cached_property
    def _whole(self) -> np.ndarray:
        return self.matrix()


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
