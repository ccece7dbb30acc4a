import json
import socket as sockets
from contextlib import ExitStack

import numpy as np
import pytest

from online_indexer.output.log import read_log
from tests.server.serving import encoded, indexed, of_type, read, say, send, serving, speech, streamed, turns_in
from tests.support.speech import until


@pytest.mark.parametrize(
    ("encoding", "rate", "channels", "size"),
    [("s16le", 16000, 1, 333), ("f32le", 44100, 2, 8_000_000), ("mulaw", 8000, 1, 160), ("alaw", 11025, 1, 4097)],
)
def test_the_events_are_the_indexers(server, shared, encoding, rate, channels, size):
    data = encoded(np.tile(speech(shared, rate, 16)[:, None], channels), encoding)
    path = f"/v1/listen?rate={rate}&channels={channels}&encoding={encoding}&latency=2&max_speakers=3"
    start, *events = streamed(server, data, path, size=size)
    assert start["settings"] == {
        "latency": 2,
        "speakers": None,
        "max_speakers": 3,
        "sample_rate": rate,
        "channels": channels,
    }
    assert of_type(events, "turn")
    assert events == indexed(data, rate, encoding, channels, latency=2.0, max_speakers=3)


def test_streams_at_once_have_their_own_clocks_and_speakers(server, audio, expected):
    other = audio[12 * 16000 : 22 * 16000]
    with server.socket() as first, server.socket() as second:
        for start in range(0, len(audio), 1600):
            first.send(audio[start : start + 1600])
            second.send(other[start : start + 1600])
        say(first, "finish")
        say(second, "finish")
        assert read(first)[1:] == expected
        assert read(second)[1:] == indexed(other)


def test_the_frames_are_a_log_that_holds_a_name(server, audio, tmp_path):
    with server.socket() as socket:
        send(socket, audio[: 20 * 16000])
        say(socket, "name", speaker="S1", name=" Ada\nKing ")
        say(socket, "finish")
        (log := tmp_path / "call.jsonl").write_text("".join(f"{frame}\n" for frame in socket))
    assert read_log(log).name_of("S1") == "Ada King"


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("", "rate is missing"),
        ("rate=fast", "rate must be a whole number"),
        ("rate=100", "sample rate of 100 Hz"),
        ("rate=8000&channels=0", "0 channels"),
        ("rate=8000&encoding=u8", "encoding must be one of"),
        ("rate=8000&latency=nan", "latency must be from"),
        ("rate=8000&speakers=0", "speakers must be from"),
        ("rate=384000&channels=64", "rate times channels must be at most"),
        ("rate=8000&channel_mode=apart", "channel_mode must be one of"),
        ("rate=8000&channels=9&channel_mode=separate", "at most 8 separate channels"),
        ("rate=8000&flush_after=nan", "flush_after must be above 0"),
        ("rate=8000&encodng=mulaw", "no parameter 'encodng'"),
    ],
)
def test_a_bad_parameter_is_named(server, query, cause):
    with server.socket(f"/v1/listen?{query}") as socket:
        (error,) = read(socket)
    assert cause in error["message"]
    assert socket.close_code == 1008


def test_a_bad_message_closes_that_stream_alone(server, audio, expected):
    cases = {
        "hello": "JSON object",
        "[" * 100_000: "JSON object",
        '{"type": "stop"}': '"type" must be',
        '{"type": "name", "speaker": 1}': '"name" needs',
        '{"type": "name", "speaker": "S9", "name": "Ada"}': "S9",
        '{"type": "name", "speaker": "S1", "name": " "}': "from 1 to 200 characters",
        '{"type": "word", "start": 2, "end": 1, "text": "a"}': '"end" that is not before it',
        '{"type": "word", "start": NaN, "end": 1, "text": "a"}': 'needs a "start"',
        '{"type": "word", "start": 0, "end": 1}': 'needs a "text"',
        '{"type": "word", "start": 0, "end": 1, "text": "a", "channel": 2}': "from 1 to 1",
        '{"type": "flush", "id": []}': '"id" of a flush',
        '{"type": "resume"}': '"resume" needs',
        '{"type": "resume", "data": "é"}': "not base64",
        '{"type": "resume", "data": "AAAA"}': "snapshot",
    }
    with server.socket() as bystander:
        send(bystander, audio[:100_000])
        for message, cause in cases.items():
            with server.socket() as socket:
                socket.send(message)
                _, error = read(socket)
            assert (error["type"], socket.close_code) == ("error", 1008)
            assert cause in error["message"]
        with server.socket() as socket:
            socket.send(bytes(8 * 2**20 + 1))
            assert "at most 8 MiB" in read(socket)[-1]["message"]
        until(lambda: server.metric("streams") == 1)
        assert socket.close_code == 1009
        send(bystander, audio[100_000:])
        say(bystander, "finish")
        assert read(bystander)[1:] == expected


def test_a_snapshot_resumes_with_the_same_speakers_and_clock(server, audio, expected):
    with server.socket() as socket:
        send(socket, audio[:200_003])  # in the middle of a sample
        say(socket, "snapshot")
        _, *before, snapshot = read(socket, "snapshot")
    assert round(snapshot["at"] * 8000) == 100_001
    with server.socket() as socket:
        say(socket, "resume", data=snapshot["data"])
        send(socket, audio[200_002:])
        say(socket, "finish")
        assert before + read(socket)[1:] == expected

    for rate, first, cause in ((16000, b"", "at 8000 Hz, not 16000"), (8000, b"\0\0", "before any audio")):
        with server.socket(f"/v1/listen?rate={rate}") as socket:
            socket.send(first)
            say(socket, "resume", data=snapshot["data"])
            assert cause in read(socket)[-1]["message"]


def test_a_snapshot_of_many_channels_is_taken_back(server, shared):
    path, samples = "/v1/listen?rate=192000&channels=8&channel_mode=separate", speech(shared, 192000, 1.45)
    with server.socket(path) as socket:
        socket.send(encoded(np.tile(samples[:, None], 8)))
        say(socket, "snapshot")
        snapshot = read(socket, "snapshot")[-1]
    assert len(snapshot["data"]) > 8 * 2**20
    with server.socket(path) as socket:
        say(socket, "resume", data=snapshot["data"])
        say(socket, "finish")
        assert read(socket)[-1]["duration"] == 1.45


def test_a_client_that_sends_hours_at_once_does_not_hold_up_another(server, audio):
    before = server.metric("audio_seconds_total")
    with server.socket(close_timeout=0) as hasty:
        hasty.send(audio * 16)
        until(lambda: server.metric("audio_seconds_total") > before)
        assert streamed(server, audio[:32_000])[-1]["duration"] == 2
        assert server.metric("audio_seconds_total") - before < 8 * 30
    until(lambda: server.metric("streams") == 0)


def test_idle_and_stalled_clients_are_closed_and_the_limit_holds(audio):
    with serving("--idle", 2, "--max-streams", 2) as server:
        narrow = sockets.socket()
        narrow.setsockopt(sockets.SOL_SOCKET, sockets.SO_RCVBUF, 1024)
        narrow.connect(("127.0.0.1", server.port))
        with server.socket() as idle, server.socket(sock=narrow, max_queue=0, close_timeout=0) as stalled:
            assert server.handshake() == 503
            for _ in range(500):  # and it reads none of the answers
                stalled.send(audio[:1600])
                say(stalled, "snapshot")
            send(idle, audio[: 8 * 16000])
            *events, end, error = read(idle)
            assert turns_in(events)
            assert end["cut_short"] == error["message"] == "no audio came for 2 s"
            until(lambda: server.metric("streams") == 0)
            assert server.metric("audio_seconds_total") < 8 + 50
            assert server.handshake() == 101
        with server.socket("/v1/streams/CA1/events") as subscriber:
            assert "no call CA1" in read(subscriber)[-1]["message"]
        assert server.metric("refusals_total", reason="capacity") == 1
        assert server.metric("errors_total") == 2


def test_past_its_load_the_server_refuses_and_then_recovers():
    with serving("--max-load", 0.05) as server:
        with ExitStack() as stack:
            for _ in range(200):
                if not json.loads(server.request("/v1/status").text)["accepting"]:
                    break
                stack.enter_context(server.socket())
            assert server.handshake() == 503
            assert 1 <= server.metric("streams") < 200
            assert server.request("/healthz").status == 200
        until(lambda: server.handshake() == 101)
        until(lambda: server.metric("streams") == 0)
        with server.socket():
            assert server.handshake("/v1/listen?rate=384000&channels=8") == 503  # before it has sent anything
