"""From a stream's samples to the 16 kHz signals that are analysed: the mix, or one signal for each separate channel.

The indexer and the speech recogniser both take their audio from here, so they hear the same thing.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from online_indexer.frontend.conditioning import Conditioner, Samples
from online_indexer.frontend.resampling import Resampler
from online_indexer.frontend.separation import Separator
from online_indexer.runtime.clock import RATE
from online_indexer.runtime.settings import MAX_CHANNELS
from online_indexer.runtime.state import StateDict, StateReader

_NO_SAMPLES = np.empty(0, np.float32)


class Signal(NamedTuple):
    """The next samples of one signal path."""

    channel: int | None  # counted from 1; None for mono audio and for a mix
    start: float  # the stream time of the first sample, in seconds
    samples: np.ndarray  # 16 kHz mono
    first: bool  # these samples do not continue any earlier ones of the path
    last: bool  # no samples will continue these


class Hop(NamedTuple):
    """What the stream brought in one step.

    Path 0 carries the mix. If the channels prove to be separate, it goes on with the channel that had been the
    loudest, and each other channel gets a path. A new path's first signal may start up to a second before the hop.
    """

    signals: dict[int, Signal]  # by path
    end: float  # the stream time at which the hop ends
    ceded: tuple[tuple[float, float], ...] = ()  # stretches that path 0 carried, and that proved to be another path's

    @property
    def mix(self) -> np.ndarray:
        """The samples of a router that always mixes."""
        return self.signals[0].samples if self.signals else _NO_SAMPLES


class _Path:
    """The resampler and the clock of one signal path, from its first sample to its last."""

    def __init__(self, sample_rate: int, start: float, channel: int | None) -> None:
        self.resampler, self.start, self.channel = Resampler(sample_rate), start, channel
        self.given = 0  # samples at 16 kHz

    def signal(self, samples: np.ndarray, first: bool, last: bool) -> Signal:
        samples = self.resampler.push(samples) if len(samples) else samples
        if last:
            samples = np.concatenate([samples, self.resampler.flush()])
        start, self.given = self.start + self.given / RATE, self.given + len(samples)
        return Signal(self.channel, start, samples, first, last)


class ChannelRouter:
    """Cuts a stream into hops, whose signals do not depend on how the samples were cut into blocks.

    In the `mode` "auto" the channels are mixed until they prove to be separate. In "separate" each channel is a source
    of its own from the start, and in "mix" they are always mixed.
    """

    def __init__(self, sample_rate: int, hop: float, mode: str = "auto") -> None:
        self._conditioner = Conditioner(sample_rate, hop)
        self._rate, self._mode = int(sample_rate), mode
        self._separator: Separator | None = None
        self._paths: dict[int, _Path] = {}  # those that are running
        self._skipped = 0.0  # seconds, in gaps

    @property
    def time(self) -> float:
        """The seconds of stream that the hops so far have used, gaps included."""
        return self._conditioner.seconds + self._skipped

    @property
    def received(self) -> float:
        """The same, with the samples that wait for the next hop."""
        return self.time + self._conditioner.waiting

    def push(self, block: Samples) -> Iterator[Hop]:
        """Each hop that the block completes."""
        for samples in self._conditioner.cut(block):
            yield self._hop(samples, last=False)

    def flush(self, gap: float = 0.0) -> Hop:
        """The samples that are still held, as a hop in which every path ends. What follows is `gap` seconds later."""
        hop = self._hop(self._conditioner.rest(), last=True)
        if self._separator:
            self._separator.interrupt()
        self._skipped += gap
        return hop

    def _hop(self, samples: np.ndarray, last: bool) -> Hop:
        end, signals, ceded = self.time, {}, []
        separated, is_mixed = self._separated(samples) if len(samples) else ({}, True)
        for number in sorted({*separated, *self._paths}):
            own, first = separated.get(number, _NO_SAMPLES), number not in self._paths
            if first:
                self._paths[number] = _Path(self._rate, max(end - len(own) / self._rate, 0.0), None)
                if number and (is_mixed or len(own) > len(samples)):
                    ceded.append((self._paths[number].start, end - (0 if is_mixed else len(samples) / self._rate)))
            if number in separated:
                self._paths[number].channel = self._separator.channel_of(number) if self._separator else None
            signals[number] = self._paths[number].signal(own, first, last or number not in separated)
            if signals[number].last:
                del self._paths[number]
        return Hop(signals, end, tuple(ceded))

    def _separated(self, samples: np.ndarray) -> tuple[dict[int, np.ndarray], bool]:
        """Each path's samples at the source's rate, and whether path 0 carries the mix."""
        channels = 1 if self._mode == "mix" else samples.shape[1]
        if channels != (self._separator.channels if self._separator else 1):
            self._separator = Separator(self._rate, channels, self._mode == "separate") if channels > 1 else None
        if self._separator and self._mode == "separate":
            return self._separator.split(samples, None), False
        mix = self._conditioner.mono(samples)
        separated = self._separator.split(samples, mix) if self._separator else {0: mix}
        return separated, separated[0] is mix

    def state_dict(self) -> StateDict:
        return {
            "conditioner": self._conditioner.state_dict(),
            "separator": self._separator and self._separator.state_dict(),
            "skipped": self._skipped,
            "paths": [
                {
                    "number": number,
                    "start": path.start,
                    "channel": path.channel or 0,
                    "given": path.given,
                    "resampler": path.resampler.state_dict(),
                }
                for number, path in self._paths.items()
            ],
        }

    def load_state_dict(self, state: StateReader) -> None:
        self._conditioner.load_state_dict(state.part("conditioner"))
        self._skipped = state.number("skipped", low=0)
        if state.has("separator"):
            saved = state.part("separator")
            self._separator = Separator(
                self._rate, saved.integer("channels", 2, MAX_CHANNELS), self._mode == "separate"
            )
            self._separator.load_state_dict(saved)
        for saved in state.parts("paths", MAX_CHANNELS):
            channel = saved.integer("channel", high=MAX_CHANNELS) or None
            path = _Path(self._rate, saved.number("start", 0, self.time), channel)
            path.given = saved.integer("given")
            path.resampler.load_state_dict(saved.part("resampler"))
            self._paths[saved.integer("number", high=MAX_CHANNELS)] = path


def mixed(blocks: Iterable[np.ndarray], sample_rate: int) -> Iterator[np.ndarray]:
    """A whole stream of blocks as one 16 kHz mono signal."""
    router = ChannelRouter(sample_rate, hop=0.25, mode="mix")
    for block in blocks:
        for hop in router.push(block):
            yield hop.mix
    yield router.flush().mix
