"""The generalised likelihood ratio between two stretches of frames, and the change detector that uses it.

A frame x is carried as its moments z zᵀ, flattened, where z = (1, x). Any weighted sum of those is a Gaussian with
full covariance, and a frame's log-density under it is one dot product.
"""

import math
from typing import NamedTuple

import numpy as np

from online_indexer.runtime.state import StateDict, StateReader

RIDGE = 1e-3  # added to every variance
LEAST_POSTERIOR = 1e-9  # so that EM never leaves a component with no frames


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


def equal_parameter_glr(z: np.ndarray, split: int, iterations: int = 1) -> tuple[float, np.ndarray]:
    """d(X, Y) = L(X | λx) + L(Y | λy) − L(Z | λz), per frame of Z; and each frame's log-odds for λx against λy.

    This is equation 4 of Fu and Zhang. Z is (frames, features). X is its frames before `split`, and Y is the rest.
    λx and λy are single Gaussians. λz is a GMM of two components, which EM fits to Z, starting from λx and λy. So both
    hypotheses have the same number of parameters, and d is at most log 2.
    """
    frames = moments(z)
    separate = log_densities(np.array([frames[:split].sum(axis=0), frames[split:].sum(axis=0)]), frames)
    mixture = separate + np.log([[split], [len(frames) - split]])
    for _ in range(iterations):
        sums = (np.exp(mixture - np.logaddexp(*mixture)) + LEAST_POSTERIOR) @ frames
        mixture = log_densities(sums, frames) + np.log(sums[:, :1] / len(frames))
    ratio = separate[0, :split].sum() + separate[1, split:].sum() - np.logaddexp(*mixture).sum()
    return float(ratio) / len(frames), separate[0] - separate[1]


class Peak(NamedTuple):
    position: int  # how many frames came before it
    score: float


class ChangeDetector:
    """Two adjacent windows slide over the frames by blocks, and the score is the GLR between them.

    A peak is a score that is the highest within `reach` blocks to each side. A local search places it at the frame,
    within a block of the windows' boundary, that best divides the frames of λx from those of λy.
    """

    def __init__(self, features: int, block: int, blocks_per_window: int, reach: int = 1, iterations: int = 1) -> None:
        self._dropped = 0  # frames before those that it holds
        self._block, self._window, self._reach, self._iterations = block, block * blocks_per_window, reach, iterations
        self._frames = np.empty((0, features), np.float32)  # those that a later pair of windows will hold
        self._candidates: list[Peak] = []  # one for each of the latest pairs of windows

    @property
    def score(self) -> float | None:
        """The latest. There is none until both windows are full."""
        return self._candidates[-1].score if self._candidates else None

    @property
    def taken(self) -> int:
        """How many frames it has been given."""
        return self._dropped + len(self._frames)

    @property
    def decided(self) -> int:
        """No peak that is still to come lies before this position."""
        return self._dropped + self._window - (self._reach + 1) * self._block

    def push(self, frames: np.ndarray) -> list[Peak]:
        self._frames = np.concatenate([self._frames, frames], dtype=np.float32)
        peaks = []
        while len(self._frames) >= 2 * self._window:
            self._candidates = [*self._candidates[-2 * self._reach :], self._compare(self._frames[: 2 * self._window])]
            self._frames, self._dropped = self._frames[self._block :], self._dropped + self._block
            middle = len(self._candidates) - 1 - self._reach
            if np.argmax([candidate.score for candidate in self._candidates]) == middle:
                peaks.append(self._candidates[middle])
        return peaks

    def state_dict(self) -> StateDict:
        candidates = [each._asdict() for each in self._candidates]
        return {"dropped": self._dropped, "frames": self._frames, "candidates": candidates}

    def load_state_dict(self, state: StateReader) -> None:
        self._dropped, self._frames = state.integer("dropped"), state.rows("frames", self._frames, 2 * self._window)
        saved = state.parts("candidates", 2 * self._reach + 1)
        self._candidates = [Peak(each.integer("position", high=self.taken), each.number("score")) for each in saved]

    def _compare(self, frames: np.ndarray) -> Peak:
        score, odds = equal_parameter_glr(frames, self._window, self._iterations)
        nearby = odds[self._window - self._block : self._window + self._block]
        return Peak(self._dropped + self._window - self._block + int(nearby.cumsum().argmax()) + 1, score)
