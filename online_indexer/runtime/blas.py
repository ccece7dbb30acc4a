"""Keeping matrix products on the calling thread, in pieces that BLAS does fast.

A BLAS thread that has been woken spins for far longer than our products take, so a program with the default number of
threads would use every core to do one core's work. For a large matrix times a vector, `np.vecdot` wakes none either.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

ONE_THREAD = 2**19 - 1  # multiplications up to which OpenBLAS wakes no other thread
UNPACKED = 10**6  # multiplications up to which its AVX-512 kernels read their operands where they lie
LEAST_ROWS = 32  # of a block, below which those kernels are no faster
AVX_512 = ("SkylakeX", "Cooperlake", "SapphireRapids")  # OpenBLAS's names for them, on AMD's processors too

_lock, _limit, _holders = threading.Lock(), ExitStack(), 0


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """left @ right, a few rows at a time if BLAS has threads. A live stream leaves their number to the host program."""
    if len(left) * right.size <= ONE_THREAD or _has_one_thread():
        return left @ right
    return _in_blocks(left, right, ONE_THREAD)


def layer_product() -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """The fastest `product` of a network's weights and its inputs. Asking takes too long to do for each layer."""
    if not _has_one_thread():
        return product
    return _unpacked_product if _has_small_kernels() else np.matmul


def _unpacked_product(weights: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """With few columns, copying the weights into BLAS's own order would take as long as the product itself."""
    if LEAST_ROWS * columns.size <= UNPACKED < len(weights) * columns.size:
        return _in_blocks(weights, columns, UNPACKED)
    return weights @ columns


def _in_blocks(left: np.ndarray, right: np.ndarray, multiplications: int) -> np.ndarray:
    """left @ right, as products of at most so many multiplications."""
    rows = 1 << max((multiplications // right.size).bit_length() - 1, 0)
    whole = len(left) // rows * rows
    blocks = (left[:whole].reshape(-1, rows, left.shape[1]) @ right).reshape(whole, -1)
    return blocks if whole == len(left) else np.concatenate([blocks, left[whole:] @ right])


def _has_one_thread() -> bool:
    return all(library.num_threads == 1 for library in _blas().lib_controllers)


@cache
def _has_small_kernels() -> bool:
    return any(library.get("architecture") in AVX_512 for library in _blas().info())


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
