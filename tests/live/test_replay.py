"""replay and demo, run as a user runs them, off a terminal."""

import json
import os
import resource
import signal
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
import soundfile

from online_indexer.cli import main
from online_indexer.evaluation.rttm import read_rttm
from online_indexer.output.log import read_log
from online_indexer.runtime.bundled import bundled
from tests.conftest import require
from tests.support.speech import COMMAND, command, discussion, events_in, excerpt, ffmpeg, final_turns, refusal, until

DEMO = bundled("demos/discussion.opus")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def talk():
    return excerpt(Path("talk.wav"), DEMO, seconds=12)


def assert_complete(log="log", rttm="rttm"):
    """The log has its end, and its last turns are the RTTM."""
    assert events_in(Path(log))[-1]["type"] == "end"
    turns, spans = final_turns(Path(log)), read_rttm(Path(rttm))
    assert turns
    assert [span.speaker for span in spans] == [turn["speaker"] for turn in turns]
    np.testing.assert_allclose([span[:2] for span in spans], [(t["start"], t["end"]) for t in turns], atol=0.001)


def test_a_real_discussion_gives_outputs_that_agree(shared):
    audio = discussion(shared, Path("Réunion 1.WAV"))
    done = command("replay", audio.absolute(), "--speed", "max", "--log", "log", "--events", "events", "--rttm", "rttm")
    assert (done.returncode, done.stderr) == (0, "")
    assert_complete()
    log, events = events_in(Path("log")), events_in(Path("events"))
    assert log == [event for event in events if event["type"] != "label"] != events
    assert (log[0]["type"], log[0]["source"], log[0]["settings"]["latency"]) == ("start", "Réunion 1.WAV", 1.0)
    assert datetime.fromisoformat(log[0]["started_at"]).tzinfo
    assert "cut_short" not in log[-1]
    assert log[-1]["duration"] == pytest.approx(30, abs=0.02)
    assert Path("rttm").read_text(encoding="utf-8").startswith("SPEAKER Réunion_1 1 ")
    said = [line for line in done.stdout.partition("\n\n")[0].splitlines() if line[0] == " " and "was" not in line]
    assert len(said) == len(final_turns(Path("log")))
    assert f"{log[-1]['speakers']} speakers and" in done.stdout
    assert "\x1b" not in done.stdout


def test_the_demo_needs_no_portaudio_and_listen_says_that_it_does(tmp_path):
    Path("sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    without = {"env": os.environ | {"PYTHONPATH": str(tmp_path)}}
    done = command("demo", "--speed", "max", "--events", "-", **without)
    kinds = [json.loads(line)["type"] for line in done.stdout.splitlines()]
    assert (done.returncode, kinds[0], kinds[-1]) == (0, "start", "end")
    assert {"label", "turn", "speaker"} <= set(kinds)
    assert "speakers and" in done.stderr
    assert "libportaudio2" in refusal("listen", **without)


def test_piped_audio_gives_the_turns_of_the_file(talk):
    rate = soundfile.info(talk).samplerate
    command("replay", talk, "--speed", "max", "--log", "file")
    command("replay", "-", "--log", "wav", input=ffmpeg("-i", talk, "-f", "wav", "-"))
    command("replay", "-", "--rate", rate, "--log", "raw", input=ffmpeg("-i", talk, "-f", "s16le", "-"))
    assert final_turns(Path("wav")) == final_turns(Path("raw")) == final_turns(Path("file")) != []


@pytest.mark.parametrize("frames", [0, 10, 80000])
def test_silence_and_very_short_audio_give_no_turns(frames):
    soundfile.write("a.wav", np.zeros(frames), 16000)
    done = command("replay", "a.wav", "--speed", "max", "--log", "log")
    assert (done.returncode, done.stderr) == (0, "")
    assert [event["type"] for event in events_in(Path("log"))] == ["start", "end"]


def test_a_truncated_file_is_indexed_and_reported(talk):
    talk.write_bytes(talk.read_bytes()[: talk.stat().st_size // 2])
    done = command("replay", talk, "--speed", "max", "--log", "log", "--rttm", "rttm")
    assert done.returncode == 0
    assert done.stderr == "online-indexer: talk.wav is truncated or damaged: read the first 6.0 s\n"
    assert events_in(Path("log"))[-1]["cut_short"] == "the audio stops before the end that its file states"
    assert_complete()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_closes_the_last_turn_and_completes_every_output(number):
    words = [COMMAND, "demo", "--speed", "6", "--log", "log", "--rttm", "rttm", "--events", "events"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        label = until(lambda: [label for label in events_in(Path("events"), "label") if label["end"] > 4])[-1]
        process.send_signal(number)
        output = process.communicate()[0]
    assert process.returncode == 0
    assert "Saved log, rttm, events" in output
    assert_complete()
    assert label["end"] - 0.5 <= final_turns(Path("log"))[-1]["end"] < 60
    assert "stopped before the end" in read_log("log").end.cut_short


def test_after_kill_9_the_log_holds_nearly_all_of_a_running_turn(talk):
    samples, rate = soundfile.read(talk, dtype="int16")
    words = [COMMAND, "replay", "-", "--rate", str(rate), "--log", "log", "--events", "events"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        process.stdin.write(samples.tobytes())
        process.stdin.flush()
        until(lambda: any(label["end"] > 10.5 for label in events_in(Path("events"), "label")))
        process.kill()
    timeline = read_log("log")
    assert timeline.end is None
    assert timeline.turns[-1].end >= events_in(Path("events"), "label")[-1]["end"] - 5
    with Path("log").open("a") as log:
        log.write('{"type": "turn", "id": 9, "sta')
    assert command("export", "log", "a.rttm").returncode == 0
    assert len(read_rttm(Path("a.rttm"))) == len(timeline.turns)


def test_a_reader_that_goes_away_stops_it_cleanly():
    words = [COMMAND, "demo", "--speed", "6", "--events", "-", "--log", "log", "--rttm", "rttm"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stdout if '"turn"' in line)
        process.stdout.close()
        errors = process.stderr.read()
    assert process.returncode == 1
    assert "the reader of standard output went away" in errors.splitlines()[-1]
    assert "Error" not in errors
    assert_complete()


def test_a_full_disk_stops_it_with_the_cause():
    require(Path("/dev/full").exists(), "needs /dev/full")
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([COMMAND, "demo", "--events", "-", "--log", "log"], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1
    assert b"No space left on device" in done.stderr.splitlines()[-1]
    assert events_in(Path("log"))[-1]["duration"] < 1


def test_a_file_that_cannot_grow_leaves_the_others_complete():
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000))

    done = command("demo", "--speed", "max", "--events", "events", "--log", "log", "--rttm", "rttm", preexec_fn=limit)
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert "cannot write events (File too large)" in line
    assert "Saved log, rttm\n" in done.stdout
    assert_complete()
    assert read_log("events").turns
    assert read_log("log").end.cut_short == "an output could not be written"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("replay nothing.wav --log log", "nothing.wav (No such file"),
        ("replay kept --log log", "kept is not audio"),
        ("replay kept --rate 8000", "raw PCM"),
        ("demo --log log --rttm kept", "kept already exists"),
        ("demo --log log --events no/where", "cannot write no/where"),
        ("demo --log log --rttm ./log", "the same file"),
        ("demo --log -", "only --events"),
        ("demo --speed max --log log --model nothing.npz", "nothing.npz"),
        ("demo --speed fast", "--speed must be"),
        ("demo --speed 2 --play", "real time only"),
        ("demo --latency 0.1", "latency must be"),
        ("demo --speakers many", "Invalid value for '--speakers'"),
        ("demo --sped 2", "--speed"),
        ("replay", "Missing argument"),
        ("lisen", "No such command"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(words, cause, tmp_path, monkeypatch, capfd):
    Path("kept").write_text("last week's notes")
    monkeypatch.setattr(sys, "argv", ["online-indexer", *words.split()])
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # or `main` would set it for the tests that follow
    with pytest.raises(SystemExit) as stop:
        main()
    out, err = capfd.readouterr()
    assert stop.value.code > 0
    assert (out, err.count("\n")) == ("", 1)
    assert cause in err
    assert [path.name for path in tmp_path.iterdir()] == ["kept"]
    assert Path("kept").read_text() == "last week's notes"


def test_the_version_is_printed():
    assert command("--version").stdout.startswith("online-indexer 0.")


def test_the_entry_point_runs_before_numpy_starts_its_threads():
    check = "import sys, online_indexer.cli; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_raw_mu_law_on_one_channel_gives_the_turns_of_the_file(talk):
    ffmpeg("-i", talk, "-ar", 8000, "-af", "pan=stereo|c1=c0", "-c:a", "pcm_mulaw", "call.wav")
    raw = ffmpeg("-i", "call.wav", "-c:a", "copy", "-f", "mulaw", "-")
    for channel in (1, 2):
        command("replay", "call.wav", "--speed", "max", "--channel", channel, "--log", f"file{channel}")
    command(
        "replay", "-", "--rate", 8000, "--channels", 2, "--encoding", "mulaw", "--channel", 2, "--log", "raw", input=raw
    )
    assert final_turns(Path("raw")) == final_turns(Path("file2")) != final_turns(Path("file1")) == []


def in_shell(line, *words):
    return subprocess.run(["sh", "-c", f'"$0" {line}', COMMAND, *words], capture_output=True, text=True)


@pytest.mark.parametrize("closed", [">&-", "2>&-", "<&- >&- 2>&-"])
def test_closed_streams_cost_no_output_and_every_output_is_private(closed, talk):
    done = in_shell(f"replay talk.wav --speed max --log log --rttm rttm --events events {closed}")
    assert (done.returncode, done.stderr) == (0, "")
    assert_complete()
    assert {Path(name).stat().st_mode & 0o777 for name in ("log", "rttm", "events")} == {0o600}


@pytest.mark.parametrize("words", ["--version", "replay --help"])
def test_any_command_names_a_full_standard_output(words):
    require(Path("/dev/full").exists(), "needs /dev/full")
    done = in_shell(f"{words} >/dev/full")
    assert done.returncode == 1
    assert done.stderr == "online-indexer: cannot write the output (No space left on device): send it elsewhere\n"


def test_redirected_text_is_utf_8_whatever_the_code_page(talk):
    done = command("replay", talk, "--speed", "max", "--log", "会议", env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "Saved 会议" in done.stdout


def test_an_embedder_in_the_environment_is_not_given_to_gmm(talk, monkeypatch):
    monkeypatch.setenv("ONLINE_INDEXER_EMBEDDER", "absent.onnx")
    assert command("replay", talk, "--speed", "max", "--log", "log").returncode == 0
    assert events_in(Path("log"))[0]["settings"].get("embedder") is None
