"""Speech detection: earshot, behind a gain control and a little smoothing."""

import math

import earshot
import numpy as np

from online_indexer.runtime.clock import FRAME, RATE

CHUNK = 256  # samples that earshot takes at a time
TARGET_LEVEL = 0.05  # RMS that the loudest recent moment is brought to
QUIETEST = 1e-4  # RMS below which nothing is raised further
ATTACK, RELEASE = 0.2, 30.0  # seconds in which the level rises and falls by e, so that one bang does not deafen it
HISS = 4e-5  # RMS added after the gain: earshot takes any audio with an empty band, such as a phone call, for speech
SMOOTHING = 19  # frames
THRESHOLD = 0.41


class VoiceActivityDetector:
    """Says of each frame whether it is speech, about 0.1 s after hearing it."""

    def __init__(self) -> None:
        self._detector = earshot.Detector()
        self._samples = np.empty(0, np.float32)
        self._random = np.random.default_rng(0)
        self._level = QUIETEST
        self._chunks = self._frames = 0
        self._recent = np.zeros(SMOOTHING // 2)

    def push(self, samples: np.ndarray) -> np.ndarray:
        self._recent = np.concatenate([self._recent, self._probabilities(samples)])
        if len(self._recent) < SMOOTHING:
            return np.empty(0, bool)
        totals = np.convolve(self._recent, np.ones(SMOOTHING), "valid")
        self._recent = self._recent[len(totals) :]
        return totals > THRESHOLD * SMOOTHING

    def _probabilities(self, samples: np.ndarray) -> np.ndarray:
        samples = np.concatenate([self._samples, samples], dtype=np.float32)
        whole = len(samples) // CHUNK * CHUNK
        samples, self._samples = samples[:whole], samples[whole:]
        if not whole:
            return np.empty(0)
        loudness, seconds = math.sqrt(samples @ samples / whole), whole / RATE
        lowest, highest = self._level * math.exp(-seconds / RELEASE), self._level * math.exp(seconds / ATTACK)
        self._level = max(min(loudness, highest), lowest, QUIETEST)
        gain = TARGET_LEVEL / max(self._level, loudness)
        hiss = (self._random.random(whole, np.float32) - 0.5) * (HISS * math.sqrt(12))
        chunks = (samples * gain + hiss).clip(-1, 1).reshape(-1, CHUNK)
        scores = np.array([self._detector.predict_f32(chunk) for chunk in chunks])
        starts = np.arange(self._frames * FRAME, (self._chunks + len(chunks)) * CHUNK, FRAME)
        by_frame = scores[starts // CHUNK - self._chunks]
        self._chunks += len(chunks)
        self._frames += len(starts)
        return by_frame


def speech_frames(samples: np.ndarray) -> np.ndarray:
    """Which frames of a whole clip are speech; (len(samples) // FRAME,)."""
    vad, padded, block = VoiceActivityDetector(), np.pad(samples, (0, SMOOTHING * FRAME)), RATE // 5
    decisions = [vad.push(padded[start : start + block]) for start in range(0, len(padded), block)]
    return np.concatenate(decisions)[: len(samples) // FRAME]


def runs(mask: np.ndarray) -> list[tuple[int, int]]:
    """The [start, end) of each stretch of True."""
    padded = np.concatenate([[False], mask, [False]])
    edges = (padded[1:] != padded[:-1]).nonzero()[0].tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
