"""The segmenter of the `gmm` engine: speech is cut at pauses, and about once a second where the voice changes most."""

import numpy as np

from online_indexer.frontend.features import CEPSTRA, PITCH
from online_indexer.frontend.frame_buffer import LENGTH, FrameBuffer
from online_indexer.frontend.tdnn import STEP
from online_indexer.runtime.clock import FRAME
from online_indexer.runtime.state import StateDict, StateReader
from online_indexer.segmentation import vad
from online_indexer.segmentation.cuts import likeliest_change
from online_indexer.segmentation.glr import ChangeDetector
from online_indexer.segmentation.segment import Change, Segment

BLOCK, BLOCKS_PER_WINDOW = 40, 5  # of the GLR's windows: frames, and blocks
COMPARED = np.r_[CEPSTRA.start : CEPSTRA.start + 6, PITCH]
THRESHOLD = 0.2  # θ_GLR, per frame

# In steps of 40 ms:
PAUSE = 4  # that ends a segment
BLIP = 3  # a lone sound shorter than this is not speech
SHORTEST, LONGEST = 10, 30


class BundledSegmenter:
    """The networks place the cuts. The GLR needs two seconds of what follows, so it reports its changes afterwards."""

    offline_hop = 1.0

    def __init__(self, threshold: float = THRESHOLD) -> None:
        self.change_threshold = threshold
        self._detector = ChangeDetector(len(COMPARED), BLOCK, BLOCKS_PER_WINDOW)
        self._compared = np.empty(0, int)  # the last frames that the detector was given
        self._given = 0  # how many it was given in all
        self._cursor = 0  # the step before which everything is closed
        self._open: list[tuple[int, int]] = []
        self._next_id = 0
        self._first_id = 0  # since the last flush

    @property
    def change_score(self) -> float | None:
        return self._detector.score

    def step(self, buffer: FrameBuffer) -> tuple[list[Segment], list[Change]]:
        closed: list[tuple[int, int]] = []
        self._open = []
        for start, end in vad.runs(buffer.speech(self._cursor, buffer.estimated) > vad.THRESHOLD, PAUSE):
            start, end = self._cursor + start, self._cursor + end
            while end - start >= BLIP:
                cut = end if end - start <= LONGEST else likeliest_change(buffer, start, end, SHORTEST, LONGEST)
                settled = min(end + PAUSE, start + LONGEST + 1) <= buffer.settled
                (closed if settled and not self._open else self._open).append((start, cut))
                start = cut
        self._cursor = max(self._cursor, min([buffer.settled - PAUSE - BLIP, *(start for start, _ in self._open)]))
        return self._close(closed, buffer)

    def open_segments(self, buffer: FrameBuffer, before: int) -> list[Segment]:
        return [self._segment(place, *span) for place, span in enumerate(self._open) if span[0] * STEP < before]

    def flush(self, buffer: FrameBuffer) -> list[Segment]:
        segments, _ = self._close(self._open, buffer)
        self._open, self._cursor, self._first_id = [], buffer.heard // (STEP * FRAME), self._next_id
        self._detector, self._given = ChangeDetector(len(COMPARED), BLOCK, BLOCKS_PER_WINDOW), 0
        return segments

    def state_dict(self) -> StateDict:
        return {
            "detector": self._detector.state_dict(),
            "compared": self._compared,
            "given": self._given,
            "cursor": self._cursor,
            "next_id": self._next_id,
            "first_id": self._first_id,
        }

    def load_state_dict(self, state: StateReader, buffer: FrameBuffer) -> None:
        """The open segments are found again at the next step."""
        self._detector.load_state_dict(state.part("detector"))
        self._compared, self._given = state.rows("compared", self._compared, 2 * LENGTH), state.integer("given")
        self._cursor = buffer.recent_frame(state, "cursor", STEP)
        self._next_id, self._first_id = state.integer("next_id"), state.integer("first_id")

    def _close(self, spans: list[tuple[int, int]], buffer: FrameBuffer) -> tuple[list[Segment], list[Change]]:
        if not spans:
            return [], []
        segments = [
            self._segment(place, start, end, impure=bool(buffer.overlap(start, end).mean() > 0))
            for place, (start, end) in enumerate(spans)
        ]
        self._next_id, self._cursor = self._next_id + len(spans), max(self._cursor, spans[-1][1])
        frames = np.concatenate([segment.frames for segment in segments])
        self._compared = np.concatenate([self._compared[-2 * BLOCK * BLOCKS_PER_WINDOW :], frames])
        self._given += len(frames)
        peaks = self._detector.push(buffer.features(frames)[:, COMPARED])
        return segments, [
            Change(int(self._compared[peak.position - self._given]), peak.score / self.change_threshold - 1)
            for peak in peaks
            if peak.score > self.change_threshold
        ]

    def _segment(self, place: int, start: int, end: int, impure: bool = False) -> Segment:
        number = self._next_id + place
        predecessors = {number - 1: 0.0} if number > self._first_id else {}
        return Segment(number, start * STEP, end * STEP, np.arange(start * STEP, end * STEP), predecessors, impure)
