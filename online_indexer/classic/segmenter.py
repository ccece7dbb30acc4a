"""Speaker change detection (section 2.1 of the paper): speech is cut where d(X, Y) has a peak above θ_GLR."""

from dataclasses import dataclass

import numpy as np

from online_indexer.classic.model import ClassicModel
from online_indexer.embedding.gmm import Ubm
from online_indexer.frontend.features import CEPSTRA, COLUMNS, VOICE
from online_indexer.runtime.clock import to_frames
from online_indexer.runtime.state import StateDict, StateReader, require
from online_indexer.segmentation.glr import ChangeDetector

# In frames of speech:
WINDOW, SHIFT = 200, 20  # X and Y last 2 s each, and move by 0.2 s
PEAK_REACH = 100  # to each side of a peak, within which no score is higher
SHORTEST = 50  # of a segment that a change ends
MOST_FRAMES = 12_000  # of a segment or a cluster in a saved state

PAUSE = 100  # frames without speech that end a segment

MFCCS = 12  # the features that the GLR compares
EM_ITERATIONS = 3  # that fit λz

COMPARED = slice(CEPSTRA.start, CEPSTRA.start + MFCCS)


@dataclass(frozen=True, eq=False)
class Speech:
    """A segment, or a cluster of segments. Its length is its number of frames."""

    times: np.ndarray  # (frames,): the place of each in the stream
    mfccs: np.ndarray  # (frames, MFCCS)
    statistics: np.ndarray  # Σ γ_m(t) and Σ γ_m(t) o_t, as `Ubm.statistics` gives them

    def __len__(self) -> int:
        return len(self.times)

    def __add__(self, other: "Speech") -> "Speech":
        times, mfccs = np.concatenate([self.times, other.times]), np.concatenate([self.mfccs, other.mfccs])
        return Speech(times, mfccs, self.statistics + other.statistics)

    @classmethod
    def of(cls, times: np.ndarray, features: np.ndarray, ubm: Ubm) -> "Speech":
        return cls(times, features[:, COMPARED], ubm.statistics(features))

    @classmethod
    def from_state(cls, state: StateReader, components: int) -> "Speech":
        times = state.array("times", np.int64, range(1, MOST_FRAMES))
        statistics = state.array("statistics", np.float32, components, 1 + VOICE.stop - VOICE.start)
        return cls(times, state.array("mfccs", np.float32, len(times), MFCCS), statistics)


class GlrSegmenter:
    """It takes only frames of speech, so the windows reach across pauses."""

    def __init__(self, model: ClassicModel) -> None:
        self.detector = ChangeDetector(MFCCS, SHIFT, WINDOW // SHIFT, PEAK_REACH // SHIFT, EM_ITERATIONS)
        self.times, self.features = np.empty(0, np.int64), np.empty((0, COLUMNS), np.float32)  # of the open segment
        self._start = 0  # how many frames came before the open segment
        self._ubm, self._thresholds = model.ubm, model.thresholds

    def push(self, times: np.ndarray, features: np.ndarray) -> list[Speech]:
        """Take the next frames of speech, and return the segments that are now known to have ended."""
        previous = self.times[-1:] if len(self.times) else times[:1]
        pauses = np.flatnonzero(np.diff(times, prepend=previous) > PAUSE)
        segments = []
        for number, rows in enumerate(np.split(np.arange(len(times)), pauses)):
            if number:
                segments += self.close()
            segments += self._detect(times[rows], features[rows])
        return segments

    def close(self) -> list[Speech]:
        """End the open segment, because the speech has stopped."""
        end = self._start + len(self.times)
        return [*self._cut_long(end), self._cut(end)] if len(self.times) else []

    def state_dict(self) -> StateDict:
        detector = self.detector.state_dict()
        return {"detector": detector, "times": self.times, "features": self.features, "start": self._start}

    def load_state_dict(self, state: StateReader) -> None:
        self.detector.load_state_dict(state.part("detector"))
        self.times, self._start = state.rows("times", self.times, MOST_FRAMES), state.integer("start")
        self.features = state.array("features", np.float32, len(self.times), COLUMNS)
        require(self._start + len(self.times) == self.detector.taken)

    def _detect(self, times: np.ndarray, features: np.ndarray) -> list[Speech]:
        self.times, self.features = np.concatenate([self.times, times]), np.concatenate([self.features, features])
        segments = []
        for peak in self.detector.push(features[:, COMPARED]):
            if peak.score > self._thresholds.change:  # d(X, Y) > θ_GLR
                change = self._at_pause(peak.position)
                segments += self._cut_long(change)
                if change - self._start >= SHORTEST:
                    segments.append(self._cut(change))
        return segments + self._cut_long(self.detector.decided - SHIFT)

    def _at_pause(self, position: int) -> int:
        """The longest pause within one shift of a change is its likeliest place. Without one, the change stays."""
        first = max(position - SHIFT, self._start + 1)
        steps = np.diff(self.times[first - 1 - self._start : max(position + SHIFT - self._start, 0)])
        return first + int(steps.argmax()) if (steps > 1).any() else position

    def _cut_long(self, end: int) -> list[Speech]:
        """Segments of the greatest length, until the speech before `end` fits in one more, or nearly."""
        longest = to_frames(self._thresholds.longest_seconds)
        return [self._cut(cut) for cut in range(self._start + longest, end - SHORTEST, longest)]

    def _cut(self, position: int) -> Speech:
        length, self._start = position - self._start, position
        times, self.times = np.split(self.times, [length])
        features, self.features = np.split(self.features, [length])
        return Speech.of(times, features, self._ubm)
