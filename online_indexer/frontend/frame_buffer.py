"""The last seconds of audio, of its features and of what the networks make of them, addressed by frame."""

import numpy as np

from online_indexer.frontend.features import COLUMNS, FeatureStream
from online_indexer.frontend.networks import Networks
from online_indexer.frontend.tdnn import EARLY, LATE, SPEAKER_INPUTS, STEP, network_inputs
from online_indexer.runtime.clock import FRAME, to_frames
from online_indexer.runtime.state import StateDict, StateReader, require

LENGTH = to_frames(16)
RUN_OUT = np.zeros((LATE + 3) * STEP * FRAME, np.float32)  # silence that carries the last sound through every stage


class FrameBuffer:
    """What segmenters and voice models read. It is a ring: old frames are overwritten.

    The networks give a row for each step of STEP frames. A step's speech activity is estimated twice: at once, and
    for good LATE steps afterwards.
    """

    def __init__(self, networks: Networks, keep_samples: bool = True, embeds: bool = True) -> None:
        self._embeds = embeds  # whether the speaker network runs at all
        self.heard = 0  # samples
        self.analysed = 0  # frames that have features
        self.embedded = 0  # steps that have an embedding
        self._steps = 0  # that the activity network has seen
        self._networks = networks
        self._waiting = [networks.speaker.start(), networks.activity.start()]
        self._stream = FeatureStream()
        self._level = self._peak = -100.0
        self._samples = np.zeros(LENGTH * FRAME * keep_samples, np.float32)
        self._features = np.zeros((LENGTH, COLUMNS), np.float32)
        self._embeddings = np.zeros((LENGTH // STEP, networks.speaker.layers[-1].width), np.float32)
        self._powers = np.zeros(LENGTH // STEP, np.float32)
        self._activity = np.zeros((LENGTH // STEP, 3), np.float32)

    @property
    def estimated(self) -> int:
        """How many steps have an estimate of speech activity."""
        return max(self._steps - EARLY, 0)

    @property
    def settled(self) -> int:
        """How many of those estimates are final."""
        return max(self._steps - LATE, 0)

    @property
    def embedding_power(self) -> float:
        """The mean squared length of the embeddings that it holds."""
        return float(self._powers.sum()) / max(min(self.embedded, len(self._powers)), 1)

    def record(self, samples: np.ndarray) -> None:
        """Take at most a few seconds."""
        if len(self._samples):
            _write(self._samples, self.heard, samples)
        self.heard += len(samples)
        features, log_mel = self._stream.push(samples)
        self.analysed = _write(self._features, self.analysed, features)
        if len(log_mel):
            rows, self._level, self._peak = network_inputs(log_mel, self._level, self._peak)
            self._steps = _write(self._activity, self._steps, self._networks.activity.push(rows, self._waiting[1]))
            if not self._embeds:
                return
            embeddings = self._networks.speaker.push(rows[:, :SPEAKER_INPUTS], self._waiting[0])
            _write(self._powers, self.embedded, np.vecdot(embeddings, embeddings))
            self.embedded = _write(self._embeddings, self.embedded, embeddings)

    def samples(self, frames: np.ndarray) -> np.ndarray:
        """The audio of the numbered frames, end to end."""
        return self._samples.reshape(LENGTH, FRAME)[frames % LENGTH].ravel()

    def features(self, frames: np.ndarray) -> np.ndarray:
        """(frames, COLUMNS). The last few frames heard have none yet, and borrow the newest."""
        return self._features[np.minimum(frames, self.analysed - 1) % LENGTH]

    def embeddings(self, steps: np.ndarray) -> np.ndarray:
        """(steps, dimensions). The last few steps borrow likewise."""
        return self._embeddings[np.minimum(steps, self.embedded - 1) % len(self._embeddings)]

    def speech(self, start: int, end: int) -> np.ndarray:
        """The log-odds of speech in a range of the estimated steps."""
        steps = np.arange(start, end)
        late = steps < self.settled
        return self._activity[(steps + np.where(late, LATE, EARLY)) % len(self._activity), late.astype(int)]

    def overlap(self, start: int, end: int) -> np.ndarray:
        """The log-odds that two people speak, in a range of the settled steps."""
        return self._activity[np.arange(start + LATE, end + LATE) % len(self._activity), 2]

    def state_dict(self) -> StateDict:
        return {
            "samples_heard": self.heard,
            "frames_analysed": self.analysed,
            "steps_embedded": self.embedded,
            "activity_steps": self._steps,
            "feature_stream": self._stream.state_dict(),
            "network_inputs": [{str(depth): rows for depth, rows in enumerate(own)} for own in self._waiting],
            "level": self._level,
            "peak": self._peak,
            "samples": self._samples,
            "features": self._features,
            "embeddings": self._embeddings,
            "embedding_powers": self._powers,
            "activity": self._activity,
        }

    def load_state_dict(self, state: StateReader) -> None:
        self.heard = state.integer("samples_heard")
        self.analysed = self.recent_frame(state, "frames_analysed")
        self.embedded = state.integer("steps_embedded")
        self._steps = self.recent_frame(state, "activity_steps", STEP)
        self._stream.load_state_dict(state.part("feature_stream"))
        require(len(inputs := state.parts("network_inputs", len(self._waiting))) == len(self._waiting))
        for waiting, saved in zip(self._waiting, inputs, strict=True):
            waiting[:] = [saved.rows(str(depth), rows, LENGTH) for depth, rows in enumerate(waiting)]
        self._level, self._peak = state.number("level"), state.number("peak")
        self._samples = state.like("samples", self._samples)
        self._features = state.like("features", self._features)
        self._embeddings = state.like("embeddings", self._embeddings)
        self._powers = state.like("embedding_powers", self._powers)
        self._activity = state.like("activity", self._activity)

    def recent_frame(self, state: StateReader, key: str, unit: int = 1) -> int:
        """A saved position, in `unit` frames. It must lie near the buffer's, or a push could take any memory."""
        now = self.heard // FRAME
        return state.integer(key, (now - LENGTH) // unit, (now + LENGTH) // unit)


def _write(ring: np.ndarray, position: int, rows: np.ndarray) -> int:
    start = position % len(ring)
    fitting = min(len(rows), len(ring) - start)
    ring[start : start + fitting], ring[: len(rows) - fitting] = rows[:fitting], rows[fitting:]
    return position + len(rows)
