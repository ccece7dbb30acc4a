"""Real speech for the tests of the live commands, and the command itself."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import soundfile

from tests.conftest import require

COMMAND = str(Path(sys.executable).with_name("online-indexer"))


def discussion(shared, path, seconds=30):
    """A real discussion: one person speaks until 10 s, a second from 11 to 23 s, and then the first again."""
    return excerpt(path, shared / "audio" / "discussions" / "voxconverse_nctdh.flac", start=6.4, seconds=seconds)


def excerpt(path, source, start=0, seconds=10):
    rate = soundfile.info(source).samplerate
    samples, _ = soundfile.read(source, start=round(start * rate), frames=round(seconds * rate))
    soundfile.write(path, samples, rate, "PCM_16")
    return path


def ffmpeg(*words):
    require(shutil.which("ffmpeg"), "needs ffmpeg")
    return subprocess.run(
        ["ffmpeg", "-nostdin", "-v", "error", *map(str, words)], check=True, capture_output=True
    ).stdout


def command(*words, **options):
    """Run the command to its end."""
    done = subprocess.run([COMMAND, *map(str, words)], capture_output=True, timeout=300, **options)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    return done


def refusal(*words, **options):
    """The one line with which the command refuses."""
    done = command(*words, **options)
    assert done.returncode > 0
    assert done.stdout == ""
    (line,) = done.stderr.splitlines()
    return line


def events_in(path, kind=None):
    """The whole lines of a log that may still be growing."""
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [event for event in map(json.loads, lines) if kind in (None, event["type"])]


def final_turns(path):
    return sorted({turn["id"]: turn for turn in events_in(path, "turn")}.values(), key=lambda turn: turn["start"])


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result
