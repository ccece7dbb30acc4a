"""From the hops of a stream to the paper's segments. The activity network finds the speech."""

from typing import NamedTuple

import numpy as np

from online_indexer.classic.model import ClassicModel
from online_indexer.classic.segmenter import PAUSE, GlrSegmenter, Speech
from online_indexer.frontend.frame_buffer import RUN_OUT, FrameBuffer
from online_indexer.frontend.routing import Hop
from online_indexer.frontend.tdnn import STEP
from online_indexer.runtime.clock import FRAME, to_frames
from online_indexer.runtime.state import LARGEST_INTEGER, StateDict, StateReader
from online_indexer.segmentation import vad

CONTEXT = 150  # frames to each side of a moment, from which its live label is guessed


class ClassicObservation(NamedTuple):
    """What one hop brings."""

    closed: list[Speech]
    current: Speech | None  # the speech around `due` that is in no closed segment yet
    due: int  # the frame before which speech must now get its label
    resumed: int  # the frame at which the signal last began, as after a gap
    flushed: bool  # whether the signal ends here


class ClassicStream:
    """The buffer holds only what was heard, without gaps, so this also puts each frame at its true time."""

    def __init__(self, model: ClassicModel, buffer: FrameBuffer) -> None:
        self.segmenter, self.change_threshold = GlrSegmenter(model), model.thresholds.change
        self._ubm, self._buffer = model.ubm, buffer
        self._resumed = 0
        self._offset = 0  # from the buffer's frames to the stream's

    @property
    def change_score(self) -> float | None:
        return self.segmenter.detector.score

    def observe(self, hop: Hop, due: int) -> ClassicObservation:
        """The hop comes from a router that always mixes."""
        signal, buffer, now = hop.signals.get(0), self._buffer, to_frames(hop.end)
        if not signal:
            return ClassicObservation([], None, due, self._resumed, flushed=True)
        if signal.first:
            self._resumed = to_frames(signal.start)
            self._offset = self._resumed - buffer.heard // FRAME
        read = buffer.settled
        buffer.record(np.concatenate([signal.samples, RUN_OUT]) if signal.last else signal.samples)
        closed = self.segmenter.push(*self._speech(read, buffer.settled, now))
        silent_until = buffer.settled * STEP + self._offset
        if signal.last or (self.segmenter.times + PAUSE < silent_until).all():
            closed += self.segmenter.close()
        return ClassicObservation(closed, self._around(due, now), due, self._resumed, signal.last)

    def state_dict(self) -> StateDict:
        return {
            "buffer": self._buffer.state_dict(),
            "segmenter": self.segmenter.state_dict(),
            "resumed": self._resumed,
            "offset": self._offset,
        }

    def load_state_dict(self, state: StateReader) -> None:
        self._buffer.load_state_dict(state.part("buffer"))
        self.segmenter.load_state_dict(state.part("segmenter"))
        self._resumed, self._offset = state.integer("resumed"), state.integer("offset", low=-LARGEST_INTEGER)

    def _speech(self, start: int, end: int, now: int) -> tuple[np.ndarray, np.ndarray]:
        """The times and features of the speech in a range of the buffer's steps, without any frames of a run-out."""
        frames = start * STEP + np.flatnonzero((self._buffer.speech(start, end) > vad.THRESHOLD).repeat(STEP))
        times = frames + self._offset
        real = (times >= self._resumed) & (times < now)
        return times[real], self._buffer.features(frames[real])

    def _around(self, due: int, now: int) -> Speech | None:
        """Of the open segment, and of the newest steps, whose speech activity is only a first estimate."""
        times, features = self._speech(self._buffer.settled, self._buffer.estimated, now)
        times = np.concatenate([self.segmenter.times, times])
        features = np.concatenate([self.segmenter.features, features])
        near = np.abs(times - due) < CONTEXT
        return Speech.of(times[near], features[near], self._ubm) if near.any() else None
