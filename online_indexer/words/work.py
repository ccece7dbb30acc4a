"""What a live stream hands to the recogniser's thread. A snapshot holds the part whose words have not been given."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from online_indexer.events import Label
from online_indexer.runtime.clock import RATE
from online_indexer.runtime.settings import MAX_CHANNELS
from online_indexer.runtime.state import StateDict, StateReader, require
from online_indexer.words.signals import Chunk

MOST_PARTS = 10_000  # chunks or labels, in one piece of saved work


class Work(NamedTuple):
    chunks: Sequence[Chunk] = ()
    seconds: float = 0.0  # that the chunks last
    labels: Sequence[Label] = ()
    labelled_until: float = 0.0
    resume_at: float | None = None  # if the audio stops here, the time at which it may go on

    @classmethod
    def of_hop(cls, chunks: list[Chunk]) -> Self:
        """The first chunk is the mix's."""
        small = [chunk._replace(samples=_halved(chunk.samples)) for chunk in chunks]
        return cls(small, seconds=chunks[0].end - chunks[0].start)

    @property
    def end(self) -> float:
        """The last stream time that it is about."""
        ends = [chunk.end for chunk in self.chunks] + [label.end for label in self.labels]
        return max([self.labelled_until, self.resume_at or 0.0, *ends])

    def state_dict(self) -> StateDict:
        return {
            "chunks": [
                {"channel": chunk.channel or 0, "start": chunk.start, "samples": _halved(chunk.samples)}
                for chunk in self.chunks
            ],
            "seconds": self.seconds,
            "labels": [
                {"channel": label.channel or 0, "start": label.start, "end": label.end, "speaker": label.speaker}
                for label in self.labels
            ],
            "labelled_until": self.labelled_until,
            "resume_at": self.resume_at,
        }

    @classmethod
    def from_state(cls, state: StateReader) -> Self:
        return cls(
            [_chunk(saved) for saved in state.parts("chunks", MOST_PARTS)],
            state.number("seconds", 0, 1),
            [_label(saved) for saved in state.parts("labels", MOST_PARTS)],
            state.number("labelled_until"),
            state.number("resume_at", low=0) if state.has("resume_at") else None,
        )


def _halved(samples: np.ndarray) -> np.ndarray:
    """At half their size in memory."""
    return samples if samples.dtype == np.float16 else samples.clip(-8, 8).astype(np.float16)


def _chunk(state: StateReader) -> Chunk:
    require(np.isfinite(samples := state.array("samples", np.float16, range(RATE))).all())
    return Chunk(state.integer("channel", high=MAX_CHANNELS) or None, state.number("start"), samples)


def _label(state: StateReader) -> Label:
    channel = state.integer("channel", high=MAX_CHANNELS) or None
    return Label(state.number("start"), state.number("end"), state.text("speaker"), provisional=False, channel=channel)
