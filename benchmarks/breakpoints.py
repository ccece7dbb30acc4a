"""The segmentation of Collet, Charlet and Bimbot: the baseline that indexing by speaker is measured against."""

from itertools import pairwise

import numpy as np
from scipy import signal

from online_indexer.runtime.clock import to_frames
from online_indexer.segmentation.glr import RIDGE, moments

STEP = to_frames(0.16)
WINDOW = 15  # steps: 2.4 s


def glr_curve(frames: np.ndarray) -> np.ndarray:
    """The plain GLR distance between two windows that meet at WINDOW, WINDOW + 1, ... steps into the frames."""
    steps = frames[: len(frames) // STEP * STEP].reshape(-1, STEP, frames.shape[1])
    size = frames.shape[1] + 1
    running = np.cumsum([np.zeros(size**2), *(moments(step).sum(axis=0) for step in steps)], axis=0)

    def cost(length: int) -> np.ndarray:
        """Of each stretch of so many steps under its own Gaussian: the negative log-likelihood, less a constant."""
        means = (running[length:] - running[:-length]).reshape(-1, size, size) / (length * STEP)
        return length * STEP / 2 * np.linalg.slogdet(means + np.diag([0, *[RIDGE] * (size - 1)]))[1]

    single = cost(WINDOW)
    return cost(2 * WINDOW) - single[:-WINDOW] - single[WINDOW:]


def segments(frames: np.ndarray, mean_seconds: float) -> list[tuple[int, int]]:
    """Cut at the most prominent peaks of the curve, at as many as give segments of that mean length."""
    peaks, shapes = signal.find_peaks(glr_curve(frames), prominence=0)
    wanted = max(round(len(frames) / to_frames(mean_seconds)) - 1, 0)
    cuts = (np.sort(peaks[np.argsort(-shapes["prominences"])[:wanted]]) + WINDOW) * STEP
    return list(pairwise([0, *cuts.tolist(), len(frames)]))
