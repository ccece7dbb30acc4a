"""The two views of a segment: the speaker network's embedding, and the voice model's."""

from typing import NamedTuple

import numpy as np

from online_indexer.embedding.voice_model import VoiceModel
from online_indexer.embedding.xvectors import network_embedding
from online_indexer.frontend.frame_buffer import LENGTH, FrameBuffer
from online_indexer.runtime.state import StateDict, StateReader

# An open segment comes back at every hop. These say when its second view is computed again:
SHIFT, SLACK = 8, 1.15  # frames by which its start may move, and the factor by which its length may
REGROWTH = 1.8  # that factor while it is still growing
REMEMBERED = 8  # views
LENDING, SAME_VOICE = 800, 0.45  # frames for which a view is lent, and the product of first views that allows it


class Embedded(NamedTuple):
    embedding: np.ndarray  # both views, end to end
    seconds: float  # of voice
    statistics: np.ndarray


class _SecondView(NamedTuple):
    start: int
    frames: int
    first_view: np.ndarray  # of the same frames
    statistics: np.ndarray
    embedding: np.ndarray


class SegmentEmbedder:
    def __init__(self, voices: VoiceModel) -> None:
        self._voices = voices
        self._views: list[_SecondView] = []  # the latest first

    def embed(self, buffer: FrameBuffer, frames: np.ndarray, growing: bool, continues_at: int | None) -> Embedded:
        """`continues_at` is the start of an open segment whose speaker seems to go on. It may borrow a costly view."""
        first, seconds = network_embedding(buffer, frames)
        second = self._known_view(frames, growing) or self._lent_view(frames, first, continues_at)
        if not second:
            statistics = self._voices.statistics(buffer, frames)
            second = _SecondView(int(frames[0]), len(frames), first, statistics, self._voices.embed(statistics))
            self._views = [second, *self._views[: REMEMBERED - 1]]
        return Embedded(np.concatenate([first, second.embedding]), seconds, second.statistics)

    def _known_view(self, frames: np.ndarray, growing: bool) -> _SecondView | None:
        for view in self._views:
            fits = 1 / SLACK <= len(frames) / view.frames < (REGROWTH if growing else SLACK)
            if fits and abs(view.start - frames[0]) <= SHIFT:
                return view
        return None

    def _lent_view(self, frames: np.ndarray, first: np.ndarray, start: int | None) -> _SecondView | None:
        if start is None or not self._voices.costly:
            return None
        for view in self._views:
            fits = 0 < start - view.start < LENDING and len(frames) < SLACK * view.frames
            if fits and view.first_view @ first > SAME_VOICE:
                return view
        return None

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
