"""Hardware that a sound server cannot imitate, behind a stand-in for PortAudio."""

import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest

from online_indexer.audio import devices, microphone
from online_indexer.audio.microphone import Microphone
from online_indexer.live.capture import inputs
from online_indexer.runtime.errors import IndexerError


class PortAudio:
    """Each stream gives a second of a 440 Hz tone, louder on later channels, and then its device is unplugged."""

    PortAudioError = ConnectionError
    default = SimpleNamespace(device=(0, 0), hostapi=0)

    def __init__(self, *formats):
        self.formats = list(formats)

    def query_hostapis(self, number):
        return {"name": ["MME", "WASAPI"][number]}

    def query_devices(self):
        rate, channels = self.formats[0]
        facts = {"name": "Headset", "max_input_channels": channels, "default_samplerate": rate}
        return [facts | {"index": host, "hostapi": host} for host in (0, 1)]

    def InputStream(self, samplerate, channels, blocksize, callback, **_):
        if (samplerate, channels) != self.formats[0]:
            raise ConnectionError("Invalid sample rate")
        self.formats.append(self.formats.pop(0))
        tone = np.sin(2 * np.pi * 440 / samplerate * np.arange(samplerate))[:, None] * np.arange(1, channels + 1) / 10
        for block in tone.reshape(-1, blocksize, channels):
            callback(block, blocksize, None, SimpleNamespace(input_overflow=False))
        return SimpleNamespace(active=False, start=time.time, close=time.time)


@pytest.fixture
def plug(monkeypatch):
    def plug(*formats):
        portaudio = PortAudio(*formats)
        for module in (devices, microphone):
            monkeypatch.setattr(module, "portaudio", lambda: portaudio)
        monkeypatch.setattr(microphone, "rescan", lambda: None)

    return plug


@pytest.mark.parametrize(("replacement", "channel", "peak"), [((16000, 1), None, 0.1), ((44100, 4), 2, 0.2)])
def test_a_device_that_takes_over_is_opened_in_its_own_format(plug, replacement, channel, peak):
    plug((48000, 2), replacement)
    source, blocks = Microphone(retry=5, channel=channel), []
    source._last_heard = time.time()  # these streams are over before they are first polled
    for audio in source.stream():
        if isinstance(audio, np.ndarray):
            blocks.append(audio)
        source.stopped = len(blocks) > 10
    samples = np.concatenate(blocks)
    assert samples.shape == (2 * 48000, 1 if channel else 2)
    assert np.abs(np.fft.rfft(samples[48000:, 0])).argmax() == 440
    assert samples[50000:90000].max() == pytest.approx(peak, abs=0.01)


def test_windows_lists_each_device_once(plug, monkeypatch):
    plug((48000, 2))
    assert len(devices.input_devices()) == 2
    monkeypatch.setattr(sys, "platform", "win32")
    assert devices.input_devices() == [devices.find_input("head")]


@pytest.fixture
def macos(monkeypatch):
    def macos(*names):
        found = [devices.Device(number, name, "Core Audio", 2, 48000, not number) for number, name in enumerate(names)]
        for module in (devices, inputs):
            monkeypatch.setattr(module, "input_devices", lambda: found)
        monkeypatch.setattr(sys, "platform", "darwin")

    return macos


def test_a_call_on_macos_takes_a_loopback_device_or_says_which_to_install(macos):
    macos("MacBook Microphone", "ZoomAudioDevice", "BlackHole 2ch")
    assert [inputs.find_again(each).number for each in inputs.chosen_inputs([], call=True)] == [0, 2]
    macos("BlackHole 2ch", "MacBook Microphone")
    with pytest.raises(IndexerError, match="choose your microphone"):
        inputs.chosen_inputs([], call=True)
    macos("MacBook Microphone")
    with pytest.raises(IndexerError, match="brew install blackhole-2ch"):
        inputs.chosen_inputs([], call=True)


def test_a_microphone_is_not_taken_for_its_lost_namesake(macos):
    macos("USB Audio", "USB Audio")
    first, second = inputs.chosen_inputs(["0", "1"], call=False)
    macos("Headset", "USB Audio", "USB Audio")
    assert (inputs.find_again(first).number, inputs.find_again(second).number) == (1, 2)
    macos("USB Audio")
    with pytest.raises(IndexerError, match="missing"):
        inputs.find_again(first)
