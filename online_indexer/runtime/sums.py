"""Running sums of rows."""

import numpy as np


def running_sums(rows: np.ndarray) -> np.ndarray:
    """`rows.cumsum(axis=0)`. NumPy adds one number at a time there, so pairs that pass as complex take half as long."""
    if rows.dtype != np.float32 or rows.shape[1] % 2:
        return rows.cumsum(axis=0)
    return np.ascontiguousarray(rows).view(np.complex64).cumsum(axis=0).view(np.float32)
