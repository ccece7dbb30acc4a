"""From the audio to embedded segments: all of the pipeline that no tunable touches."""

from typing import NamedTuple

import numpy as np

from online_indexer.frontend.frame_buffer import RUN_OUT, FrameBuffer
from online_indexer.runtime.clock import FRAME, to_seconds
from online_indexer.segmentation.segment import Change, Segment, Segmenter
from online_indexer.voices.voice_model import VoiceModel


class EmbeddedSegment(NamedTuple):
    id: int
    start: int  # in frames of the stream, gaps included
    end: int
    resumed: int  # where the last gap before it ended
    seconds: float  # behind the embedding
    ties: dict[int, float]
    impure: bool
    embedding: np.ndarray
    evidence: np.ndarray | None  # for a voiceprint; an open segment has none


class Observation(NamedTuple):
    """What one hop brings."""

    closed: list[EmbeddedSegment]
    changes: list[Change]
    open: list[EmbeddedSegment]  # the segmenter's present view of the newest speech


class SegmentEmbedder:
    """The buffer holds only what was heard, so this also puts each segment at its true time."""

    def __init__(self, buffer: FrameBuffer, segmenter: Segmenter, voices: VoiceModel) -> None:
        self.buffer, self.segmenter, self._voices = buffer, segmenter, voices
        self._resumed = self._offset = 0

    def step(self, samples: np.ndarray, now: int, open_before: int) -> Observation:
        """Take a hop that ends at the frame `now`. Open segments are given if they begin before `open_before`."""
        self.buffer.record(samples)
        closed, changes = self.segmenter.step(self.buffer)
        unclosed = self.segmenter.open_segments(open_before - self._offset)
        return Observation(
            [self._embedded(segment, now, closed=True) for segment in closed],
            [Change(frame + self._offset, strength) for frame, strength in changes],
            [self._embedded(segment, now, closed=False) for segment in unclosed],
        )

    def flush(self, samples: np.ndarray, now: int, resuming: int) -> Observation:
        """Take the last samples, and close everything. What comes next was heard at the frame `resuming`."""
        closed, changes, _ = self.step(np.concatenate([samples, RUN_OUT]), now, open_before=-1)
        closed += [self._embedded(segment, now, closed=True) for segment in self.segmenter.flush(self.buffer)]
        self._resumed, self._offset = resuming, resuming - self.buffer.heard // FRAME
        return Observation(closed, changes, [])

    def _embedded(self, segment: Segment, now: int, closed: bool) -> EmbeddedSegment:
        start = max(min(segment.start + self._offset, now - 1), self._resumed)
        end = max(min(segment.end + self._offset, now), start + 1)
        evidence = self._voices.evidence(self.buffer, segment.frames) if closed else None
        embedding, seconds = self._voices.embed(self.buffer, segment.frames, evidence), to_seconds(len(segment.frames))
        return EmbeddedSegment(
            segment.id, start, end, self._resumed, seconds, segment.ties, segment.impure, embedding, evidence
        )
