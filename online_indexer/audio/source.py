"""What every source of audio has in common."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.settings import MAX_CHANNELS, MAX_SAMPLE_RATE, MIN_SAMPLE_RATE

Block = NDArray[np.float32]  # (frames, channels)
Kind = Literal["device", "file", "pipe"]

BLOCK_SECONDS = 0.1
PAUSED = "paused"
DEVICE_LOST = "the device was lost"
QUIET_DB = -90.0  # below full scale; no room is this quiet


@dataclass(frozen=True, slots=True)
class Loss:
    """Time that passed without audio. Losses in a row with one reason are one gap."""

    frames: int
    reason: str


@dataclass(frozen=True, slots=True)
class Dropout:
    """In the last `frames` that were given, silence stood in for one channel, which is counted from 1."""

    channel: int
    frames: int
    reason: str


class Part(NamedTuple):
    """One channel of a source that is made of several devices."""

    name: str  # for messages
    label: str  # for the dashboard
    is_microphone: bool  # if not, it may rightly be silent


class Source(Protocol):
    """Audio as it happens."""

    name: str
    kind: Kind
    sample_rate: int
    channels: int
    duration: float | None
    paused: bool  # set by the reader
    stopped: bool  # set by the reader; the stream hands over what it has captured, and ends
    trouble: str | None  # what the user should know, for as long as it is true

    @property
    def parts(self) -> Sequence[Part]:
        """Empty unless each channel comes from a device of its own."""

    @property
    def backlog(self) -> float:
        """Seconds of audio that are due and not yet read."""

    def stream(self) -> Generator[Block | Loss | Dropout | None]:
        """Yield audio and losses in order, and None while waiting, so that the reader stays responsive."""


def check_format(name: object, sample_rate: int, channels: int) -> None:
    """Refuse audio outside the stated limits, before any of it is read."""
    if not MIN_SAMPLE_RATE <= sample_rate <= MAX_SAMPLE_RATE:
        raise IndexerError(
            f"{name} has a sample rate of {sample_rate} Hz: use audio from {MIN_SAMPLE_RATE} to {MAX_SAMPLE_RATE} Hz"
        )
    if not 1 <= channels <= MAX_CHANNELS:
        raise IndexerError(f"{name} has {channels} channels: use audio with 1 to {MAX_CHANNELS}")


def chosen_channels(name: object, channels: int, channel: int | None) -> slice:
    """The columns of a block that hold `channel`, counted from 1; all of them if that is None."""
    if channel is None:
        return slice(None)
    if not 1 <= channel <= channels:
        raise IndexerError(f"{name} has no channel {channel}: it has {channels}, counted from 1")
    return slice(channel - 1, channel)
