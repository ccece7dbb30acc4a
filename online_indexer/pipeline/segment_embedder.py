"""The two views of a segment: the speaker network's embedding, and the voice model's where it is worth its cost."""

from typing import NamedTuple

import numpy as np

from online_indexer.embedding.traits import segment_traits
from online_indexer.embedding.voice_model import VoiceModel
from online_indexer.embedding.xvectors import mean_frame_embedding, with_unit_voice
from online_indexer.frontend.frame_buffer import LENGTH, FrameBuffer
from online_indexer.runtime.state import StateDict, StateReader
from online_indexer.segmentation.segment import Segment

# An open segment comes back at every hop. These say when a costly second view is computed again:
SHIFT, SLACK = 8, 1.15  # frames by which its start may move, and the factor by which its length may
REGROWTH = 1.8  # that factor while it is still growing
REMEMBERED = 8  # views

# A costly view is left out while the speaker network hears the same voice go on:
TRUSTED_FRAMES = 800  # after the start of a view
KNOWN_FRAMES = 300  # that such views must have heard together, which is also what a name needs
SAME_VOICE = 0.45  # the product of two first views


class Embedded(NamedTuple):
    embedding: np.ndarray  # both views, end to end; a missing view is all zeros
    seconds: float  # of voice
    statistics: np.ndarray | None  # the voice model's, unless its view is missing
    traits: np.ndarray | None  # of a closed segment


class _SecondView(NamedTuple):
    start: int
    frames: int
    first_view: np.ndarray  # of the same frames
    statistics: np.ndarray
    embedding: np.ndarray


class SegmentEmbedder:
    """The GMMs hear each segment once, when it closes. CAM++ hears it as soon as the voice may have changed."""

    def __init__(self, voices: VoiceModel) -> None:
        self._voices = voices
        self._missing = np.zeros(voices.views[1], np.float32)
        self._views: list[_SecondView] = []  # the latest costly ones, newest first

    def embed(self, buffer: FrameBuffer, segment: Segment, closed: bool, growing: bool) -> Embedded:
        mean, seconds = mean_frame_embedding(buffer, segment.frames)
        first = with_unit_voice(mean, len(segment.frames))
        traits = segment_traits(buffer, segment.frames, mean) if closed else None
        if not self._voices.costly:
            second = self._new_view(buffer, segment.frames, first) if closed else None
        elif not (second := self._known_view(segment.frames, growing)) and not self._goes_on(segment, first):
            second = self._new_view(buffer, segment.frames, first)
            self._views = [second, *self._views[: REMEMBERED - 1]]
        if not second:
            return Embedded(np.concatenate([first, self._missing]), seconds, None, traits)
        return Embedded(np.concatenate([first, second.embedding]), seconds, second.statistics, traits)

    def _new_view(self, buffer: FrameBuffer, frames: np.ndarray, first: np.ndarray) -> _SecondView:
        statistics = self._voices.statistics(buffer, frames)
        embedding = with_unit_voice(self._voices.embed(statistics), len(frames))
        return _SecondView(int(frames[0]), len(frames), first, statistics, embedding)

    def _known_view(self, frames: np.ndarray, growing: bool) -> _SecondView | None:
        for view in self._views:
            fits = 1 / SLACK <= len(frames) / view.frames < (REGROWTH if growing else SLACK)
            if fits and abs(view.start - frames[0]) <= SHIFT:
                return view
        return None

    def _goes_on(self, segment: Segment, first: np.ndarray) -> bool:
        """Whether the segmenter and the speaker network both take it for a voice that recent views know."""
        recent = (view for view in self._views if SHIFT < segment.start - view.start < TRUSTED_FRAMES)
        heard = {
            view.start // SHIFT: view.frames for view in reversed([*recent]) if view.first_view @ first > SAME_VOICE
        }
        return 0 in segment.predecessors.values() and sum(heard.values()) >= KNOWN_FRAMES

    def state_dict(self) -> StateDict:
        return {"views": [view._asdict() for view in self._views]}

    def load_state_dict(self, state: StateReader) -> None:
        first, second = self._voices.views
        self._views = [
            _SecondView(
                saved.integer("start"),
                saved.integer("frames", 1, LENGTH),
                saved.array("first_view", np.float32, first),
                saved.array("statistics", np.float32, *self._voices.statistics_shape),
                saved.array("embedding", np.float32, second),
            )
            for saved in state.parts("views", REMEMBERED)
        ]
