"""The audio that the recogniser hears: the mix and, once a channel has a speaker of its own, that channel as it is.

The indexer gates each channel against the others. That suits voices, but it cuts into words when two people overlap.
"""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from online_indexer.frontend.conditioning import Conditioner, Samples
from online_indexer.frontend.resampling import Resampler
from online_indexer.runtime.clock import RATE
from online_indexer.runtime.settings import MAX_CHANNELS
from online_indexer.runtime.state import StateDict, StateReader, require

HOP_SECONDS = 0.25
SAVED_BYTES = 4 << 20  # of recent audio in a snapshot, for a channel that gets its first speaker just after it


class Chunk(NamedTuple):
    """The next samples of one signal."""

    channel: int | None  # counted from 1; None for the mix
    start: float  # the stream time of the hop that they were made of
    samples: np.ndarray  # 16 kHz mono

    @property
    def end(self) -> float:
        return self.start + len(self.samples) / RATE


class ChannelSignals:
    """Turns blocks, as `Indexer.push` takes them, into chunks."""

    def __init__(self, sample_rate: int, history: float) -> None:
        """A channel that is followed from some moment on is given from `history` seconds before it."""
        self._rate, self._conditioner = sample_rate, Conditioner(sample_rate, HOP_SECONDS)
        self._resamplers: dict[int | None, Resampler] = {None: Resampler(sample_rate)}
        self._recent: deque[tuple[float, np.ndarray]] = deque(maxlen=round(history / HOP_SECONDS))
        self._skipped = 0.0

    @property
    def received(self) -> float:
        """The stream time at which the next block begins."""
        return self._skipped + self._conditioner.seconds + self._conditioner.waiting

    def follow(self, channels: Iterable[int | None]) -> list[Chunk]:
        """Give these channels too from now on. Returns the recent audio of those that are new."""
        new = [channel for channel in dict.fromkeys(channels) if channel and channel not in self._resamplers]
        self._resamplers |= {channel: Resampler(self._rate) for channel in new}
        return [self._chunk(channel, start, hop) for channel in new for start, hop in self._recent]

    def push(self, block: Samples) -> list[Chunk]:
        return [chunk for hop in self._conditioner.cut(block) for chunk in self._chunks(hop)]

    def flush(self, resume_at: float) -> list[Chunk]:
        """The samples that are still held. The next block begins at `resume_at`."""
        end, rest = self.received, self._conditioner.rest()
        chunks = self._chunks(rest) if len(rest) else []
        chunks += [Chunk(channel, end, resampler.flush()) for channel, resampler in self._resamplers.items()]
        self._recent.clear()
        self._skipped += resume_at - end
        return chunks

    def state_dict(self) -> StateDict:
        recent = [
            {"start": start, "samples": hop}
            for age, (start, hop) in enumerate(reversed(self._recent), start=1)
            if 1 < hop.shape[1] >= len(self._resamplers) and age * hop.nbytes <= SAVED_BYTES
        ]
        return {
            "conditioner": self._conditioner.state_dict(),
            "signals": [
                {"channel": channel or 0, "resampler": resampler.state_dict()}
                for channel, resampler in self._resamplers.items()
            ],
            "recent": recent[::-1],
            "skipped": self._skipped,
        }

    def load_state_dict(self, state: StateReader) -> None:
        self._conditioner.load_state_dict(state.part("conditioner"))
        for saved in state.parts("signals", MAX_CHANNELS + 1):
            resampler = self._resamplers[saved.integer("channel", high=MAX_CHANNELS) or None] = Resampler(self._rate)
            resampler.load_state_dict(saved.part("resampler"))
        for saved in state.parts("recent", self._recent.maxlen or 0):
            hop = saved.array("samples", np.float32, range(1, self._rate), range(1, MAX_CHANNELS + 1))
            require(np.isfinite(hop).all())
            self._recent.append((saved.number("start"), hop))
        self._skipped = state.number("skipped")

    def _chunks(self, hop: np.ndarray) -> list[Chunk]:
        start = self._skipped + self._conditioner.seconds - len(hop) / self._rate
        self._recent.append((start, hop))
        return [self._chunk(channel, start, hop) for channel in self._resamplers]

    def _chunk(self, channel: int | None, start: float, hop: np.ndarray) -> Chunk:
        if channel is None:
            samples = self._conditioner.mono(hop)
        else:
            samples = hop[:, min(channel, hop.shape[1]) - 1]  # a device with fewer channels may have taken over
            samples = samples - samples.mean()
        return Chunk(channel, start, self._resamplers[channel].push(samples))
