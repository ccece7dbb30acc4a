"""The last half minute of audio and of its features, addressed by frame."""

import numpy as np

from online_indexer.frontend.features import COLUMNS, FeatureStream
from online_indexer.runtime.clock import FRAME, to_frames

LENGTH = to_frames(30)


class FrameBuffer:
    """What segmenters and voice models listen to. It is a loop: old frames are overwritten."""

    def __init__(self) -> None:
        self.heard = 0  # samples
        self.analysed = 0  # frames that have features
        self.newest = np.empty(0, np.float32)
        self._samples = np.zeros(LENGTH * FRAME, np.float32)
        self._features = np.zeros((LENGTH, COLUMNS), np.float32)
        self._stream = FeatureStream()

    def record(self, samples: np.ndarray) -> None:
        self.newest = samples
        self.heard = _write(self._samples, self.heard, samples)
        self.analysed = _write(self._features, self.analysed, self._stream.push(samples))

    def samples(self, frames: np.ndarray) -> np.ndarray:
        """The audio of the numbered frames, end to end."""
        return self._samples.reshape(LENGTH, FRAME)[frames % LENGTH].ravel()

    def features(self, frames: np.ndarray) -> np.ndarray:
        """The last few frames heard have none yet, and borrow the newest."""
        return self._features[np.minimum(frames, self.analysed - 1) % LENGTH]


def _write(loop: np.ndarray, position: int, rows: np.ndarray) -> int:
    start = position % len(loop)
    fitting = min(len(rows), len(loop) - start)
    loop[start : start + fitting], loop[: len(rows) - fitting] = rows[:fitting], rows[fitting:]
    return position + len(rows)
