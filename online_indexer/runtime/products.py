"""Matrix products that stay on the calling thread."""

import numpy as np

ONE_THREAD = 2**19 - 1  # multiplications up to which BLAS wakes no other thread


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """left @ right, a few rows at a time; `right` may be a stack of matrices.

    A woken BLAS thread spins for far longer than our products take, and the thread count is the host program's to set.
    """
    rows = max(ONE_THREAD // max(right.shape[-2] * right.shape[-1], 1), 1)
    if len(left) <= rows:
        return left @ right
    return np.concatenate([left[start : start + rows] @ right for start in range(0, len(left), rows)], axis=-2)
