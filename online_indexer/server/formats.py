"""The format of a stream's audio, and its limits."""

from dataclasses import dataclass

from online_indexer.audio.pcm import ENCODINGS
from online_indexer.audio.source import check_format
from online_indexer.frontend.separation import MAX_SEPARATE
from online_indexer.runtime.errors import IndexerError

MAX_SAMPLES_PER_SECOND = 64 * 48_000  # of all channels. A hop cannot be divided, and a larger one delays other streams


@dataclass(frozen=True)
class AudioFormat:
    rate: int
    channels: int = 1
    encoding: str = "s16le"

    def __post_init__(self) -> None:
        check_format("the stream", self.rate, self.channels)
        if self.encoding not in ENCODINGS:
            raise IndexerError(f"encoding must be one of {', '.join(ENCODINGS)}, not {self.encoding!r:.40}")
        if self.samples_per_second > MAX_SAMPLES_PER_SECOND:
            raise IndexerError(
                f"rate times channels must be at most {MAX_SAMPLES_PER_SECOND}, not {self.samples_per_second}: "
                "send the audio at 16000 Hz, which is all that the indexer uses"
            )

    @property
    def samples_per_second(self) -> int:
        return self.rate * self.channels

    def check_mode(self, channel_mode: str) -> None:
        if channel_mode == "separate" and self.channels > MAX_SEPARATE:
            raise IndexerError(f"a stream may have at most {MAX_SEPARATE} separate channels, not {self.channels}")

    def signals(self, channel_mode: str) -> int:
        """How many signals the indexer may come to analyse."""
        return 1 if channel_mode == "mix" else min(self.channels, MAX_SEPARATE)
