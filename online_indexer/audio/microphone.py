"""An input device as a source that survives stalls, overflows and being unplugged."""

import time
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from typing import Any

from online_indexer.audio.converter import Converter
from online_indexer.audio.devices import Device, captured_channels, find_input, open_input, portaudio, rescan
from online_indexer.audio.gap_detector import GapDetector
from online_indexer.audio.quiet import muted_stderr
from online_indexer.audio.ring import OVERFLOW, RING_SECONDS, Capture, RingBuffer
from online_indexer.audio.source import BLOCK_SECONDS, DEVICE_LOST, Block, Kind, Loss, check_format, chosen_channels
from online_indexer.runtime.errors import IndexerError

_POLL_SECONDS = 0.05
_DEAD_SECONDS = 2.0  # an unplugged device may give no sign but that its callbacks stop
_WAKING_SECONDS = 5.0
_REOPEN_SECONDS = 0.5


class Microphone:
    """Making one only finds the device. It is open while `stream` runs, and retried for `retry` seconds if lost.

    `channels` are captured, and a `channel` of them, counted from 1, is read alone. The format is the first device's,
    unless a `sample_rate` is given. Each device is opened in its own, as many refuse any other, and converted.
    """

    def __init__(
        self,
        device: str | None = None,
        channels: int | None = None,
        retry: float = 0.0,
        channel: int | None = None,
        sample_rate: int | None = None,
    ) -> None:
        self._device = found = find_input(device)
        self._wanted = None if device is None else found.name if device.isdecimal() else device  # numbers shift
        self._retry, self._asked_channels, self._channel = retry, channels, channel
        self.name = found.name
        self.kind: Kind = "device"
        self.parts = ()
        captured_channels(found, channels, strict=True)
        self.sample_rate = sample_rate or found.sample_rate
        self._gap_detector = GapDetector(self.sample_rate)
        self._adopt(found)
        self.channels = self._captured if channel is None else 1
        self.duration: float | None = None
        self.paused = self.stopped = False
        self.trouble: str | None = None
        self._stream: Any = None
        self._last_heard: float | None = None

    @property
    def backlog(self) -> float:
        return len(self._ring) * BLOCK_SECONDS

    def stream(self) -> Generator[Block | Loss | None]:
        converter = Converter(self.sample_rate, self.channels)
        with closing(self._device_stream()) as stream:
            for audio in stream:
                rate = self._gap_detector.sample_rate
                if audio is None:
                    yield None
                elif len(
                    block := converter.flush()
                    if isinstance(audio, Loss)
                    else converter.convert(audio[:, self._chosen], rate)
                ):
                    yield block
                if isinstance(audio, Loss):
                    yield Loss(round(audio.frames * self.sample_rate / rate), audio.reason)
        if len(block := converter.flush()):
            yield block

    def _adopt(self, device: Device) -> None:
        """Get ready for blocks in this device's format."""
        self._captured = captured_channels(device, self._asked_channels, self._channel)
        check_format(device.name, device.sample_rate, self._captured)
        self._chosen = chosen_channels(device.name, self._captured, self._channel)
        self._frames = round(BLOCK_SECONDS * device.sample_rate)
        self._ring = RingBuffer(round(RING_SECONDS / BLOCK_SECONDS), self._frames, self._captured)
        self._gap_detector.sample_rate = device.sample_rate

    def _device_stream(self) -> Generator[Block | Loss | None]:
        try:
            self._open(self._device)
            while True:
                yield from self._listen()
                self._close()
                yield from self._drain()
                yield from self._gap_detector.flush()
                if self.stopped:
                    return
                if self._last_heard is None:
                    raise IndexerError(f"{self.name} opened but sends no audio: choose another with --device")
                yield from self._reconnect(self._last_heard)
        finally:
            self._close()

    def _listen(self) -> Iterator[Block | Loss | None]:
        """Until the reader stops or the device dies. Polls are counted, not time, as we may be the one who stalls."""
        patience = _WAKING_SECONDS
        while not self.stopped and patience > 0 and self._stream.active:
            if capture := self._ring.read():
                patience, self.trouble, self._last_heard = _DEAD_SECONDS, None, capture.arrived
                yield from self._gap_detector.add(capture)
            else:
                patience -= _POLL_SECONDS
                time.sleep(_POLL_SECONDS)
                yield None

    def _drain(self) -> Iterator[Block | Loss]:
        while capture := self._ring.read():
            yield from self._gap_detector.add(capture)

    def _reconnect(self, last_heard: float) -> Iterator[Loss | None]:
        self.trouble = f"Lost the device {self.name}; trying to reopen it"
        next_try = 0.0
        while self._stream is None and not self.stopped:
            yield None
            yield from self._gap_detector.lose_until(time.time(), DEVICE_LOST)
            if time.time() - last_heard >= self._retry:
                self.trouble = None
                raise IndexerError(f"{self.name} was lost and not back within {self._retry:g} s: check its connection")
            if time.time() < next_try:
                time.sleep(BLOCK_SECONDS)
                continue
            with suppress(IndexerError, portaudio().PortAudioError):
                rescan()
                self._adopt(found := find_input(self._wanted))
                self._open(found)
            next_try = time.time() + _REOPEN_SECONDS

    def _open(self, device: Device) -> None:
        self._stream = open_input(device, self._captured, self._frames, self._capture)

    def _close(self) -> None:
        if self._stream is not None:
            with muted_stderr():
                self._stream.close()
            self._stream = None

    def _capture(self, samples: Block, _frames: int, _times: object, status: Any) -> None:
        """PortAudio's callback, which may not block."""
        self._ring.write(Capture(samples, time.time(), OVERFLOW if status.input_overflow else None, self.paused))
