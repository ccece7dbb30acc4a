"""Sound for a replay."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import numpy as np
import soxr

from online_indexer.audio.devices import portaudio
from online_indexer.audio.quiet import muted_stderr
from online_indexer.audio.source import BLOCK_SECONDS, Block
from online_indexer.runtime.errors import IndexerError

_BUFFER_SECONDS = 0.3  # enough to play on through a slow push


class Player:
    """Plays blocks `delay` seconds after they are given, when their labels are known.

    `play` waits for room in the device's buffer, so the sound card's clock paces the replay.
    """

    def __init__(self, sample_rate: int, channels: int, delay: float) -> None:
        self._sounddevice = portaudio()
        with self._failing_clearly():
            device = self._sounddevice.query_devices(kind="output")
            rate = device["default_samplerate"]
            self._channels = channels if channels <= min(2, device["max_output_channels"]) else 1
            self._stream = self._sounddevice.OutputStream(rate, channels=self._channels, latency=_BUFFER_SECONDS)
        self._resampler = soxr.ResampleStream(sample_rate, rate, self._channels)
        silence = np.zeros((round(BLOCK_SECONDS * sample_rate), self._channels), np.float32)
        self._waiting = deque([silence] * max(0, round((delay - self._stream.latency) / BLOCK_SECONDS)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with muted_stderr():
            self._stream.close()

    def play(self, block: Block) -> None:
        self._waiting.append(block if block.shape[1] == self._channels else block.mean(axis=1, keepdims=True))
        self._write(self._waiting.popleft())

    def play_out(self) -> Iterator[None]:
        """Play what the delay has held back, a block a step."""
        while self._waiting:
            self._write(self._waiting.popleft())
            yield None
        self._write(np.zeros((round(_BUFFER_SECONDS * self._stream.samplerate), self._channels), np.float32))
        with self._failing_clearly():
            self._stream.stop()

    def _write(self, block: Block) -> None:
        with self._failing_clearly():
            if self._stream.stopped:
                self._stream.start()
            self._stream.write(self._resampler.resample_chunk(np.nan_to_num(block).clip(-1, 1)))

    @contextmanager
    def _failing_clearly(self) -> Iterator[None]:
        try:
            with muted_stderr():
                yield
        except self._sounddevice.PortAudioError as error:
            raise IndexerError(
                f"cannot play sound ({error.args[0]}): check the output device, or leave out --play"
            ) from error
