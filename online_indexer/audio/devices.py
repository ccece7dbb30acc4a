"""PortAudio and its devices. Nothing else needs it, so it is loaded on demand."""

import sys
from types import ModuleType
from typing import NamedTuple

from online_indexer.audio.quiet import muted_stderr
from online_indexer.runtime.errors import IndexerError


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
