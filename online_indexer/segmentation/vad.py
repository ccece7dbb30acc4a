"""Voice activity detection for streams and whole clips, and the runs of a mask."""

import numpy as np

from online_indexer.frontend.features import log_mel, mel_power
from online_indexer.frontend.frame_buffer import RUN_OUT, FrameBuffer
from online_indexer.frontend.networks import bundled_networks
from online_indexer.frontend.tdnn import LATE, STEP, network_inputs
from online_indexer.runtime.clock import FRAME

THRESHOLD = 0.0  # log-odds of speech
BLOCK = 1000  # frames


class VoiceActivityDetector:
    """Says of each frame of a stream whether it is speech, LATE steps after hearing it."""

    def __init__(self) -> None:
        self.buffer = FrameBuffer(bundled_networks())
        self.judged = 0  # frames

    def push(self, samples: np.ndarray) -> np.ndarray:
        self.buffer.record(samples)
        speech = self.buffer.speech(self.judged // STEP, self.buffer.settled) > THRESHOLD
        self.judged = self.buffer.settled * STEP
        return speech.repeat(STEP)


def speech_frames(samples: np.ndarray) -> np.ndarray:
    """Which frames of a whole clip are speech; (len(samples) // FRAME,)."""
    network, padded = bundled_networks().activity, np.concatenate([samples, RUN_OUT])
    waiting, level, peak, odds = network.start(), -100.0, -100.0, []
    for start in range(0, len(padded) - FRAME + 1, BLOCK * FRAME):
        rows, level, peak = network_inputs(log_mel(mel_power(padded[start : start + BLOCK * FRAME])), level, peak)
        odds.append(network.push(rows, waiting)[:, 1])
    return (np.concatenate(odds)[LATE:] > THRESHOLD).repeat(STEP)[: len(samples) // FRAME]


def runs(mask: np.ndarray, gap: int = 0) -> list[tuple[int, int]]:
    """The [start, end) of each stretch of True, joined across fewer than `gap` False."""
    padded = np.concatenate([[False], mask, [False]])
    edges = (padded[1:] != padded[:-1]).nonzero()[0].tolist()
    found: list[tuple[int, int]] = []
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        found.append((found.pop()[0] if found and start - found[-1][1] < gap else start, end))
    return found
