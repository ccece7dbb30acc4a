"""PortAudio and its devices. Nothing else needs it, so it is loaded on demand."""

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

from online_indexer.audio.quiet import muted_stderr
from online_indexer.audio.source import BLOCK_SECONDS
from online_indexer.runtime.errors import IndexerError

_MAX_REAL_CHANNELS = 16  # a sound server's virtual device claims 32 or more, and only repeats the first two


class Device(NamedTuple):
    number: int
    name: str
    host: str
    channels: int
    sample_rate: int
    default: bool


def portaudio() -> ModuleType:
    try:
        with muted_stderr():
            import sounddevice
    except OSError as error:
        raise IndexerError("PortAudio is not installed: on Debian or Ubuntu, run apt install libportaudio2") from error
    except Exception as error:  # its own error class cannot be named when the import fails
        raise IndexerError(f"PortAudio cannot start ({error}): check that the sound system is running") from error
    return sounddevice


def rescan() -> None:
    """PortAudio lists the devices once, as it starts, and sounddevice has no public way to restart it."""
    sounddevice = portaudio()
    with muted_stderr():
        if sounddevice._initialized:
            sounddevice._terminate()
        sounddevice._initialize()


def input_devices() -> list[Device]:
    """Windows offers each device through several host APIs, so only the default one's are listed there."""
    sounddevice = portaudio()
    every_host = sys.platform != "win32"
    devices = [
        Device(
            number=found["index"],
            name=found["name"],
            host=sounddevice.query_hostapis(found["hostapi"])["name"],
            channels=found["max_input_channels"],
            sample_rate=round(found["default_samplerate"]),
            default=found["index"] == sounddevice.default.device[0],
        )
        for found in sounddevice.query_devices()
        if found["max_input_channels"] and (every_host or found["hostapi"] == sounddevice.default.hostapi)
    ]
    if not devices:
        raise IndexerError("there is no input device: connect a microphone, or replay a recording")
    return devices


def find_input(wanted: str | None) -> Device:
    """The device with this number, name or part of a name; or the default one."""
    devices = input_devices()
    if wanted is None:
        matches = [device for device in devices if device.default]
    elif wanted.isdecimal():
        matches = [device for device in devices if device.number == int(wanted)]
    else:
        exact = [device for device in devices if device.name == wanted]
        matches = exact[:1] or [device for device in devices if wanted.casefold() in device.name.casefold()]
    if len(matches) == 1:
        return matches[0]
    if wanted is None:
        cause = "no input device is the default"
    else:
        cause = f"{'several input devices match' if matches else 'no input device matches'} {wanted!r}"
    raise IndexerError(f"{cause}: give --device a number from online-indexer devices")


def captured_channels(device: Device, asked: int | None, channel: int | None = None, strict: bool = False) -> int:
    """How many channels to open: those `asked` for, or else the real ones, up to any chosen `channel`."""
    if strict and asked and asked > device.channels:
        raise IndexerError(f"{device.name} has {device.channels} channels: give --channels at most that")
    usual = device.channels if device.channels <= _MAX_REAL_CHANNELS else max(2, channel or 0)
    return min(asked or usual, device.channels)


def open_input(device: Device, channels: int, frames: int, callback: Callable[..., None]) -> Any:
    """A running stream at the device's own rate, which calls back with blocks of so many frames."""
    sounddevice, stream = portaudio(), None
    with muted_stderr():
        try:
            stream = sounddevice.InputStream(
                device=device.number,
                samplerate=device.sample_rate,
                channels=channels,
                blocksize=frames,
                dtype="float32",
                latency=2 * BLOCK_SECONDS,
                callback=callback,
            )
            stream.start()
        except sounddevice.PortAudioError as error:
            if stream is not None:
                stream.close()
            raise IndexerError(
                f"cannot open {device.name} ({error.args[0]}): close what uses it, or choose another with --device"
            ) from error
    return stream
