"""listen --call and several devices, through a real sound server."""

import signal
from pathlib import Path

import numpy as np
import psutil
import pytest
import soundfile

from online_indexer.output.log import read_log
from online_indexer.runtime.bundled import bundled
from tests.support.pulse import Room, place_of
from tests.support.speech import COMMAND, command, events_in, excerpt, refusal, until
from tests.support.tmux import Terminal
from tests.support.whisper import whisper_folder

DEMO = bundled("demos/discussion.opus")  # one voice until 12 s, and a second until 26 s
LOG = Path("log")


@pytest.fixture
def room(tmp_path, monkeypatch):
    """The microphone hears the output `room`, and the computer plays to `speakers`."""
    monkeypatch.chdir(tmp_path)
    excerpt(Path("near.wav"), DEMO, start=0.7, seconds=4)
    excerpt(Path("far.wav"), DEMO, start=14, seconds=4)
    with Room() as room:
        room.add_output("speakers")
        yield room


def stop(process):
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 0


def speakers_during(start, end):
    """The channel and the name of the turns that are in the middle of a stretch."""
    timeline, middle = read_log(LOG), (start + end) / 2
    return {(turn.channel, timeline.name_of(turn.speaker)) for turn in timeline.between(middle - 0.5, middle + 0.5)}


def test_a_call_is_recorded_transcribed_resumed_and_enrolled_from_two_channels(room, tmp_path):
    for folder in ("first", "second"):
        Path(folder).mkdir()
    options = ["--call", "--me", "Ada", "--log", LOG, "--checkpoint", "--record", "first.flac", "--enroll"]
    words = ["--transcribe", "--asr-model", whisper_folder(), "--language", "en"]
    process = room.listen(tmp_path / "first", *options, *words, device=())
    room.play("far.wav", "speakers").wait()
    room.play(long := excerpt(Path("long.wav"), DEMO, start=0.7, seconds=11)).wait()
    stop(process)
    far, near = place_of("far.wav", "first.flac", 2), place_of(long, "first.flac", 1)
    assert speakers_during(far, far + 4) == {(2, None)}
    assert speakers_during(near, near + 11) == {(1, "Ada")}
    timeline = read_log(LOG)
    assert timeline.gaps == []
    assert timeline.duration == pytest.approx(soundfile.info("first.flac").duration, abs=0.05)
    said = {channel: [word.start for word in timeline.words if word.channel == channel] for channel in (1, 2)}
    assert (min(said[1]), max(said[2])) == pytest.approx((near, far + 3.5), abs=1)
    assert "Ada" in command("voices").stdout

    process = room.listen(tmp_path / "second", "--resume", LOG, "--record", "second.flac", "--anonymous", device=())
    until(lambda: read_log(LOG).gaps)
    for player in [room.play("near.wav"), room.play("far.wav", "speakers")]:
        player.wait()
    stop(process)
    both = place_of("far.wav", "second.flac", 2)
    assert speakers_during(both, both + 4) == {(1, "Ada"), (2, None)}
    assert len(read_log(LOG).totals) == 2
    assert "give --device 1 time" in refusal("listen", "--resume", LOG, "--device", "1", "--device", "2")


def test_the_channels_are_aligned_and_the_computer_is_followed_to_its_headphones(room, tmp_path):
    """When the computer plays into the room, both channels have the same sound at the same moment."""
    process = room.listen(tmp_path, "--call", "--record", "call.wav")
    room.control("set-default-sink", "room")
    room.play(excerpt(Path("before.wav"), DEMO, start=6, seconds=2)).wait()
    process.send_signal(signal.SIGSTOP)  # a run that stalls loses nothing, and stays aligned
    room.play("far.wav").wait()
    process.send_signal(signal.SIGCONT)
    until(lambda: "stalled for" in (tmp_path / "err").read_text())
    until(lambda: soundfile.info("call.wav").duration > place_of("before.wav", "call.wav") + 7)
    workers = psutil.Process(process.pid).children()
    process.kill()
    assert place_of("far.wav", "call.wav", 1) == pytest.approx(place_of("far.wav", "call.wav", 2), abs=0.05)
    assert place_of("far.wav", "call.wav") == pytest.approx(place_of("before.wav", "call.wav") + 2.5, abs=1)
    assert events_in(tmp_path / "events.jsonl", "gap") == []
    assert len(workers) == 2
    until(lambda: all(not each.is_running() or each.status() == psutil.STATUS_ZOMBIE for each in workers), seconds=10)


def test_one_of_two_devices_is_lost_while_the_other_goes_on_and_then_returns(room, tmp_path):
    process = room.listen(tmp_path, "--device", "speakers", "--log", LOG, "--record", "both.wav", "--retry", "0")
    room.control("suspend-sink", "speakers", "1")
    until(lambda: "Lost speakers" in (tmp_path / "err").read_text(), seconds=10)
    room.play("near.wav").wait()
    room.control("suspend-sink", "speakers", "0")
    until(lambda: events_in(LOG, "gap"))
    room.play("far.wav", "speakers").wait()
    stop(process)
    (gap,), near, far = read_log(LOG).gaps, place_of("near.wav", "both.wav", 1), place_of("far.wav", "both.wav", 2)
    assert (gap.channel, gap.reason) == (2, "the device was lost (only speakers)")
    assert gap.start < near < near + 3.5 < gap.end < far + 0.2
    assert (speakers_during(near, near + 4), speakers_during(far, far + 4)) == ({(1, None)}, {(2, None)})


def test_a_call_outlives_its_sound_server_once_and_then_gives_up(room, tmp_path):
    process = room.listen(tmp_path, "--call", "--log", LOG, "--retry", "8", "--record", "call.wav")
    room.unplug()
    until(lambda: "Lost the microphone and the computer's sound" in (tmp_path / "err").read_text(), seconds=10)
    room.plug_in()
    until(lambda: events_in(LOG, "gap"))
    room.play("far.wav").wait()
    room.unplug()
    assert process.wait(60) == 1
    assert "not back within 8 s" in (tmp_path / "err").read_text().splitlines()[-1]
    samples, rate = soundfile.read("call.wav")
    assert (np.abs(samples).max(axis=0) > 0.05).all()
    assert read_log(LOG).end.duration == pytest.approx(len(samples) / rate, abs=0.05)


def test_the_dashboard_has_a_level_for_each_source_and_a_pause_is_a_gap(room, tmp_path):
    def levels(screen):
        return ["dB" in line for line in screen.splitlines()[2:4]]

    with Terminal(tmp_path, env=room.env) as terminal:
        terminal.start(COMMAND, "listen", "--call", "--me", "Ada", "--log", LOG)
        until(lambda: events_in(LOG))
        room.play("far.wav", "speakers")
        screen = terminal.wait_for(lambda screen: levels(screen) == [False, True])
        assert ("│ microphone " in screen.splitlines()[2], "│ computer " in screen.splitlines()[3]) == (True, True)
        room.play("near.wav")
        terminal.wait_for("is Ada")
        terminal.press("p")
        terminal.wait_for(lambda screen: "PAUSED" in screen and levels(screen) == [False, False])
        terminal.press("q")
        terminal.wait_for("exit 0")
    assert [(gap.reason, gap.channel) for gap in read_log(LOG).gaps] == [("paused", None)]


def test_a_call_that_cannot_work_is_refused_in_one_line(room):
    assert "add --call" in refusal("listen", "--me", "Ada")
    assert "leave out --mono" in refusal("listen", "--call", "--mono", "--me", "Ada")
    assert "only the sources to hear" in refusal("listen", "--call", "--channel", 1)
    assert "given twice" in refusal("listen", "--device", "pulse", "--device", "pulse", env=room.env)
    room.unplug()
    Path(room.env["HOME"], ".asoundrc").write_text("pcm.unserved { type null }")
    assert "check that PulseAudio" in refusal("listen", "--call", "--device", "unserved", "--log", LOG, env=room.env)
    assert not LOG.exists()
