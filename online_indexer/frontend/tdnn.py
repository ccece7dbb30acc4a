"""Time-delay neural networks (TDNNs), run on a stream in NumPy. `training/` builds the same layers in PyTorch."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from online_indexer.frontend.features import BANDS
from online_indexer.runtime.blas import layer_product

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
        self._matrices = [  # (width, kernel × inputs + 1); the last column is the bias
            np.ascontiguousarray(np.vstack([matrix, bias]).T, np.float32)
            for matrix, bias in zip(weights, self.biases, strict=True)
        ]

    @property
    def weights(self) -> list[np.ndarray]:
        return [matrix.T[:-1] for matrix in self._matrices]

    def start(self) -> list[np.ndarray]:
        """The zeros that pad each layer's input at the start of a stream; (inputs, steps)."""
        return [
            np.zeros((len(w) // layer.kernel, (layer.reach - layer.stride) // (1 if self.causal else 2)), np.float32)
            for layer, w in zip(self.layers, self.weights, strict=True)
        ]

    def push(self, rows: np.ndarray, waiting: list[np.ndarray]) -> np.ndarray:
        """The outputs that more rows complete; (steps, width). `waiting` holds each layer's unused input."""
        columns = rows.T  # with few steps, BLAS is twice as fast this way round
        multiply = layer_product()
        for depth, (_, kernel, stride, dilation, residual) in enumerate(self.layers):
            taps = [columns]
            if kernel > 1:
                columns = np.concatenate([waiting[depth], columns], axis=1)
                used = max((columns.shape[1] - (kernel - 1) * dilation - 1) // stride + 1, 0) * stride
                waiting[depth] = columns[:, used:]
                taps = [columns[:, start : start + used : stride] for start in range(0, kernel * dilation, dilation)]
            columns = multiply(self._matrices[depth], np.concatenate([*taps, _ones(taps[0].shape[1])]))
            if depth < len(self.layers) - 1:
                np.maximum(columns, np.zeros(columns.shape, np.float32), out=columns)  # three times as fast as with 0
            if residual:
                columns += taps[-1 if self.causal else kernel // 2]
        return columns.T


@lru_cache(maxsize=64)
def _ones(steps: int) -> np.ndarray:
    """The input that a bias is the weight of."""
    return np.ones((1, steps), np.float32)
