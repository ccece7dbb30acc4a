"""What `--call` and a repeated `--device` listen to on each system."""

import sys
from collections.abc import Sequence
from typing import Literal, NamedTuple

from online_indexer.audio.devices import Device, captured_channels, find_input, input_devices
from online_indexer.runtime.errors import IndexerError

MAX_INPUTS = 8
LOOPBACK_RATE = 48_000  # the sound system converts to any rate, and most play at this one
COMPUTER = "the computer's sound"

_MACOS_LOOPBACKS = ("blackhole", "loopback", "soundflower", "vb-cable")  # parts of their devices' names


class Input(NamedTuple):
    """One channel of a run, described so that another process can find it. Devices' numbers shift, so it has none."""

    name: str  # for messages
    label: str  # for the dashboard
    sample_rate: int
    driver: Literal["portaudio", "soundcard"] = "portaudio"
    device: str | None = None  # its exact name; None follows the system's default
    place: int = 0  # among the devices of that name, as two microphones of one make may have
    namesakes: int = 1
    channels: int | None = None  # the user's --channels
    is_microphone: bool = True


def chosen_inputs(devices: Sequence[str], call: bool, channels: int | None = None) -> list[Input]:
    """The microphones in the order given, and then the computer's sound if this is a call."""
    found = [find_input(wanted) for wanted in devices] or [find_input(None)]
    if len(found) + call > MAX_INPUTS:
        raise IndexerError(f"at most {MAX_INPUTS} sources can be heard together: give fewer with --device")
    for device in found:
        captured_channels(device, channels, strict=True)
        if found.count(device) > 1:
            raise IndexerError(f"{device.name} is given twice: give each --device once")
    inputs = [_device_input(device)._replace(channels=channels) for device in found]
    if call and len(inputs) == 1:
        inputs = [inputs[0]._replace(name="the microphone", label="microphone")]
    if not devices:
        inputs = [inputs[0]._replace(device=None)]
    return [*inputs, _computer(found)] if call else inputs


def find_again(wanted: Input) -> Device:
    """If one of two namesakes is gone, the other must not be taken for it."""
    if wanted.device is None:
        return find_input(None)
    namesakes = [device for device in input_devices() if device.name == wanted.device]
    if len(namesakes) != wanted.namesakes:
        raise IndexerError(f"{wanted.device} is missing or busy: check its connection, and close what uses it")
    return namesakes[wanted.place]


def _device_input(device: Device) -> Input:
    namesakes = [other for other in input_devices() if other.name == device.name]
    place = namesakes.index(device)
    name = f"{device.name} ({place + 1})" if len(namesakes) > 1 else device.name
    return Input(name, name, device.sample_rate, device=device.name, place=place, namesakes=len(namesakes))


def _computer(microphones: Sequence[Device]) -> Input:
    if sys.platform != "darwin":
        return Input(COMPUTER, "computer", LOOPBACK_RATE, "soundcard", is_microphone=False)
    loopbacks = [each for each in input_devices() if any(part in each.name.casefold() for part in _MACOS_LOOPBACKS)]
    if not loopbacks:
        raise IndexerError(
            "macOS needs a loopback device to hear a call: run brew install blackhole-2ch, and play the call through "
            "a Multi-Output Device of BlackHole and your speakers, which you make in Audio MIDI Setup"
        )
    if not (free := [device for device in loopbacks if device not in microphones]):
        raise IndexerError(f"{loopbacks[0].name} carries {COMPUTER}: choose your microphone with --device")
    return _device_input(free[0])._replace(name=COMPUTER, label="computer", is_microphone=False)
