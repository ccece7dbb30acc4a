"""From the audio to embedded segments: all of the pipeline that no tunable touches."""

import math
from typing import NamedTuple

import numpy as np

from online_indexer.frontend.features import BANDS, ENERGY
from online_indexer.frontend.frame_buffer import RUN_OUT, FrameBuffer
from online_indexer.runtime.clock import FRAME, FRAME_RATE
from online_indexer.segmentation.segment import Change, Segment, Segmenter
from online_indexer.voices.voice_model import VoiceModel
from online_indexer.voices.xvectors import network_embedding

# These bound the work:
SHIFT, SLACK = 8, 1.15  # frames by which a segment's start may move, and the factor by which its length may
GROWING, REGROWTH = 30, 1.8  # frames from the present within which it is still growing, and the factor then
REMEMBERED = 8
LENDING, SAME_VOICE = 800, 0.45  # frames for which a view is lent, and the product of first views that allows it


class EmbeddedSegment(NamedTuple):
    id: int
    start: int  # in frames of the stream, gaps included
    end: int
    resumed: int  # where the last gap before it ended
    seconds: float  # of voice behind the embedding
    ties: dict[int, float]
    impure: bool
    embedding: np.ndarray
    evidence: np.ndarray | None  # for a voiceprint; an open segment has none
    modulation: float = 0.0  # log of the spread of its level in nepers, which noise and echo flatten


class SecondView(NamedTuple):
    """What the voice model made of some frames."""

    start: int
    frames: int
    first_view: np.ndarray  # of the same frames
    evidence: np.ndarray
    embedding: np.ndarray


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
        self._views: list[SecondView] = []  # the latest first

    def step(self, samples: np.ndarray, now: int, open_before: int) -> Observation:
        """Take a hop that ends at the frame `now`. Open segments are given if they begin before `open_before`."""
        self.buffer.record(samples)
        closed, changes = self.segmenter.step(self.buffer)
        unclosed = self.segmenter.open_segments(self.buffer, open_before - self._offset)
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
        first, seconds = network_embedding(self.buffer, segment.frames)
        second = self._second_view(segment, first, closed)
        return EmbeddedSegment(
            *(segment.id, start, end, self._resumed, seconds, segment.ties, segment.impure),
            np.concatenate([first, second.embedding]),
            second.evidence if closed else None,
            self._modulation(segment) if closed else 0.0,
        )

    def _second_view(self, segment: Segment, first: np.ndarray, closed: bool) -> SecondView:
        """An open segment comes back at every hop, but this view of it is made again only once it has grown.

        Until it closes, a segment whose speaker plainly goes on makes do with an earlier one's costly view.
        """
        frames, growing = segment.frames, not closed and segment.end > self.buffer.heard // FRAME - GROWING
        for view in self._views:
            fits = 1 / SLACK <= len(frames) / view.frames < (REGROWTH if growing else SLACK)
            if fits and abs(view.start - frames[0]) <= SHIFT:
                return view
        for view in self._views if self._voices.costly and not closed and 0 in segment.ties.values() else ():
            fits = 0 < segment.start - view.start < LENDING and len(frames) < SLACK * view.frames
            if fits and view.first_view @ first > SAME_VOICE:
                return view
        evidence = self._voices.evidence(self.buffer, frames)
        view = SecondView(int(frames[0]), len(frames), first, evidence, self._voices.embed(evidence))
        self._views = [view, *self._views[: REMEMBERED - 1]]
        return view

    def _modulation(self, segment: Segment) -> float:
        frames = np.arange(max(min(segment.start, segment.end - FRAME_RATE), 0), segment.end)
        return math.log(float(self.buffer.features(frames)[:, ENERGY].std()) / BANDS**0.5 + 0.1)
