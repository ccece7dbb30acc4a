"""Time-delay neural networks (TDNNs), run on a stream in NumPy. `training/` builds the same layers in PyTorch."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from online_indexer.frontend.features import BANDS
from online_indexer.runtime.blas import Weights

STEP = 4  # frames between two outputs of either network
PEAK_DECAY = 0.002  # of the running peak level, in nepers per frame: about 1 dB a second


class Layer(NamedTuple):
    """A convolution over time. All but a network's last are followed by a ReLU."""

    width: int
    kernel: int = 1
    stride: int = 1
    dilation: int = 1
    residual: bool = False

    @property
    def reach(self) -> int:
        """How many rows of its input one output spans."""
        return (self.kernel - 1) * self.dilation + 1


SPEAKER_INPUTS, ACTIVITY_INPUTS = BANDS + 1, BANDS + 2
SPEAKER_LAYERS = (
    Layer(192, kernel=4, stride=2),
    Layer(256, kernel=4, stride=2),
    *(Layer(256, kernel=3, dilation=dilation, residual=True) for dilation in (1, 1, 2)),
    Layer(768),
    Layer(128),
)
ACTIVITY_LAYERS = (
    Layer(128, kernel=2, stride=2),
    Layer(128, kernel=2, stride=2),
    *(Layer(128, kernel=3, dilation=dilation, residual=True) for dilation in (1, 2, 4, 8, 16)),
    Layer(3),
)
# The activity network is causal. Its outputs are the log-odds of speech, EARLY steps ago; and of speech and of
# overlapped speech, LATE steps ago.
EARLY, LATE = 4, 16
SPEAKER_CONTEXT = 5  # steps to each side on which a frame embedding depends


def network_inputs(log_mel: np.ndarray, level: float, peak: float) -> tuple[np.ndarray, float, float]:
    """Rows that do not depend on the gain: the spectrum's shape, the change of level, and the level under its peak.

    (frames, BANDS) gives (frames, ACTIVITY_INPUTS). `level` and `peak` are those of the frame before, and the last
    frame's are returned.
    """
    levels = log_mel.sum(axis=1) / BANDS
    decay = PEAK_DECAY * np.arange(1, len(levels) + 1)
    peaks = np.maximum(np.maximum.accumulate(levels + decay), peak) - decay
    rows = np.empty((len(levels), ACTIVITY_INPUTS), np.float32)
    rows[:, :BANDS] = (log_mel - levels[:, None]) / 2
    rows[:, BANDS] = np.tanh((levels - np.concatenate([[level], levels[:-1]])) / 2) * 4
    rows[:, BANDS + 1] = np.maximum(levels - peaks, -16) / 2 + 3
    return rows, float(levels[-1]), float(peaks[-1])


class Tdnn:
    def __init__(
        self, layers: Sequence[Layer], weights: Iterable[np.ndarray], biases: Iterable[np.ndarray], causal: bool
    ) -> None:
        """Each layer's weights are (kernel × inputs, width). Unless `causal`, it looks as far ahead as behind."""
        self.layers, self.causal = layers, causal
        self.biases = [bias.astype(np.float32) for bias in biases]
        self._weights = [  # the last row is the bias
            Weights(np.vstack([matrix, bias])) for matrix, bias in zip(weights, self.biases, strict=True)
        ]

    @property
    def weights(self) -> list[np.ndarray]:
        return [weights.matrix()[:-1] for weights in self._weights]

    def start(self) -> list[np.ndarray]:
        """The zeros that pad each layer's input at the start of a stream; (steps, inputs)."""
        padding = []
        for layer, weights in zip(self.layers, self._weights, strict=True):
            steps = (layer.reach - layer.stride) // (1 if self.causal else 2)
            padding.append(np.zeros((steps, (weights.shape[0] - 1) // layer.kernel), np.float32))
        return padding

    def push(self, rows: np.ndarray, waiting: list[np.ndarray]) -> np.ndarray:
        """The outputs that more rows complete; (steps, width). `waiting` holds each layer's unused input."""
        for depth, (_, kernel, stride, dilation, residual) in enumerate(self.layers):
            taps = [rows]
            if kernel > 1:
                rows = np.concatenate([waiting[depth], rows])
                used = max((len(rows) - (kernel - 1) * dilation - 1) // stride + 1, 0) * stride
                waiting[depth] = rows[used:]
                taps = [rows[start : start + used : stride] for start in range(0, kernel * dilation, dilation)]
            rows = self._weights[depth].applied_to(np.concatenate([*taps, _ones(len(taps[0]))], axis=1))
            if depth < len(self.layers) - 1:
                np.maximum(rows, np.zeros(rows.shape, np.float32), out=rows)  # three times as fast as with 0
            if residual:
                rows += taps[-1 if self.causal else kernel // 2]
        return rows


@lru_cache(maxsize=64)
def _ones(steps: int) -> np.ndarray:
    """The input that a bias is the weight of."""
    return np.ones((steps, 1), np.float32)
