"""What a stream still owes its client: turns after a pause or a flush, and the speakers of the client's own words."""

import json
import time
from base64 import b64decode, b64encode

import pytest

from online_indexer import Indexer
from online_indexer.output.log import to_line
from online_indexer.runtime.settings import Settings
from online_indexer.server.formats import AudioFormat
from online_indexer.server.models import Models
from online_indexer.server.options import Options
from online_indexer.server.stream import Stream
from tests.server.serving import PATIENCE, indexed, of_type, read, say, send, turns_in

SECOND = 16_000  # bytes
BY_DEFAULT = "/v1/listen?rate=8000"


def lines(events):
    return [json.loads(to_line(event)) for event in events]


def test_a_flush_gives_what_the_indexers_does_and_the_stream_goes_on(server, audio):
    indexer, first, rest = Indexer(8000), audio[: 5 * SECOND + 1001], audio[5 * SECOND + 1001 : 9 * SECOND]
    with server.socket() as socket:
        send(socket, first)
        say(socket, "flush")
        say(socket, "flush", id="again")
        _, *events, receipt = read(socket, "flushed")
        assert events == lines(indexer.push(first) + indexer.flush())
        assert receipt == {"type": "flushed", "id": "again", "at": indexer.received}
        send(socket, rest)
        say(socket, "finish")
        assert read(socket) == lines(indexer.push(rest) + indexer.finish())


def test_a_client_that_falls_silent_gets_its_last_turn_unless_it_says_not_to(server, audio):
    indexer, spoken = Indexer(8000), audio[: 5 * SECOND]
    expected = lines(indexer.push(spoken) + indexer.flush())
    with server.socket() as patient, server.socket(BY_DEFAULT) as socket:
        send(patient, spoken)
        send(socket, spoken)
        assert [json.loads(socket.recv(PATIENCE)) for _ in range(1 + len(expected))][1:] == expected
        send(patient, audio[5 * SECOND : 7 * SECOND])
        say(patient, "finish")
        assert read(patient)[1:] == indexed(audio[: 7 * SECOND])


def test_bursts_in_real_time_are_no_pauses(server, audio):
    with server.socket(BY_DEFAULT) as socket:
        read(socket, "start")
        began = time.monotonic()
        for count in (1, 2):
            time.sleep(began + 2 * count - time.monotonic())
            send(socket, audio[2 * (count - 1) * SECOND : 2 * count * SECOND])
        say(socket, "finish")
        assert read(socket) == indexed(audio[: 4 * SECOND])


@pytest.mark.parametrize("latency", [0.7, 3.0])
def test_collecting_bytes_delays_no_event(audio, latency):
    """Neither after a flush, nor after a resume in the middle of a hop."""
    settings, form = Settings(latency=latency), AudioFormat(8000)
    models = Models(Options(settings))
    stream, indexer, given = Stream(models, form, settings), Indexer(8000, models.engine, latency), 0
    for start in range(0, 6 * SECOND, 100):
        events, data = [], audio[start : start + 100]
        while data:
            part, data = data[: stream.room], data[stream.room :]
            stream.add(part)
            events += [] if stream.room else stream.push()
        assert events == indexer.push(audio[start : start + 100])
        given += len(events)
        if start == 21_300:
            assert stream.flush() == indexer.flush()
        if start == 50_700:
            (stream := Stream(models, form, settings)).resume(indexer.snapshot(), None)
    assert given > 3


def test_a_clients_words_come_back_with_their_speakers(server, audio, expected):
    def speaker_at(moment):
        (turn,) = [turn for turn in turns_in(expected) if turn["start"] < moment < turn["end"]]
        return turn["speaker"]

    def word(socket, start, text):
        say(socket, "word", start=start, end=start + 0.3, text=text)

    assert speaker_at(5) != speaker_at(20)
    with server.socket() as socket:
        word(socket, 20, "early")
        word(socket, 5, " Zoë")
        say(socket, "name", speaker=speaker_at(20), name="Bo", wait=True)
        send(socket, audio[: 19 * SECOND])
        say(socket, "snapshot")
        *events, snapshot = read(socket, "snapshot")
    (first,) = of_type(events, "word")
    assert first == {"type": "word", "start": 5, "end": 5.3, "text": " Zoë", "speaker": speaker_at(5), "name": None}
    with server.socket() as socket:
        say(socket, "resume", data=snapshot["data"])
        say(socket, "name", speaker=speaker_at(20), name="Bo", wait=True)
        word(socket, 2, "late")
        send(socket, audio[19 * SECOND : 22 * SECOND])
        word(socket, 21.8, "last")
        word(socket, 500, "never")
        say(socket, "flush", id=1)
        answers = [(each["text"], each["speaker"], each["name"]) for each in of_type(read(socket, "flushed"), "word")]
        assert answers == [
            ("late", speaker_at(2), None),
            ("early", speaker_at(20), "Bo"),
            ("last", speaker_at(20), "Bo"),
        ]
        say(socket, "finish")
        *_, never, end = read(socket)
    assert (never["text"], never["speaker"], end["type"]) == ("never", None, "end")


def test_the_servers_snapshots_and_the_indexers_are_interchangeable(server, audio):
    with server.socket() as socket:
        send(socket, audio[: 2 * SECOND])
        say(socket, "snapshot")
        indexer = Indexer.restore(b64decode(read(socket, "snapshot")[-1]["data"]))
    with server.socket() as socket:
        say(socket, "resume", data=b64encode(indexer.snapshot()).decode())
        say(socket, "finish")
        assert read(socket)[1:] == lines(indexer.finish())
