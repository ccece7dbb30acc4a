"""listen on a real PortAudio stream, and everything that can go wrong with one."""

import resource
import signal
import subprocess
import time
from datetime import datetime

import numpy as np
import pytest
import soundfile

from online_indexer.audio.file import AudioFile
from online_indexer.evaluation.rttm import read_rttm
from online_indexer.runtime.bundled import bundled
from tests.support.pulse import Room, main_speaker, place_of
from tests.support.speech import COMMAND, command, discussion, events_in, excerpt, final_turns, refusal, until

DEMO = bundled("demos/discussion.opus")


@pytest.fixture
def room():
    with Room() as room:
        yield room


@pytest.fixture
def log(tmp_path):
    return tmp_path / "events.jsonl"


def stop(process):
    """Press Ctrl-C, and return the time at which that was."""
    now = time.time()
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 0
    return now


def stream_time(log, wall_time):
    return wall_time - datetime.fromisoformat(events_in(log, "start")[0]["started_at"]).timestamp()


def test_listen_logs_the_speakers_of_a_real_discussion(room, shared, log, tmp_path):
    audio = discussion(shared, tmp_path / "discussion.flac", seconds=24)
    process = room.listen(tmp_path, "--log", tmp_path / "log", "--record", tmp_path / "room.wav")
    room.play(audio).wait()
    stop(process)
    begin, turns = place_of(audio, tmp_path / "room.wav"), final_turns(tmp_path / "log")
    assert main_speaker(turns, begin, begin + 10) != main_speaker(turns, begin + 11, begin + 23)
    assert events_in(log, "end")[0]["duration"] == pytest.approx(
        soundfile.info(tmp_path / "room.wav").duration, abs=0.05
    )
    assert events_in(log, "gap") == []


def test_a_stall_loses_only_what_overflows_and_times_still_match_the_clock(room, log, tmp_path):
    """PulseAudio keeps 4 MB for a stalled reader, which 16 channels fill in 1.5 s."""
    speech = excerpt(tmp_path / "speech.wav", DEMO, start=1, seconds=2)
    process = room.listen(tmp_path, "--channels", "16", "--record", tmp_path / "room.wav")
    process.send_signal(signal.SIGSTOP)
    time.sleep(5)
    process.send_signal(signal.SIGCONT)
    gap, *_ = until(lambda: events_in(log, "gap"))
    player, played = room.play(speech), time.time()
    player.wait()
    stopped = stop(process)
    assert 1 < gap["end"] - gap["start"] < 5
    assert "of audio are missing" in (tmp_path / "err").read_text()
    assert events_in(log, "end")[0]["duration"] == pytest.approx(stream_time(log, stopped), abs=0.6)
    heard = place_of(speech, tmp_path / "room.wav")
    assert heard == pytest.approx(stream_time(log, played), abs=0.7)
    assert heard == pytest.approx(final_turns(log)[0]["start"], abs=0.5)


def test_a_lost_device_is_reported_and_reopened_with_speakers_and_time_intact(room, log, tmp_path):
    process = room.listen(tmp_path)
    room.play(excerpt(tmp_path / "before.wav", DEMO, start=0.7, seconds=5)).wait()
    room.unplug()
    lost = time.time()
    until(lambda: "Lost the device" in (tmp_path / "err").read_text(), seconds=3)
    time.sleep(1)
    room.plug_in()
    (gap,) = until(lambda: events_in(log, "gap"))
    room.play(excerpt(tmp_path / "after.wav", DEMO, start=6, seconds=3)).wait()
    stopped = stop(process)
    assert gap["reason"] == "the device was lost"
    assert gap["start"] == pytest.approx(stream_time(log, lost), abs=0.6)
    assert events_in(log, "end")[0]["duration"] == pytest.approx(stream_time(log, stopped), abs=0.6)
    turns = final_turns(log)
    assert turns[0]["end"] <= gap["start"] < gap["end"] <= turns[-1]["start"]
    assert turns[0]["speaker"] == turns[-1]["speaker"]


def test_a_device_that_only_stops_calling_back_is_noticed_too(room, log, tmp_path):
    process = room.listen(tmp_path)
    room.control("suspend-sink", "room", "1")
    until(lambda: "Lost the device" in (tmp_path / "err").read_text(), seconds=3)
    room.control("suspend-sink", "room", "0")
    (gap,) = until(lambda: events_in(log, "gap"))
    stop(process)
    assert gap["end"] - gap["start"] > 1.4


def test_giving_up_on_a_device_completes_every_output(room, log, tmp_path):
    process = room.listen(tmp_path, "--retry", "1", "--rttm", tmp_path / "rttm", "--record", tmp_path / "room.flac")
    room.play(excerpt(tmp_path / "speech.wav", DEMO, start=0.7, seconds=2.5)).wait()
    room.unplug()
    assert process.wait(30) == 1
    assert "not back within 1 s" in (tmp_path / "err").read_text().splitlines()[-1]
    *_, end = events_in(log)
    assert end["cut_short"].endswith("not back within 1 s")
    assert end["duration"] == pytest.approx(soundfile.info(tmp_path / "room.flac").duration, abs=0.05)
    assert len(read_rttm(tmp_path / "rttm")) == len(final_turns(log)) > 0


def test_a_muted_microphone_is_reported_and_a_recording_survives_kill_9(room, tmp_path):
    room.control("set-source-mute", "room.monitor", "1")
    room.play(excerpt(tmp_path / "speech.wav", DEMO))
    process = room.listen(tmp_path, "--record", tmp_path / "room.wav")
    until(lambda: "is the microphone muted?" in (tmp_path / "err").read_text())
    process.kill()
    process.wait()
    with AudioFile(tmp_path / "room.wav") as audio:
        assert sum(map(len, audio.blocks())) / audio.sample_rate >= audio.duration >= 2.9
        assert not audio.truncated


@pytest.mark.parametrize("name", ["room.wav", "room.flac"])
def test_a_recording_that_cannot_grow_stops_it_with_the_cause(name, room, log, tmp_path):
    room.play(excerpt(tmp_path / "speech.wav", DEMO, start=1))
    process = room.listen(tmp_path, "--record", tmp_path / name)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (20_000, 20_000))
    assert process.wait(30) == 1
    (line,) = (tmp_path / "err").read_text().splitlines()
    assert f"cannot write {tmp_path / name}" in line
    assert events_in(log)[-1]["type"] == "end"


def test_replay_plays_each_moment_as_its_label_comes(room, tmp_path):
    speech = excerpt(tmp_path / "speech.wav", DEMO, start=1, seconds=3)
    with (tmp_path / "room.raw").open("wb") as raw:
        room.start("parec", "-d", "room.monitor", "--latency-msec=20", "--rate=8000", "--channels=1", stdout=raw)
    words = [COMMAND, "replay", speech, "--play", "--latency", "2", "--events", "-"]
    process = room.start(*words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    heard_by_start = next((tmp_path / "room.raw").stat().st_size / 16000 for _ in process.stdout)
    process.communicate()
    assert process.returncode == 0
    soundfile.write(tmp_path / "room.wav", np.fromfile(tmp_path / "room.raw", np.int16), 8000)
    begin = place_of(speech, tmp_path / "room.wav")
    assert begin - heard_by_start == pytest.approx(2, abs=0.6)
    assert soundfile.info(tmp_path / "room.wav").duration > begin + 2.7


def test_devices_are_listed_and_bad_choices_refused_before_listening(room, tmp_path):
    assert "pulse" in command("devices", env=room.env).stdout
    assert "no input device matches 'Yeti'" in refusal("listen", "--device", "Yeti", env=room.env)
    words = ["listen", "--log", tmp_path / "log", "--record", tmp_path / "room.mp3"]
    assert ".wav or .flac" in refusal(*words, env=room.env)
    assert list(tmp_path.iterdir()) == []
    room.unplug()
    assert "no input device" in refusal("listen", "--device", "pulse", env=room.env)
