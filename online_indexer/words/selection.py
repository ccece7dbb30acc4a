"""Which audio of a signal is worth decoding, given the turns.

Each moment belongs to the channels that have a turn there or, between turns, to the channel of the nearest one. So what
one microphone hears of another's speaker is left out. A moment far from every turn belongs to the mix, and is decoded
if the recogniser's detector finds speech in it.

Turns are cut short where two people talk at once. So a channel that hardly hears the others, as on a phone call, also
keeps any loud sound near its turns.
"""

from collections.abc import Callable, Sequence

import numpy as np

from online_indexer.events import Label, Turn
from online_indexer.runtime.clock import RATE
from online_indexer.words.frames import (
    FRAME,
    FRAME_SAMPLES,
    FRAME_SECONDS,
    NO_FRAMES,
    count_of,
    levelled,
    levels_of,
    speech_level,
    widened,
    within,
)
from online_indexer.words.signals import Chunk

# In seconds:
MARGIN = 0.15  # on each side of a turn, which is its own even if another channel has a turn there
REACH = 1.0  # from a turn, within which a moment may still belong to it
TRUST = 1.0  # from what the detector takes for speech, within which the rest of a turn counts as speech too
LEAD_IN = 1.5  # of earlier audio, that the detector hears again
LOOK_AHEAD = 0.45  # of later audio, that the detector needs to find the margin before a word
OVERLAP_REACH = 2.0  # from a turn, within which a loud sound on an isolated channel belongs to it
MEMORY = 30.0  # of a channel's own turns, and of the others', by which its isolation is judged

# In dB below the level of a channel's own speech:
ISOLATED = 20.0  # its median level during the others' turns, from which it is isolated
LOUD = 10.0

Span = Label | Turn  # who speaks when: a live stream has labels long before its turns
Detector = Callable[[np.ndarray], list[tuple[float, float]]]  # from 16 kHz samples to the stretches of speech


class Selector:
    """Holds one signal's audio until its turns are known."""

    def __init__(self, channel: int | None, detect: Detector, since: float) -> None:
        """Audio before the time `since` has been dealt with."""
        self._channel, self._detect = channel, detect
        self._chunks: list[np.ndarray] = []
        self._start = 0.0  # the time of the first sample that is held
        self._own_levels = self._bleed_levels = np.empty(0)  # of the latest frames in its turns, and in the others'
        self._taken = since  # the time up to which frames have been given

    def add(self, chunk: Chunk) -> None:
        if not self._chunks and len(chunk.samples):
            self._start = chunk.start
        if len(chunk.samples):
            self._chunks.append(chunk.samples)

    def take(self, spans: Sequence[Span], until: float) -> tuple[np.ndarray, np.ndarray]:
        """The frames worth decoding, from the last call up to a time, and those after it, which may yet change.

        With an infinite time, everything is given, and the next chunk may begin anywhere.
        """
        if not self._chunks:
            return NO_FRAMES, NO_FRAMES
        if until < np.inf:  # at the edge of a frame, so that rounding can neither lose one nor give it twice
            until = self._start + FRAME_SECONDS * np.floor((until - self._start) / FRAME_SECONDS)
        samples = np.concatenate(self._chunks, dtype=np.float32)
        frames = self._selected(_framed(samples, self._start), spans, until)
        settled, ahead = frames[within(frames, self._taken, until)], frames[within(frames, max(self._taken, until))]
        if until == np.inf:
            self._chunks = []
        else:
            self._taken = max(self._taken, until)
            dropped = FRAME_SAMPLES * max(int((self._taken - LEAD_IN - self._start) / FRAME_SECONDS), 0)
            self._chunks, self._start = [samples[dropped:]], self._start + dropped / RATE
        return settled, ahead

    def _selected(self, frames: np.ndarray, spans: Sequence[Span], until: float) -> np.ndarray:
        own, speakers = _nearest(frames, [span for span in spans if span.channel == self._channel])
        others, _ = _nearest(frames, [span for span in spans if span.channel != self._channel])
        owned = (own <= MARGIN) | ((own <= REACH) & (own < others))
        if self._channel is None:
            owned |= others > REACH
        else:
            levels, new = levels_of(frames), within(frames, self._taken, until)
            self._own_levels = _latest(self._own_levels, levels[new & (own == 0)])
            self._bleed_levels = _latest(self._bleed_levels, levels[new & ~owned & (others == 0)])
            mixed, _ = _nearest(frames, [span for span in spans if span.channel is None])
            owned |= widened(levels > self._bleed_limit, 2 * MARGIN) & (own <= OVERLAP_REACH) & (mixed > 0)
        if not owned.any():
            return NO_FRAMES
        frames["speaker"], frames["in_turn"] = (
            np.where(own <= (OVERLAP_REACH if self._channel else REACH), speakers, ""),
            own == 0,
        )
        frames["samples"][~owned] = 0
        detected = np.zeros(len(frames), bool)
        for start, end in self._detect(levelled(frames)):
            detected |= within(frames, self._start + start, self._start + end)
        frames["voiced"] = detected | ((own <= MARGIN) & widened(detected, TRUST))
        return frames[owned & (frames["voiced"] | (own <= MARGIN))]

    @property
    def _bleed_limit(self) -> float:
        """The level above which a sound is the channel's own; infinite unless the channel is isolated."""
        if not (len(self._own_levels) and len(self._bleed_levels)):
            return np.inf
        level = speech_level(self._own_levels)
        isolated = np.median(self._bleed_levels) <= level / 10 ** (ISOLATED / 20)
        return level / 10 ** (LOUD / 20) if isolated else np.inf


def _latest(levels: np.ndarray, new: np.ndarray) -> np.ndarray:
    return np.concatenate([levels, new])[-count_of(MEMORY) :]


def _framed(samples: np.ndarray, start: float) -> np.ndarray:
    frames = np.zeros(-(-len(samples) // FRAME_SAMPLES), FRAME)
    frames["time"] = start + FRAME_SECONDS * np.arange(len(frames))
    frames["samples"] = np.pad(samples, (0, -len(samples) % FRAME_SAMPLES)).reshape(-1, FRAME_SAMPLES)
    return frames


def _nearest(frames: np.ndarray, spans: Sequence[Span]) -> tuple[np.ndarray, np.ndarray]:
    """For each frame, the seconds to the nearest span, and its speaker. Of two that cover it, the earlier counts."""
    middles = frames["time"] + FRAME_SECONDS / 2
    distances, speakers = np.full(len(frames), np.inf), np.full(len(frames), "", object)
    for span in spans:
        distance = np.maximum(np.maximum(span.start - middles, middles - span.end), 0)
        nearer = distance < distances
        distances[nearer], speakers[nearer] = distance[nearer], span.speaker
    return distances, speakers
