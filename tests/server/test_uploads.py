import json
import os
import resource
import subprocess
import sys
from contextlib import suppress

import psutil

from online_indexer import diarize
from online_indexer.audio.file import DAMAGED, TRUNCATED
from online_indexer.output import exports
from tests.conftest import require
from tests.server.serving import serving, streamed
from tests.support.speech import COMMAND, discussion, ffmpeg, until


def form(name, content):
    head = f'--cut\r\nContent-Disposition: form-data; name="file"; filename="{name}"\r\n\r\n'
    return head.encode() + content + b"\r\n--cut--\r\n", {"Content-Type": "multipart/form-data; boundary=cut"}


def children(server):
    return [child.pid for child in psutil.Process(server.process.pid).children()]


def test_a_file_gives_what_diarize_gives_while_a_stream_runs(server, shared, tmp_path, audio, expected):
    path = discussion(shared, tmp_path / "talk.wav")
    with server.sent("/v1/diarize", path.read_bytes()) as upload:
        assert streamed(server, audio)[1:] == expected
        answer = json.load(upload.getresponse())
    assert len({segment["speaker"] for segment in answer["segments"]}) > 1
    assert answer == json.loads(exports.whisperx(diarize(path)))

    ffmpeg("-i", path, "-t", 12, packed := tmp_path / "talk.m4a")
    answer = server.request("/v1/diarize?format=rttm&speakers=1", *form("my talk.m4a", packed.read_bytes()))
    assert answer.text == exports.rttm(diarize(packed, speakers=1), "my talk")


def test_a_truncated_upload_is_said_to_be_cut_short(server, shared, tmp_path):
    content = discussion(shared, tmp_path / "talk.wav").read_bytes()[:200_000]
    assert json.loads(server.request("/v1/diarize", content).text)["cut_short"] == TRUNCATED
    with server.sent("/v1/diarize?format=rttm", content) as upload:
        answer = upload.getresponse()
        assert (answer.getheader("Audio-Cut-Short"), answer.read(8)) == (TRUNCATED, b"SPEAKER ")


def test_a_damaged_upload_is_said_to_be(server, shared, tmp_path):
    ffmpeg("-i", discussion(shared, tmp_path / "talk.wav", seconds=6), packed := tmp_path / "talk.m4a")
    content = bytearray(packed.read_bytes())
    content[15_000:15_900] = b"\xff" * 900
    answer = server.request("/v1/diarize", bytes(content))
    assert json.loads(answer.text)["cut_short"] == answer.headers["Audio-Cut-Short"] == DAMAGED


def test_an_upload_that_cannot_be_stored_gets_an_error():
    require(hasattr(resource, "prlimit"), "needs Linux")
    with serving() as server:
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (100_000, 100_000))
        for body in ([bytes(1_100_000)], form("talk.wav", bytes(1_100_000)), form("small.wav", bytes(200_000))):
            answer = server.request("/v1/diarize", *body)
            assert (answer.status, "cannot store the upload" in json.loads(answer.text)["message"]) == (507, True)


def test_a_job_does_not_finish_for_a_server_that_has_gone(shared, tmp_path):
    with subprocess.Popen(["true"]) as gone:
        pass
    job = json.dumps({"name": "talk", "settings": {}, "form": "rttm", "library": None, "words": None})
    command = [sys.executable, "-m", "online_indexer.server.jobs", "diarize", job, str(gone.pid), tmp_path / "scratch"]
    with discussion(shared, tmp_path / "talk.wav").open("rb") as upload:
        done = subprocess.run(command, stdin=upload, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (1, b"", b"")


def test_the_workers_of_diarize_end_with_it(shared, tmp_path):
    for name in "ab":
        discussion(shared, tmp_path / f"{name}.wav")
    command = [COMMAND, "diarize", tmp_path, "--out", tmp_path / "out", "--jobs", "2"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        family = psutil.Process(process.pid)
        until(lambda: sum("popen_loky" in " ".join(child.cmdline()) for child in family.children()) == 2)
        kill_and_expect_no_orphans(process)


def kill_and_expect_no_orphans(process):
    def running(child):
        with suppress(psutil.NoSuchProcess):
            return child.status() != psutil.STATUS_ZOMBIE

    family = psutil.Process(process.pid).children()
    process.kill()
    try:
        until(lambda: not any(map(running, family)), 30)
    finally:
        for child in filter(running, family):
            child.kill()


def test_bad_uploads_are_told_why(server):
    for path, body, status, cause in (
        ("/v1/diarize", [b"no sound at all"], 422, "the file is not audio"),
        ("/v1/diarize", [b""], 422, "the file is empty"),
        ("/v1/diarize?format=xml", [b"a"], 400, "json or rttm"),
        ("/v1/diarize?speakers=0", [b"a"], 400, "speakers must be"),
        ("/v1/diarize", [b"a", form("", b"")[1]], 400, "one file"),
        ("/v1/diarize", [b"", {"Content-Length": str(10**12)}], 413, "at most 500 MB"),
        ("/v1/report", [b"{}\n"], 422, "the file, line 1"),
    ):
        answer = server.request(path, *body)
        assert (answer.status, cause in json.loads(answer.text)["message"]) == (status, True), answer


def test_an_upload_gets_the_lowest_priority_while_streams_fill_the_worker(shared, tmp_path):
    content = discussion(shared, tmp_path / "talk.flac").read_bytes()
    with serving("--max-load", 1e-6) as server, server.socket() as stream:
        assert json.loads(stream.recv())["type"] == "start"
        with server.sent("/v1/diarize", content):
            (job,) = until(lambda: children(server))
            until(lambda: os.getpriority(os.PRIO_PROCESS, job) == 19)


def test_an_upload_has_limits_runs_behind_the_streams_and_leaves_nothing(shared, tmp_path):
    content = discussion(shared, tmp_path / "talk.flac").read_bytes()
    (scratch := tmp_path / "scratch").mkdir()
    with serving("--max-upload", 1, "--idle", 1, TMPDIR=str(scratch)) as server:
        assert server.request("/v1/diarize", iter([bytes(1_000_001)])).status == 413  # with no stated length
        assert server.request("/v1/diarize", b"RIFF", {"Content-Length": "100"}).status == 408
        with server.sent("/v1/diarize", content):
            (job,) = until(lambda: children(server))
            until(lambda: os.getpriority(os.PRIO_PROCESS, job) == min(19, os.nice(0) + 10))
            assert not list(scratch.iterdir()) or sys.platform != "linux"  # elsewhere the job makes a copy
        until(lambda: not children(server))
        until(lambda: not list(scratch.iterdir()))
        assert server.metric("uploads_total") == 0
