"""The generalised likelihood ratio between two stretches of frames, from their running moments.

A frame x is carried as its moments z zᵀ, flattened, where z = (1, x). Any weighted sum of those is a Gaussian with
full covariance, and a frame's log-density under it is one dot product.
"""

import math
from typing import NamedTuple

import numpy as np

from online_indexer.runtime.state import StateDict, StateReader

RIDGE = 1e-3  # added to every variance


def moments(frames: np.ndarray) -> np.ndarray:
    """(frames, features) to (frames, (1 + features)²)."""
    extended = np.concatenate([np.ones((len(frames), 1)), frames], axis=1)
    return (extended[:, :, None] * extended[:, None, :]).reshape(len(frames), extended.shape[1] ** 2)


def log_densities(sums: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """Of each frame under the Gaussian of each sum of moments, less the constant in 2π; (Gaussians, frames)."""
    size = math.isqrt(sums.shape[1])
    matrices = sums / sums[:, :1]
    matrices[:, size + 1 :: size + 1] += RIDGE
    matrices = matrices.reshape(-1, size, size)
    distances = np.linalg.inv(matrices).reshape(len(sums), -1) @ frames.T - 1
    return -0.5 * (distances + np.linalg.slogdet(matrices)[1][:, None])


def equal_parameter_glr(frames: np.ndarray, split: int, sums: np.ndarray) -> tuple[float, np.ndarray]:
    """L(X | λx) + L(Y | λy) − L(Z | λz), and each frame's log-odds for X.

    X and Y are the `frames` before and from `split`, and `sums` their moments. λz is a two-component GMM: one EM step
    from λx and λy, which makes it no better than it must be to explain away the difference in what was said.
    """
    separate = log_densities(sums, frames)
    odds = separate[0] - separate[1]
    for_x = 0.5 + 0.5 * np.tanh(odds / 2)
    first = for_x @ frames
    refitted = np.array([first, sums[0] + sums[1] - first])
    mixture = log_densities(refitted, frames) + np.log(refitted[:, :1] / len(frames))
    return separate[0, :split].sum() + separate[1, split:].sum() - np.logaddexp(*mixture).sum(), odds


class Peak(NamedTuple):
    position: int  # how many frames came before it
    score: float


class ChangeDetector:
    """Two windows slide over the frames by blocks. Each peak of the score is a candidate, placed by a local search."""

    def __init__(self, features: int, block: int, blocks_per_window: int) -> None:
        self.score: float | None = None  # per frame
        self._block, self._window = block, block * blocks_per_window
        self._moments: list[np.ndarray] = []  # of each frame, by block
        self._sums: list[np.ndarray] = []
        self._waiting = np.empty((0, features), np.float32)
        self._seen = 0
        self._rising: Peak | None = None

    def push(self, frames: np.ndarray) -> list[Peak]:
        waiting = np.concatenate([self._waiting, frames])
        peaks = []
        while len(waiting) >= self._block:
            block, waiting = moments(waiting[: self._block]), waiting[self._block :]
            kept = slice(-2 * self._window // self._block, None)
            self._moments, self._sums = [*self._moments, block][kept], [*self._sums, block.sum(axis=0)][kept]
            self._seen += self._block
            if self._seen >= 2 * self._window and (peak := self._compare()):
                peaks.append(peak)
        self._waiting = waiting
        return peaks

    def state_dict(self) -> StateDict:
        size = (self._waiting.shape[1] + 1) ** 2
        return {
            "score": self.score,
            "moments": np.array(self._moments).reshape(-1, self._block, size),
            "waiting": self._waiting,
            "seen": self._seen,
            "rising": self._rising and self._rising._asdict(),
        }

    def load_state_dict(self, state: StateReader) -> None:
        self.score = state.number("score") if state.has("score") else None
        self._waiting, self._seen = state.rows("waiting", self._waiting, self._block), state.integer("seen")
        blocks, size = min(self._seen, 2 * self._window) // self._block, (self._waiting.shape[1] + 1) ** 2
        self._moments = list(state.array("moments", np.float64, blocks, self._block, size))
        self._sums = [block.sum(axis=0) for block in self._moments]
        if state.has("rising"):
            self._rising = Peak(state.part("rising").integer("position"), state.part("rising").number("score"))

    def _compare(self) -> Peak | None:
        sums = np.array(self._sums).reshape(2, len(self._sums) // 2, -1).sum(axis=1)
        ratio, odds = equal_parameter_glr(np.concatenate(self._moments), self._window, sums)
        previous, self.score = self.score, float(ratio) / len(odds)
        if previous is not None and self.score <= previous:
            peak, self._rising = self._rising, None
            return peak
        nearby = odds[self._window - self._block : self._window + self._block]
        self._rising = Peak(self._seen - self._window - self._block + int(nearby.cumsum().argmax()) + 1, self.score)
        return None
