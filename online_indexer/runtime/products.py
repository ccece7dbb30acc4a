"""Linear algebra that stays on the calling thread."""

import numpy as np

ONE_THREAD = 2**19 - 1  # multiplications up to which BLAS wakes no other thread
SMALL = 48  # rows of a matrix that LAPACK factorises on one


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """left @ right, a few rows at a time; `right` may be a stack of matrices.

    A woken BLAS thread spins for far longer than our products take, and the thread count is the host program's to set.
    """
    rows = max(ONE_THREAD // max(right.shape[-2] * right.shape[-1], 1), 1)
    if len(left) <= rows:
        return left @ right
    return np.concatenate([left[start : start + rows] @ right for start in range(0, len(left), rows)], axis=-2)


def cholesky_and_inverse(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The upper triangular R with RᵀR = matrix, and R⁻¹, by blocks that are too small to wake a thread."""
    if len(matrix) <= SMALL:
        root = np.linalg.cholesky(matrix).T
        return root, np.linalg.inv(root)
    a, b = slice(len(matrix) // 2), slice(len(matrix) // 2, None)
    root, inverse = np.zeros_like(matrix), np.zeros_like(matrix)
    root[a, a], inverse[a, a] = cholesky_and_inverse(matrix[a, a])
    root[a, b] = product(inverse[a, a].T, matrix[a, b])
    root[b, b], inverse[b, b] = cholesky_and_inverse(matrix[b, b] - product(root[a, b].T, root[a, b].copy()))
    inverse[a, b] = -product(product(inverse[a, a], root[a, b]), inverse[b, b])
    return root, inverse
