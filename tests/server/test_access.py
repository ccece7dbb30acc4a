import asyncio
import hmac
import socket as sockets
import threading
from base64 import b64encode

import pytest
from starlette.requests import HTTPConnection

from online_indexer.runtime.settings import Settings
from online_indexer.server import models
from online_indexer.server.access import signed_by_twilio
from online_indexer.server.options import Options
from online_indexer.store.known import known_voices
from online_indexer.store.people import People
from tests.server.serving import BEARER, TOKEN, encoded, read, say, send, send_media, serving, start_call, turns_in
from tests.support.speech import refusal
from tests.support.voices import ADA, BO, clip, enrol

SITE = "https://app.example.com"


@pytest.fixture(scope="module")
def locked():
    words = "--allow-host", "calls.example.com", "--allow-origin", SITE
    with serving(*words, ONLINE_INDEXER_TOKEN=TOKEN, TWILIO_AUTH_TOKEN="12345") as running:
        yield running
        assert "s3cret" not in running.output


@pytest.fixture(scope="module", autouse=True)
def silent(server):
    """Half a request. It is sent first and looked at last, so that the other tests fill the wait."""
    with sockets.create_connection(("127.0.0.1", server.port), timeout=60) as connection:
        connection.sendall(b"GET / HTTP/1.1\r\n")
        yield connection


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--host", "0.0.0.0"], "set ONLINE_INDEXER_TOKEN"),
        (["--host", ""], "set ONLINE_INDEXER_TOKEN"),
        (["--allow-host", "calls.example.com"], "set ONLINE_INDEXER_TOKEN"),
        (["--engine", "classic"], "classic"),
        (["--allow-origin", "*"], "one site"),
        (["--language", "en"], "go with --transcribe"),
        (["--port", 0, "--workers", 2, "--library", "missing.sqlite"], "missing.sqlite"),
    ],
)
def test_the_server_does_not_start(monkeypatch, words, cause):
    monkeypatch.setenv("ONLINE_INDEXER_TOKEN", " ")
    assert cause in refusal("serve", *words)


def test_a_port_that_is_taken_gets_one_line(server):
    assert "Address already in use" in refusal("serve", "--port", server.port)


def test_no_other_page_can_use_the_server(server):
    for origin in ("https://other.example", "null", "http://127.0.0.1:1", f"{server.url}.other.example"):
        assert server.handshake(origin=origin) == server.handshake("/v1/twilio", origin=origin) == 403
        assert server.request("/v1/diarize", b"sound", {"Origin": origin}).status == 403
    assert server.request("/v1/streams/CA1/events", headers={"Sec-Fetch-Site": "cross-site"}).status == 403
    for host in ("other.example", "localhost.other.example", "[", ""):  # as after DNS rebinding
        assert server.request("/healthz", headers={"Host": host}).status == 403
    assert server.request("/healthz", headers={"Host": f"localhost:{server.port}"}).status == 200
    assert server.handshake(origin=server.url) == 101
    assert "frame-ancestors 'none'" in server.request("/").headers["Content-Security-Policy"]


def test_all_but_the_pages_and_health_need_the_token(locked):
    for headers in ({}, {"Authorization": "Bearer s3cret"}, {"Authorization": "Bearer é"}, {"Authorization": TOKEN}):
        for path in ("/metrics", "/v1/status", "/v1/streams/CA1/events", f"/v1/status?token={TOKEN}"):
            assert locked.request(path, headers=headers).status == 401
        assert locked.request("/v1/diarize", b"sound", headers).status == 401
        assert locked.handshake(headers=headers) == locked.handshake("/v1/streams/CA1/events", headers) == 401
    assert locked.handshake(headers=BEARER) == 101
    assert locked.handshake(subprotocols=["online-indexer", f"token.{TOKEN.encode().hex()}"]) == 101
    assert locked.handshake(subprotocols=["online-indexer", "token.00"]) == 401
    assert {locked.request(path).status for path in ("/", "/page/main.js", "/healthz", "/docs")} == {200}
    assert locked.metric("refusals_total", BEARER, reason="token") >= 29


def test_names_and_sites_that_are_allowed(locked):
    assert locked.request("/v1/status", headers=BEARER | {"Host": "calls.example.com"}).status == 200
    assert locked.request("/v1/status", headers=BEARER | {"Host": "other.example"}).status == 403
    assert (
        locked.request("/v1/status", headers=BEARER | {"Origin": SITE}).headers["Access-Control-Allow-Origin"] == SITE
    )
    assert locked.handshake(headers=BEARER, origin=SITE) == 101
    assert locked.handshake(headers=BEARER, origin="https://other.example") == 403


@pytest.mark.parametrize(
    ("key", "slash", "token", "code"),
    [
        (b"12345", "", None, 1000),
        (b"12345", "/", None, 1000),
        (b"54321", "", None, 1008),
        (None, "", TOKEN, 1000),
        (None, "", "wrong", 1008),
        (None, "", None, 1008),
    ],
)
def test_a_call_needs_twilios_signature_or_the_token(locked, key, slash, token, code):
    url = f"wss://127.0.0.1:{locked.port}/v1/twilio{slash}"
    headers = key and {"X-Twilio-Signature": b64encode(hmac.digest(key, url.encode(), "sha1")).decode()}
    with locked.socket("/v1/twilio", headers) as twilio:
        start_call(twilio, "1", **({"token": token} if token else {}))
        send_media(twilio, [], stop=code == 1000)
        read(twilio)
    assert twilio.close_code == code


@pytest.mark.parametrize(("host", "signed"), [("calls.example.com:8443", ""), ("calls.example.com", ":443")])
def test_twilio_may_sign_the_url_with_or_without_its_port(host, signed):
    signature = hmac.digest(b"12345", f"wss://calls.example.com{signed}/v1/twilio".encode(), "sha1")
    headers = [(b"host", host.encode()), (b"x-twilio-signature", b64encode(signature))]
    request = HTTPConnection({"type": "websocket", "headers": headers})
    assert signed_by_twilio(request, Options(twilio_token="12345"))
    assert not signed_by_twilio(request, Options(twilio_token="54321"))


def test_the_library_is_read_once_and_again_when_it_changes(shared, tmp_path, monkeypatch):
    library, readers = enrol(shared, tmp_path / "voices.sqlite", Augusta=ADA), []
    loaded = models.Models(Options(library=library))

    def watched(*arguments):
        readers.append(threading.current_thread())
        return known_voices(*arguments)

    def names():
        asyncio.run(loaded.update_library())
        indexer = loaded.indexer(16000, Settings())
        return {getattr(event, "name", None) for event in indexer.push(clip(shared, ADA, 20)) + indexer.finish()}

    monkeypatch.setattr(models, "known_voices", watched)
    assert "Augusta" in names() and not readers
    People(library).forget("Augusta")
    assert names() == {None}
    asyncio.run(loaded.update_library())
    assert len(readers) == 1 and readers[0] is not threading.main_thread()


def test_names_come_only_with_the_option_and_a_snapshot_brings_no_library_along(shared, tmp_path):
    library = enrol(shared, tmp_path / "voices.sqlite", Augusta=ADA, Boris=BO)
    ada, path = encoded(clip(shared, ADA, 20)), "/v1/listen?rate=16000"

    def resumed(server):
        with server.socket(path) as socket:
            say(socket, "resume", data=snapshot["data"])
            send(socket, ada[16000:])
            say(socket, "finish")
            events = read(socket)
        assert turns_in(events) and events[-1]["type"] == "end"
        return str(events)

    with serving("--library", library) as server, server.socket(path) as socket:
        send(socket, ada[:16000])  # too little for anyone to be named
        say(socket, "snapshot")
        *events, snapshot = read(socket, "snapshot")
        assert str(tmp_path) not in str(events)
        assert "Augusta" in resumed(server)
    with serving(ONLINE_INDEXER_LIBRARY=str(library)) as server:
        assert "Augusta" not in resumed(server)


def test_a_connection_that_never_asks_is_closed(silent):
    assert silent.recv(1) == b""
