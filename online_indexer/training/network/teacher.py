"""Speech labels for clean recordings from segmentation-3.0, which draws them as people who label conversations do."""

import numpy as np

from online_indexer.runtime.clock import FRAME, RATE
from online_indexer.runtime.onnx import Network, levelled
from online_indexer.segmentation.neural import FIRST_CENTRE, SEGMENTATION, STRIDE

WINDOW = 10 * RATE


class Teacher:
    def __init__(self) -> None:
        self._network = Network(SEGMENTATION, None, probe=(1, WINDOW))

    def speech_frames(self, samples: np.ndarray) -> np.ndarray:
        """Which frames of a clip are speech; (len(samples) // FRAME,)."""
        frames = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)
        windows = np.array_split(frames, max(-(-len(samples) // WINDOW), 1))
        return np.concatenate([self._speech(window.ravel()) for window in windows])

    def _speech(self, samples: np.ndarray) -> np.ndarray:
        silence = np.exp(self._network(levelled(np.pad(samples, (0, RATE // 4)))[None])[:, 0])
        centres = FIRST_CENTRE + STRIDE * np.arange(len(silence))
        return np.interp(np.arange(FRAME // 2, len(samples), FRAME), centres, silence) < 0.5
