"""Decoding with PyAV, which comes with the media extra."""

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from online_indexer.audio.lengths import falls_short
from online_indexer.audio.source import Block
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.extras import import_extra

_OPTIONS = {
    "protocol_whitelist": "none",  # so that a playlist cannot open other files, or the network
    "ignore_length": "1",  # a WAV comes here because its header is wrong
}


class MediaDecoder:
    """M4A, MP4, WebM and whatever else FFmpeg reads, through PyAV."""

    def __init__(self, path: Path, file: BinaryIO, purpose: str) -> None:
        self._av = import_extra("av", "media", purpose)
        file.seek(0)
        try:
            self._container = self._av.open(file, options=dict(_OPTIONS), metadata_errors="replace")
        except (self._av.FFmpegError, OSError) as error:
            raise IndexerError(f"{path} is not audio, or is too damaged to decode: check that it plays") from error
        self._stream = self._container.streams.best("audio")
        if self._stream is None or self._stream.codec_context is None:
            self.close()
            raise IndexerError(f"{path} has no audio track: give a recording with sound")
        self.sample_rate: int = self._stream.rate
        self.channels: int = self._stream.channels
        self.duration: float | None = None
        if self._stream.duration:
            self.duration = float(self._stream.duration * self._stream.time_base)
        elif self._container.duration:
            self.duration = self._container.duration / self._av.time_base
        self.truncated = False

    def chunks(self) -> Iterator[Block]:
        frames = 0
        resampler = self._av.AudioResampler("flt", self._stream.layout, self.sample_rate)
        try:
            for decoded in self._container.decode(self._stream):
                for frame in resampler.resample(decoded):
                    frames += frame.samples
                    yield np.reshape(frame.to_ndarray(), (-1, self.channels))
        except (self._av.FFmpegError, ValueError):
            self.truncated = True
        self.truncated |= falls_short(frames / self.sample_rate, self.duration)

    def close(self) -> None:
        self._container.close()
