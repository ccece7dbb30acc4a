"""The dashboard and its keys, in a real terminal."""

import re
import shlex
import shutil
import time

import numpy as np
import pytest
import soundfile

from online_indexer.runtime.bundled import bundled
from tests.conftest import require
from tests.support.pulse import Room
from tests.support.speech import COMMAND, events_in, excerpt, final_turns, until
from tests.support.tmux import Terminal

DEMO = bundled("demos/discussion.opus")


@pytest.fixture
def terminal(tmp_path_factory):
    require(shutil.which("tmux"), "needs tmux")
    with Terminal(tmp_path_factory.mktemp("t")) as terminal:  # a socket's path must be short
        yield terminal


def is_whole(width, height):
    def check(screen):
        lines = screen.splitlines()
        return len(lines) == height and lines[-2].endswith("╯") and len(lines[-2]) == width and "quit" in lines[-1]

    return check


def test_naming_resizing_and_quitting(terminal, tmp_path):
    terminal.start(COMMAND, "demo", "--speed", "6", "--log", tmp_path / "log", "--rttm", tmp_path / "rttm")
    terminal.wait_for("is speaking ·")
    terminal.type("np")
    speaker = re.search(r"Name (S\d+): p", terminal.wait_for(": p▏"))[1]
    terminal.press("BSpace", "Left")
    terminal.type("[bold]Zoë 李 q")
    terminal.press("Enter")
    terminal.type("p")
    terminal.wait_for(lambda screen: "PAUSED" in screen and f"{speaker} is [bold]Zoë 李 q" in screen)
    terminal.type("nx")
    terminal.wait_for(": x▏")
    terminal.press("Escape")
    for size in ((120, 40), (70, 16), (80, 24)):
        terminal.resize(*size)
        terminal.wait_for(is_whole(*size))
    terminal.type("q")
    screen = terminal.wait_for("exit 0")
    assert f"{speaker} [bold]Zoë 李 q" in screen
    assert "╭" not in screen
    named = [event for event in events_in(tmp_path / "log", "speaker") if event["state"] == "named"]
    assert [(event["speaker"], event["name"]) for event in named] == [(speaker, "[bold]Zoë 李 q")]
    assert "[bold]Zoë_李_q" in (tmp_path / "rttm").read_text(encoding="utf-8")
    terminal.type("typing shows again")
    terminal.wait_for("typing shows again")


def test_merging_two_speakers(terminal, tmp_path):
    terminal.start(COMMAND, "demo", "--speed", "8", "--log", log := tmp_path / "log")
    until(lambda: len({turn["speaker"] for turn in final_turns(log)}) > 1)
    terminal.type("p")
    terminal.wait_for("PAUSED")
    terminal.type("mnobody\r")
    terminal.wait_for("has no speaker nobody")
    terminal.type("m\ts")
    speaker = re.search(r"Merge (S\d+) into: s▏", terminal.wait_for("into: s▏"))[1]
    into = min({turn["speaker"] for turn in final_turns(log)} - {speaker})
    terminal.type(f"{into[1:]}\rq")
    terminal.wait_for("exit 0")
    assert (speaker, into) in [(event["speaker"], event["into"]) for event in events_in(log, "speaker")]
    assert speaker not in {turn["speaker"] for turn in final_turns(log)}


def test_with_audio_and_events_piped_the_dashboard_and_ctrl_c_still_work(terminal, tmp_path):
    speech, events = excerpt(tmp_path / "speech.wav", DEMO, seconds=60), tmp_path / "events"
    pipes = f"cat {shlex.quote(str(speech))} | > {shlex.quote(str(events))}"
    terminal.start(COMMAND, "replay", "-", "--speed", "4", "--events", "-", before=pipes)
    terminal.wait_for(lambda screen: "standard input" in screen and "▶" in screen)
    terminal.resize(90, 30)
    terminal.wait_for(is_whole(90, 30))
    terminal.press("C-c")
    assert re.search(r"\d speakers? and \d+ turns? in", terminal.wait_for("exit 0"))
    assert events_in(events)[-1]["type"] == "end"


def test_a_pause_is_a_gap_that_is_not_recorded_and_silence_is_shown(terminal, tmp_path):
    log, recording = tmp_path / "log", tmp_path / "room.wav"
    soundfile.write(tmp_path / "noise.wav", np.random.default_rng(0).uniform(-0.1, 0.1, 8000 * 60), 8000)
    with Room() as room:
        noise = room.play(tmp_path / "noise.wav")
        server = [f"{key}={room.env[key]}" for key in ("HOME", "PULSE_SERVER")]
        terminal.start("env", *server, COMMAND, "listen", "--device", "pulse", "--log", log, "--record", recording)
        terminal.wait_for(lambda screen: "● REC" in screen and " dB" in screen)
        terminal.type("p")
        assert "REC" not in terminal.wait_for("PAUSED")
        time.sleep(1)
        terminal.type("p")
        (gap,) = until(lambda: events_in(log, "gap"))
        noise.kill()
        terminal.wait_for("is the microphone muted?")
        terminal.type("q")
        assert "with 1 gap" in terminal.wait_for("exit 0")
    samples, rate = soundfile.read(recording)
    start, end = (round(gap[edge] * rate) for edge in ("start", "end"))
    margin = rate // 50
    assert gap["reason"] == "paused"
    assert end - start > 0.9 * rate
    assert not samples[start + margin : end - margin].any()
    assert samples[start - 2 * margin : start - margin].any()
    assert samples[end + margin : end + 2 * margin].any()
