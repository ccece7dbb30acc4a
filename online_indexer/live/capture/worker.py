"""The process that captures one input. It writes pickled messages to standard output until its input fails.

The first message is the sample rate. Each later one is a `Capture`, which is timed by `perf_counter`. An `IndexerError`
may come at any point, and is the last.

Each input needs a process of its own. PortAudio finds a device that has come back only by closing every stream, and
soundcard connects to the sound server only once. The times of arrival also stay true while the indexer is busy.
"""

import json
import os
import pickle
import sys
import threading
import time
from contextlib import suppress
from typing import Any, BinaryIO

import numpy as np

from online_indexer.audio.devices import captured_channels, open_input
from online_indexer.audio.ring import OVERFLOW, RING_SECONDS, Capture, RingBuffer
from online_indexer.audio.source import BLOCK_SECONDS, Block, check_format
from online_indexer.live.capture.inputs import Input, find_again
from online_indexer.runtime.errors import IndexerError

_PIECE_SECONDS = 0.02  # the shorter a piece, the nearer its arrival is to its true time
_WINDOWS_BUFFER_SECONDS = 0.2
_CHECK_SECONDS = 0.5  # between two looks at whether the input is still the right one


class _Sender:
    """Joins the captured pieces into blocks, and sends them. Capturing never waits for the reader."""

    def __init__(self, pipe: BinaryIO) -> None:
        self._pipe, self._lock = pipe, threading.Lock()

    def begin(self, sample_rate: int, frames: int, channels: int) -> RingBuffer:
        ring = RingBuffer(round(RING_SECONDS / _PIECE_SECONDS), frames, channels)
        threading.Thread(target=self._forward, args=(ring, sample_rate), daemon=True).start()
        return ring

    def send(self, message: object) -> None:
        with self._lock, suppress(OSError):  # the run is over, and this process is about to end
            pickle.dump(message, self._pipe)
            self._pipe.flush()

    def _forward(self, ring: RingBuffer, sample_rate: int) -> None:
        count, told = round(BLOCK_SECONDS / _PIECE_SECONDS), False
        while True:
            while len(ring) < count:
                time.sleep(_PIECE_SECONDS)
            if not told:
                self.send(sample_rate)
                told = True
            self.send(_joined([piece for _ in range(count) if (piece := ring.read())], sample_rate))


def _joined(pieces: list[Capture], sample_rate: int) -> Capture:
    """A piece can only come late, so the most punctual one says when the block ended."""
    seconds = len(pieces[0].samples) / sample_rate
    arrived = min(piece.arrived + seconds * later for later, piece in enumerate(reversed(pieces)))
    fault = next((piece.fault for piece in pieces if piece.fault), None)
    return Capture(np.concatenate([piece.samples for piece in pieces]), arrived, fault)


def _capture_device(wanted: Input, sender: _Sender) -> None:
    device = find_again(wanted)
    channels, frames = captured_channels(device, wanted.channels), round(_PIECE_SECONDS * device.sample_rate)
    check_format(device.name, device.sample_rate, channels)
    ring = sender.begin(device.sample_rate, frames, channels)

    def keep(samples: Block, _frames: int, _times: object, status: Any) -> None:
        ring.write(Capture(samples, time.perf_counter(), OVERFLOW if status.input_overflow else None))

    stream = open_input(device, channels, frames, keep)
    while stream.active:
        time.sleep(BLOCK_SECONDS)


def _capture_computer(wanted: Input, sender: _Sender) -> None:
    """It follows the default output, which changes when headphones are plugged in."""
    frames, channels = round(_PIECE_SECONDS * wanted.sample_rate), 2  # Windows cannot record a single channel
    windows = sys.platform == "win32"
    buffer = round(_WINDOWS_BUFFER_SECONDS * wanted.sample_rate) if windows else frames
    ring = sender.begin(wanted.sample_rate, frames, channels)
    try:
        import soundcard

        while True:
            output = soundcard.default_speaker().id
            loopback = soundcard.get_microphone(output if windows else f"{output}.monitor", include_loopback=True)
            with loopback.recorder(wanted.sample_rate, channels, buffer) as recorder:
                while soundcard.default_speaker().id == output:
                    for _ in range(round(_CHECK_SECONDS / _PIECE_SECONDS)):
                        ring.write(Capture(recorder.record(frames), time.perf_counter()))
    except Exception as error:  # soundcard has no error class, and often fails an assertion
        advice = "check the output device" if windows else "check that PulseAudio or PipeWire runs, and has an output"
        raise IndexerError(f"cannot hear {wanted.name}: {advice}") from error


def _end_with_the_run() -> None:
    """Standard input closes however the run ends, and a microphone must not stay open after it."""
    os.read(0, 1)
    os._exit(0)


def main() -> None:
    wanted, sender = Input(*json.loads(sys.argv[1])), _Sender(sys.stdout.buffer)
    threading.Thread(target=_end_with_the_run, daemon=True).start()
    try:
        (_capture_computer if wanted.driver == "soundcard" else _capture_device)(wanted, sender)
    except IndexerError as error:
        sender.send(error)
    os._exit(0)  # both libraries can hang while they close a device that is gone


if __name__ == "__main__":
    main()
