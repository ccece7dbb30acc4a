"""From segments to utterances, at the least cost."""

import numpy as np

from online_indexer.frontend.frame_buffer import FrameBuffer
from online_indexer.roster.tuning import Tuning
from online_indexer.roster.voice import Utterance
from online_indexer.runtime.clock import FRAME, to_seconds
from online_indexer.segmentation.segment import Segment
from online_indexer.voices.voice_model import VoiceModel

SHIFT = 20  # frames by which a segment's beginning may move, and it still be the same speech
SLACK = 1.15  # and the factor by which its length may
GROWING = 30  # frames from the end of the buffer within which a segment may yet go on


class SegmentEmbedder:
    """An open segment comes back at every step. It is heard once it is whole, and before that only if a label needs it.

    The buffer holds only what was heard, so the listener also puts each utterance at its true time.
    """

    def __init__(self, model: VoiceModel, buffer: FrameBuffer, tuning: Tuning) -> None:
        self._model, self._buffer, self._tuning = model, buffer, tuning
        self._heard: list[Utterance] = []  # the open segments, each as it was when last heard
        self._resumed = self._offset = 0

    def resume(self, frame: int) -> None:
        """What goes in the buffer next was heard at the given frame of the stream."""
        self._resumed, self._offset = frame, frame - self._buffer.heard // FRAME

    def in_buffer(self, frame: int) -> int:
        return frame - self._offset

    def closed(self, segment: Segment, now: int) -> Utterance:
        return self._placed(segment, self._hear(segment, SLACK), now)

    def open(self, segments: list[Segment], now: int, due: int) -> list[Utterance]:
        """One that is not heard has no seconds of evidence, and goes by its ties."""
        heard, utterances = [], []
        for segment in segments:
            growing = segment.end > self._buffer.heard // FRAME - GROWING
            vouched = max(segment.ties.values(), default=0) >= self._tuning.vouched
            if growing and (vouched or segment.start >= self.in_buffer(due)):
                source = Utterance(segment, np.zeros(()), np.zeros(self._model.dimensions), seconds=0.0)
            else:
                source = self._hear(segment, self._tuning.regrowth if growing else SLACK)
                heard.append(source)
            utterances.append(self._placed(segment, source, now))
        self._heard = heard
        return utterances

    def _hear(self, segment: Segment, growth: float) -> Utterance:
        """Unless it was heard before, and has grown by less than the given factor since."""
        for known in self._heard:
            then, now = known.segment.frames, segment.frames
            same = abs(then[0] - now[0]) <= SHIFT and known.segment.impure == segment.impure
            if same and len(then) / SLACK <= len(now) < len(then) * growth:
                return known
        evidence = self._model.evidence(self._buffer, segment.frames)
        return Utterance(segment, evidence, self._model.embed(evidence), to_seconds(len(segment.frames)))

    def _placed(self, segment: Segment, source: Utterance, now: int) -> Utterance:
        start = max(min(segment.start + self._offset, now - 1), self._resumed)
        end = max(min(segment.end + self._offset, now), start + 1)
        return Utterance(segment, source.evidence, source.point, source.seconds, start, end, self._resumed)
