"""The commands on Windows. `.ci/wine` runs these tests under Wine."""

import ctypes
import json
import subprocess
import sys
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import numpy as np
import psutil
import pytest
import soundfile

from online_indexer import diarize
from online_indexer.output import exports
from online_indexer.output.locks import run_lock
from online_indexer.output.log import editing, read_log
from tests.server.serving import Server, encoded, indexed, streamed
from tests.support.console import CTRL_BREAK, CTRL_C, at_a_console
from tests.support.engines import demo_samples
from tests.support.speech import COMMAND, command, refusal, until

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")

FOLDER, LOG = Path("Réunions 会议"), Path("Zoë.jsonl")
TALK = FOLDER / "Zoë 张.wav"


@pytest.fixture(autouse=True)
def in_a_folder_with_a_recording(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FOLDER.mkdir()
    TALK.write_bytes(wav(demo_samples(26)))


def wav(samples):
    soundfile.write(file := BytesIO(), samples, 16_000, format="WAV")
    return file.getvalue()


def output_of(*words, **options):
    done = command(*words, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def python_of(process):
    """A command is a launcher, which starts Python. In a virtual environment, another launcher stands between them."""
    (child,) = psutil.Process(process.pid).children()
    return child if sys.prefix == sys.base_prefix else child.children()[0]


@contextmanager
def started(*words, **options):
    with subprocess.Popen([COMMAND, *map(str, words)], **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def server(monkeypatch):
    (scratch := Path("scratch").absolute()).mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    with Path("output").open("w") as output, started("serve", "--port", 0, stderr=output) as process:
        yield Server(process, Path("output"))
    assert "Traceback" not in Path("output").read_text()


def test_one_worker_serves_streams_uploads_reports_and_the_page(server):
    audio = encoded(demo_samples(6))
    messages = streamed(server, audio, "/v1/listen?rate=16000&flush_after=inf")
    assert messages[1:] == indexed(audio, 16_000)
    assert server.request("/v1/diarize", TALK.read_bytes()).text == exports.whisperx(diarize(TALK))
    naming = {"type": "edit", "action": "name", "speaker": "S1", "name": "Zoë"}
    log = "".join(f"{json.dumps(event, ensure_ascii=False)}\r\n" for event in [*messages, naming])
    report = server.request("/v1/report", log.encode()).text
    assert json.dumps("Zoë") in report and '<script type="text/plain" id="log">' in report
    assert not list(Path("scratch").iterdir())
    for script in ("/page/main.js", "/page/web/clock.js", "/page/web/rules.js", "/swagger/swagger-ui-bundle.js"):
        assert server.request(script).headers.get_content_type() == "text/javascript"
    assert server.request("/page/style.css").headers.get_content_type() == "text/css"


def test_several_workers_are_refused():
    assert "--workers does not work" in refusal("serve", "--port", 0, "--workers", 2)


def test_a_killed_server_leaves_no_job_and_no_sound(server):
    content = wav(np.tile(demo_samples(), 20))
    with server.sent("/v1/diarize", content):
        (copy,) = until(lambda: [path for path in Path("scratch").glob("*/*") if path.stat().st_size == len(content)])
        until(lambda: is_open(copy))
        jobs = python_of(server.process).children(recursive=True)
        python_of(server.process).kill()
        assert jobs and not psutil.wait_procs(jobs, 30)[1]
    assert not copy.exists() or not copy.stat().st_size


def is_open(path):
    try:
        path.rename(path)
    except PermissionError:
        return True


def test_diarize_works_through_a_folder_on_two_cores():
    (FOLDER / "b.wav").write_bytes(wav(demo_samples(8)))
    output_of("diarize", FOLDER, "--out", "out", "--jobs", 2)
    assert read_log(Path("out", f"{TALK.stem}.jsonl")).turns == diarize(TALK).turns
    assert "2 done before" in output_of("diarize", FOLDER, "--out", "out", "--jobs", 2)


def test_the_workers_of_diarize_end_with_it():
    for name in "abcdef":
        (FOLDER / f"{name}.wav").write_bytes(wav(demo_samples()))
    with started("diarize", FOLDER, "--out", "out", "--jobs", 2) as process:
        until(lambda: list(Path("out").glob("*.jsonl")))
        workers = python_of(process).children(recursive=True)
        python_of(process).kill()
        assert len(workers) >= 2 and not psutil.wait_procs(workers, 30)[1]


def test_a_log_is_edited_cut_into_tracks_indexed_and_searched():
    Path("words.srt").write_text("1\n00:00:01,000 --> 00:00:05,000\nLe café est prêt\n", encoding="utf-8")
    output_of("diarize", TALK, "--log", LOG)
    output_of("transcribe", LOG, "--words", "words.srt")
    output_of("edit", LOG, "name", "S1", "Zoë")
    output_of("tracks", LOG, TALK, "pistes é")
    with Path("pistes é", "S1-Zoë.flac").open("rb") as track:
        assert soundfile.read(track)[0].any()
    output_of("index", FOLDER, LOG)
    (hit,) = output_of("search", "café").splitlines()
    assert TALK.name in hit and hit.endswith("Zoë: Le café est prêt")


def test_a_log_is_locked():
    output_of("replay", "-", "--speed", "max", "--log", LOG, input=TALK.read_bytes())
    with run_lock(LOG):
        assert "another run is still writing" in refusal("listen", "--resume", LOG)
    with editing(LOG):
        waiting = subprocess.Popen([COMMAND, "edit", LOG, "name", "S1", "Ada"])
        with pytest.raises(subprocess.TimeoutExpired):
            waiting.wait(10)
    assert waiting.wait(60) == 0
    assert read_log(LOG).name_of("S1") == "Ada"
    assert not list(Path().glob("*-lock"))


def test_the_dashboards_keys_name_a_speaker_and_quit():
    at_a_console(["demo", "--log", LOG], LOG, '"turn"', "nZoë à 李x\b\rq")
    timeline = read_log(LOG)
    assert "Zoë à 李" in map(timeline.name_of, timeline.totals)
    assert timeline.end.duration < 60


@pytest.mark.parametrize("key", [CTRL_C, CTRL_BREAK], ids=["Ctrl-C", "Ctrl-Break"])
def test_a_run_and_a_server_stop_cleanly(key):
    if key == CTRL_BREAK and hasattr(ctypes.WinDLL("ntdll"), "wine_get_version"):
        pytest.skip("Wine cannot send Ctrl-Break")
    at_a_console(["demo", "--log", LOG], LOG, '"turn"', key)
    assert read_log(LOG).end.duration < 60
    at_a_console(["serve", "--port", 0], "errors", "serving at", key)
    assert "Traceback" not in Path("errors").read_text()
