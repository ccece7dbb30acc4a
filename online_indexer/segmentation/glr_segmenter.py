"""The segmenter of the `gmm` engine: speech is cut at pauses, at GLR changes, and where it runs long."""

import math
from itertools import pairwise

import numpy as np

from online_indexer.frontend.features import CEPSTRA, COLUMNS, HARMONICITY, PITCH
from online_indexer.frontend.frame_buffer import FrameBuffer
from online_indexer.segmentation.glr import ChangeDetector
from online_indexer.segmentation.segment import Segment
from online_indexer.segmentation.vad import VoiceActivityDetector

BLOCK, BLOCKS_PER_WINDOW = 40, 5
COMPARED = np.r_[CEPSTRA.start : CEPSTRA.start + 6, PITCH]
THRESHOLD = 0.2  # θ_GLR, per frame

# In frames:
PAUSE = 10  # that ends a segment
SILENCE = 80  # after which everything is closed
SHORTEST, LONGEST = 50, 150
BLIP = 15  # a lone sound shorter than this is not speech
MARGIN = 5  # of quiet that belongs to the speech on each side of it

# The vad takes some hum, wind and music for speech. But a mouth moves, and the shape of the spectrum with it:
SHAPE = slice(CEPSTRA.start, CEPSTRA.start + 4)
STEADY, LIVELY = 3.6, 5.2  # movement below which a sound is not speech, and below which it may not be
VOICED, LEAST_VOICED = 0.16, 0.15  # harmonicity, and the share of a segment's frames that must reach it

# Log-odds that the speaker is the same across each kind of cut:
TIE_RUNNING, TIE_CHANGE, TIE_PAUSE, TIE_SILENCE = 4.5, 2.5, 3.0, 1.2


class GlrSegmenter:
    hop = 0.25

    def __init__(self, threshold: float = THRESHOLD) -> None:
        self.change_threshold = threshold
        self._vad = VoiceActivityDetector()
        self._detector = ChangeDetector(BLOCK, BLOCKS_PER_WINDOW)
        self._gated = 0  # frames that the vad has judged
        self._speech = np.empty(0, int)  # the frames of speech that no closed segment holds
        self._features = np.empty((0, COLUMNS), np.float32)  # of those frames
        self._closed = 0  # how many frames of speech the closed segments hold
        self._cuts: dict[int, float] = {}  # the frames at which a segment must begin, with its tie to the last one
        self._movements: dict[tuple[int, int], float] = {}  # of the open pieces, by their first and last frames
        self._last_speech = -SILENCE
        self._next_id = 0

    @property
    def change_score(self) -> float | None:
        return self._detector.score

    def step(self, buffer: FrameBuffer) -> list[Segment]:
        decisions = self._vad.push(buffer.newest)
        speech = self._gated + decisions.nonzero()[0]
        self._gated += len(decisions)
        features = buffer.features(speech)
        self._speech, self._features = (
            np.concatenate([self._speech, speech]),
            np.concatenate([self._features, features]),
        )
        for before, frame in pairwise([self._last_speech, *speech.tolist()]):
            if frame - before > PAUSE:
                self._cuts[frame] = TIE_PAUSE if frame - before < SILENCE else TIE_SILENCE
            self._last_speech = frame
        for position, score in self._detector.push(features[:, COMPARED]):
            if score > self.change_threshold and position >= self._closed:
                self._cut_at_change(position - self._closed)
        if self._gated - self._last_speech >= SILENCE:
            return self.flush()
        return self._close(self._detector.settled - self._closed)

    def open_segments(self, before: int) -> list[Segment]:
        return self._segments([piece for piece in self._pieces() if self._speech[piece[0]] - MARGIN < before])

    def flush(self) -> list[Segment]:
        return self._close(len(self._speech))

    def _cut_at_change(self, index: int) -> None:
        """A change close to another cut is that cut."""
        bounds = [0, *self._speech.searchsorted(list(self._cuts))]
        if min(abs(bound - index) for bound in bounds) >= SHORTEST:
            self._cuts[int(self._speech[index])] = TIE_CHANGE

    def _close(self, settled: int) -> list[Segment]:
        pieces = [piece for piece in self._pieces() if piece[1] <= settled] if settled > 0 else []
        if not pieces:
            return []
        segments, used = self._segments(pieces), pieces[-1][1]
        self._cuts = {frame: tie for frame, tie in self._cuts.items() if frame > self._speech[used - 1]}
        self._speech, self._features, self._closed = self._speech[used:], self._features[used:], self._closed + used
        self._next_id += len(segments)
        self._movements.clear()
        return segments

    def _pieces(self) -> list[tuple[int, int]]:
        """The open speech as ranges of its indices, cut where it must be and then to length."""
        bounds = sorted({0, *self._speech.searchsorted(list(self._cuts)).tolist(), len(self._speech)})
        starts = [
            start for first, end in pairwise(bounds) for start in range(first, max(end - SHORTEST, first) + 1, LONGEST)
        ]
        return list(pairwise([*starts, len(self._speech)]))

    def _segments(self, pieces: list[tuple[int, int]]) -> list[Segment]:
        segments: list[Segment] = []
        for first, last in pieces:
            frames, number = self._speech[first:last], self._next_id + len(segments)
            start, end = int(frames[0]), int(frames[-1]) + 1
            tie = self._cuts.get(start, TIE_RUNNING)
            if (start, end) not in self._movements:
                self._movements[start, end] = _movement(self._features[first:last])
            if (movement := self._movements[start, end]) < STEADY:
                continue
            if tie in (TIE_PAUSE, TIE_SILENCE):
                start = max(start - MARGIN, 0)
            if last == len(self._speech) or self._speech[last] - end >= PAUSE:
                end += MARGIN
            segments.append(Segment(number, start, end, frames, {number - 1: tie}, impure=movement < LIVELY))
        return segments


def _movement(features: np.ndarray) -> float:
    """The spread of the spectrum's shape; 0 for a blip, and where nothing is voiced."""
    if len(features) < BLIP or np.count_nonzero(features[:, HARMONICITY] > VOICED) < LEAST_VOICED * len(features):
        return 0.0
    shapes = features[:, SHAPE]
    deviations = shapes - shapes.sum(axis=0) / len(shapes)
    return math.sqrt(np.vdot(deviations, deviations) / len(shapes))
