"""Signals, several workers, and several servers behind the manual's nginx configuration."""

import os
import re
import shutil
import socket as sockets
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import psutil
import soundfile

from tests.conftest import require
from tests.server.serving import (
    BEARER,
    PATIENCE,
    TOKEN,
    Address,
    indexed,
    packets,
    read,
    say,
    send,
    send_media,
    serving,
    speech,
    start_call,
    streamed,
    turns_in,
)
from tests.support.speech import until

ROOT = Path(__file__).parents[2]


@contextmanager
def nginx(folder, *servers):
    program = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    require(program, "needs nginx")
    with sockets.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    site = re.search(r"```nginx\n(.*?)```", (ROOT / "docs" / "server.md").read_text(), re.DOTALL)[1]
    ports = iter(server.port for server in servers)
    site = re.sub(r"10\.0\.0\.\d+:8765", lambda _: f"127.0.0.1:{next(ports)}", site)
    site = re.sub(r"ssl_.*", "", site.replace("443 ssl", f"127.0.0.1:{port}"))
    paths = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    whole = f"daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {paths} {site} }}"
    (folder / "nginx.conf").write_text(whole)
    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "error.log"]) as process:
        try:
            until((folder / "pid").exists)
            yield Address(port)
        finally:
            process.terminate()


def test_on_sigterm_each_client_gets_a_snapshot_that_another_server_resumes(server, shared, audio, expected):
    with serving() as stopping, ExitStack() as stack:
        clients = [stack.enter_context(stopping.socket()) for _ in range(2)]
        subscriber = stack.enter_context(stopping.socket("/v1/streams/CA1/events"))
        waiting = stack.enter_context(stopping.sent("/v1/streams/CA2/events")).getresponse()
        start_call(twilio := stack.enter_context(stopping.socket("/v1/twilio")), "1")
        send_media(twilio, packets("inbound", speech(shared, seconds=2)), stop=False)
        send(clients[0], audio[: 5 * 16000])
        until(lambda: stopping.metric("audio_seconds_total") > 6.99)
        clients[1].send(audio)
        heard = [[], read(clients[1], "label")]
        stopping.process.terminate()
        for client, first in zip(clients, heard, strict=True):
            _, *before, snapshot = first + read(client)
            assert (snapshot["type"], client.close_code) == ("snapshot", 1012)
            with server.socket() as socket:
                say(socket, "resume", data=snapshot["data"])
                send(socket, audio[2 * round(snapshot["at"] * 8000) :])
                say(socket, "finish")
                assert before + read(socket)[1:] == expected
        assert read(subscriber)[-1]["cut_short"] == "the server is stopping"
        assert b"the server is stopping" in waiting.read()
        assert stopping.process.wait(PATIENCE) == 0


def test_a_call_behind_nginx_outlives_a_server_that_is_killed(audio, tmp_path):
    recording, call = tmp_path / "call.wav", audio[5 * 16000 : 19 * 16000]  # the snapshot falls in the second voice
    soundfile.write(recording, np.frombuffer(call, "<i2"), 8000)
    expected = turns_in(indexed(call))
    locked = {"ONLINE_INDEXER_TOKEN": TOKEN}
    with serving(**locked) as one, serving(**locked) as two, nginx(tmp_path, one, two) as front:
        command = [sys.executable, ROOT / "demos" / "client.py", recording, "--url", f"ws://127.0.0.1:{front.port}"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, env=os.environ | locked, **pipes) as client:
            assert any("snapshot" in line for line in client.stderr)
            busy, spare = sorted((one, two), key=lambda each: -each.metric("streams", BEARER))
            busy.process.kill()
            turns, _ = client.communicate(timeout=PATIENCE)
        assert turns.splitlines() == [f"{t['start']:.2f} {t['end']:.2f} {t['speaker']}" for t in expected]
        assert 0 < spare.metric("audio_seconds_total", BEARER) < 4.1
        assert front.handshake(headers=BEARER, origin=front.url) == 101


def test_workers_share_the_streams_the_limit_and_the_calls_and_are_replaced(shared, audio):
    with serving("--workers", 2, "--max-streams", 4) as server:
        workers = [each for each in psutil.Process(server.process.pid).children() if "spawn_main" in each.cmdline()[-2]]
        with ExitStack() as stack:
            subscribers = [stack.enter_context(server.socket("/v1/streams/CA1/events")) for _ in range(6)]
            assert all(worker.net_connections("tcp") for worker in workers)
            start_call(twilio := stack.enter_context(server.socket("/v1/twilio")), "1")
            send_media(twilio, packets("inbound", speech(shared, seconds=6)))
            first, *others = map(read, subscribers)
            assert turns_in(first) and others == [first] * 5
        until(lambda: server.metric("streams") == server.metric("subscribers") == 0)

        with ExitStack() as stack:
            for _ in range(4):
                stack.enter_context(server.socket())
            assert server.handshake() == 503
            workers[0].kill()
            until(lambda: "starting another" in server.output)
            assert 1 <= server.metric("streams") <= 3
        until(lambda: server.metric("accepting") == 2)
        assert streamed(server, audio[:16000])[-1]["duration"] == 1

        with server.socket() as client:
            read(client, "start")
            server.process.terminate()
            assert [message["type"] for message in read(client)] == ["snapshot"]
        assert server.process.wait(PATIENCE) == 0
        assert not workers[1].is_running()
