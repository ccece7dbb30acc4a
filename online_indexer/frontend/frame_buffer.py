"""The last seconds of audio, of its features and of what the networks make of them, addressed by frame."""

from typing import Literal

import numpy as np

from online_indexer.frontend.features import COLUMNS, FeatureStream
from online_indexer.frontend.networks import Networks
from online_indexer.frontend.tdnn import EARLY, LATE, SPEAKER_CONTEXT, SPEAKER_INPUTS, STEP, network_inputs
from online_indexer.runtime.clock import FRAME, to_frames
from online_indexer.runtime.state import StateDict, StateReader, require

LENGTH = to_frames(16)
RUN_OUT = np.zeros((LATE + 3) * STEP * FRAME, np.float32)  # silence that carries the last sound through every stage
DOUBTFUL = -2.0  # log-odds of speech, below which a step needs no embedding

_NEARBY = np.ones(2 * SPEAKER_CONTEXT + 1, bool)


class FrameBuffer:
    """What segmenters and voice models read. It is a ring: old frames are overwritten.

    The networks give a row for each step of STEP frames. A step's speech activity is estimated twice: at once, and
    for good LATE steps afterwards. The speaker network is the dearest stage, so `embeds` says what it must hear.
    """

    def __init__(
        self,
        networks: Networks,
        keep_samples: bool = True,
        embeds: Literal["everything", "speech", "nothing"] = "everything",
    ) -> None:
        self.heard = 0  # samples
        self.analysed = 0  # frames that have features
        self.embedded = 0  # the step after the last one that has an embedding
        self._steps = 0  # that the activity network has seen
        self._unheard = np.empty((0, SPEAKER_INPUTS), np.float32)  # the newest frames, kept from the speaker network
        self._underway = np.empty(0, np.int64)  # steps that it has heard, and whose embeddings are still to come
        self._networks, self._embeds = networks, embeds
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
        return float(self._powers.sum()) / max(int(np.count_nonzero(self._powers)), 1)

    def record(self, samples: np.ndarray) -> None:
        """Take at most ten seconds."""
        if len(self._samples):
            _write(self._samples, self.heard, samples)
        self.heard += len(samples)
        features, log_mel = self._stream.push(samples)
        self.analysed = _write(self._features, self.analysed, features)
        if len(log_mel):
            rows, self._level, self._peak = network_inputs(log_mel, self._level, self._peak)
            known = self._steps
            self._steps = _write(self._activity, self._steps, self._networks.activity.push(rows, self._waiting[1]))
            _write(self._powers, known, np.zeros(self._steps - known, np.float32))
            if self._embeds != "nothing":
                self._unheard = np.concatenate([self._unheard, rows[:, :SPEAKER_INPUTS]])
                self._embed()

    def _embed(self) -> None:
        """Give the speaker network the steps near speech, end to end. Only the steps at a seam get wrong embeddings."""
        first = self._steps - len(self._unheard) // STEP
        steps = np.arange(first, self._steps)
        if self._embeds == "speech":
            speech = self.speech(first - SPEAKER_CONTEXT, self._steps - EARLY) > DOUBTFUL
            nearby = np.convolve(speech, _NEARBY)[2 * SPEAKER_CONTEXT :]
            steps = steps[nearby[: len(steps)]]
        if len(steps):
            rows = self._unheard[: (self._steps - first) * STEP].reshape(-1, STEP, SPEAKER_INPUTS)[steps - first]
            embeddings = self._networks.speaker.push(rows.reshape(-1, SPEAKER_INPUTS), self._waiting[0])
            underway = np.concatenate([self._underway, steps])
            done, self._underway = underway[: len(embeddings)], underway[len(embeddings) :]
            recent = done > self._steps - len(self._powers)  # a step may have been underway through a long silence
            places, embeddings = done[recent] % len(self._powers), embeddings[recent]
            self._embeddings[places], self._powers[places] = embeddings, np.vecdot(embeddings, embeddings)
            self.embedded = int(done.max(initial=self.embedded - 1)) + 1
        decided = max(first, self.settled - SPEAKER_CONTEXT, int(steps.max(initial=-1)) + 1)
        self._unheard = self._unheard[(decided - first) * STEP :]

    def samples(self, frames: np.ndarray) -> np.ndarray:
        """The audio of the numbered frames, end to end."""
        return self._samples.reshape(LENGTH, FRAME)[frames % LENGTH].ravel()

    def features(self, frames: np.ndarray) -> np.ndarray:
        """(frames, COLUMNS). The last few frames heard have none yet, and borrow the newest."""
        return self._features.take(np.minimum(frames, self.analysed - 1) % LENGTH, axis=0)

    def embeddings(self, steps: np.ndarray) -> np.ndarray:
        """(steps, dimensions). The last few steps borrow likewise."""
        return self._embeddings.take(np.minimum(steps, self.embedded - 1) % len(self._embeddings), axis=0)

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
            "unheard": self._unheard,
            "underway": self._underway,
            "feature_stream": self._stream.state_dict(),
            "network_inputs": [{str(depth): held for depth, held in enumerate(own)} for own in self._waiting],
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
        self._unheard = state.rows("unheard", self._unheard, LENGTH // 2)
        self._underway = state.rows("underway", self._underway, SPEAKER_CONTEXT + 1)
        self._stream.load_state_dict(state.part("feature_stream"))
        require(len(inputs := state.parts("network_inputs", len(self._waiting))) == len(self._waiting))
        for waiting, saved in zip(self._waiting, inputs, strict=True):
            waiting[:] = [saved.rows(str(depth), held, LENGTH) for depth, held in enumerate(waiting)]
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
