"""One format for a stream whose parts differ, as in a broadcast, joined files or a replaced microphone."""

import numpy as np
import soxr

from online_indexer.audio.source import Block


class Converter:
    """Gives blocks of any rate and number of channels the stream's own. Those that have them pass unchanged."""

    def __init__(self, sample_rate: int, channels: int) -> None:
        self._sample_rate = self._incoming = sample_rate
        self._nothing = np.empty((0, channels), np.float32)
        self._resampler: soxr.ResampleStream | None = None

    def convert(self, block: Block, sample_rate: int) -> Block:
        channels = self._nothing.shape[1]
        if block.shape[1] != channels:
            block = np.repeat(block.mean(axis=1, keepdims=True), channels, axis=1)
        rest = self._nothing
        if sample_rate != self._incoming:
            rest, self._incoming = self.flush(), sample_rate
        if sample_rate != self._sample_rate:
            self._resampler = self._resampler or soxr.ResampleStream(sample_rate, self._sample_rate, channels)
            block = self._resampler.resample_chunk(np.ascontiguousarray(block))
        return np.concatenate([rest, block]) if len(rest) else block

    def flush(self) -> Block:
        """What resampling has held back."""
        resampler, self._resampler = self._resampler, None
        return resampler.resample_chunk(self._nothing, last=True) if resampler else self._nothing
