"""A microphone without hardware: a private PulseAudio server, whose null sink is the room."""

import os
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import soundfile
import soxr
from scipy.signal import correlate

from tests.conftest import require
from tests.support.speech import COMMAND, until


class Room:
    def __enter__(self):
        require(all(map(shutil.which, ("pulseaudio", "pactl", "paplay", "parec"))), "needs PulseAudio")
        self._home = tempfile.TemporaryDirectory(prefix="room")  # a socket's path must be short
        home = self._home.name
        inherited = {key: value for key, value in os.environ.items() if not key.startswith(("PULSE", "XDG", "DBUS"))}
        self.env = inherited | {"HOME": home, "XDG_RUNTIME_DIR": home, "PULSE_SERVER": f"unix:{home}/socket"}
        self._processes = []
        self.plug_in()
        return self

    def __exit__(self, *_):
        for process in reversed(self._processes):
            with process:
                process.kill()
        self._home.cleanup()

    def plug_in(self):
        modules = [
            "module-null-sink sink_name=room rate=48000 norewinds=1",
            f"module-native-protocol-unix socket={self._home.name}/socket auth-anonymous=1",
        ]
        options = ["-n", "--exit-idle-time=-1", "--use-pid-file=no", "--disable-shm", *(f"-L{m}" for m in modules)]
        self.server = self.start("pulseaudio", *options, stderr=subprocess.DEVNULL)
        until(lambda: self.control("set-default-source", "room.monitor"))

    def add_output(self, name, default=True):
        """Another sound card. What is played to it can also be heard from the input device of that name."""
        assert self.control("load-module", "module-null-sink", f"sink_name={name}", "rate=44100", "norewinds=1")
        assert not default or self.control("set-default-sink", name)
        with Path(self._home.name, ".asoundrc").open("a") as devices:
            devices.write(f'pcm.{name} {{ type pulse device "{name}.monitor" }}\n')

    def unplug(self):
        self.server.kill()
        self.server.wait()

    def control(self, *words):
        return subprocess.run(["pactl", *words], env=self.env, capture_output=True).returncode == 0

    def start(self, *words, **options):
        self._processes.append(subprocess.Popen(list(map(str, words)), env=self.env, **options))
        return self._processes[-1]

    def play(self, path, output="room"):
        return self.start("paplay", "--latency-msec=200", "-d", output, path, stderr=subprocess.DEVNULL)

    def listen(self, folder, *options, device=("--device", "pulse")):
        """Start `listen`, and wait until it hears the room. Its events and messages go to files in `folder`."""
        words = [COMMAND, "listen", *device, "--events", folder / "events.jsonl", *options]
        with (folder / "out").open("w") as out, (folder / "err").open("w") as err:
            process = self.start(*words, stdout=out, stderr=err)
        events = folder / "events.jsonl"
        until(lambda: process.poll() is not None or (events.exists() and events.stat().st_size))
        assert process.poll() is None, (folder / "err").read_text()
        return process


def place_of(sound, recording, channel=1):
    """When in a recording a sound begins."""
    part, whole = (
        soxr.resample(samples[:, column], rate, 8000)
        for path, column in ((sound, 0), (recording, channel - 1))
        for samples, rate in [soundfile.read(path, always_2d=True)]
    )
    return (correlate(whole, part).argmax() - len(part) + 1) / 8000


def main_speaker(turns, start, end):
    talk = Counter()
    for turn in turns:
        talk[turn["speaker"]] += max(0, min(end, turn["end"]) - max(start, turn["start"]))
    ((speaker, seconds),) = talk.most_common(1)
    assert seconds > (end - start) / 2
    return speaker
