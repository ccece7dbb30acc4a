"""A real server on loopback, and clients for it."""

import http.client
import json
import os
import re
import subprocess
import tempfile
from base64 import b64encode
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import soundfile
import soxr
from prometheus_client.parser import text_string_to_metric_families
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from online_indexer import Indexer
from online_indexer.output.log import to_line
from tests.support.speech import COMMAND, until

PATIENCE = 120
STEADY = "/v1/listen?rate=8000&flush_after=inf"  # so that a pause on a busy machine changes no event
TOKEN = "s3cret/+=token"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
SUBTYPES = {"s16le": "PCM_16", "f32le": "FLOAT", "mulaw": "ULAW", "alaw": "ALAW"}


class Answer(NamedTuple):
    status: int
    text: str
    headers: http.client.HTTPMessage


class Address:
    def __init__(self, port):
        self.port, self.url = port, f"http://127.0.0.1:{port}"

    def socket(self, path=STEADY, headers=None, **options):
        options = {"max_size": None, "max_queue": None, "open_timeout": PATIENCE, "ping_interval": None} | options
        return connect(f"ws://127.0.0.1:{self.port}{path}", additional_headers=headers, proxy=None, **options)

    def handshake(self, *arguments, **options):
        """The HTTP status of an attempt to open a WebSocket."""
        try:
            with self.socket(*arguments, **options):
                return 101
        except InvalidStatus as error:
            return error.response.status_code

    @contextmanager
    def sent(self, path, body=None, headers=None):
        """A request whose answer has not been read."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        try:
            connection.request("GET" if body is None else "POST", path, body, headers or {})
            yield connection
        finally:
            connection.close()

    def request(self, *arguments, **options):
        with self.sent(*arguments, **options) as connection:
            response = connection.getresponse()
            return Answer(response.status, response.read().decode(), response.headers)

    def metric(self, name, headers=None, **labels):
        families = text_string_to_metric_families(self.request("/metrics", headers=headers).text)
        samples = [sample for family in families for sample in family.samples]
        (value,) = [each.value for each in samples if each.name == f"online_indexer_{name}" and each.labels == labels]
        return value


class Server(Address):
    def __init__(self, process, output):
        self.process, self._output = process, output
        until(lambda: "serving at" in self.output or process.poll() is not None, PATIENCE)
        found = re.search(r"serving at http://127.0.0.1:(\d+)\n", self.output)
        assert found, self.output
        super().__init__(int(found[1]))

    @property
    def output(self):
        return self._output.read_text()


@contextmanager
def serving(*words, port=0, **environment):
    """Afterwards it must stop on SIGTERM, and have printed no traceback."""
    inherited = {k: v for k, v in os.environ.items() if k not in ("ONLINE_INDEXER_TOKEN", "TWILIO_AUTH_TOKEN")}
    with tempfile.NamedTemporaryFile() as output:
        command = [COMMAND, "serve", "--port", str(port), *map(str, words)]
        process = subprocess.Popen(command, stdout=output, stderr=output, env=inherited | environment)
        try:
            yield (server := Server(process, Path(output.name)))
            process.terminate()
            assert process.wait(PATIENCE) in (0, -9), server.output
            assert "Traceback" not in server.output, server.output
        finally:
            process.kill()
            process.wait()


def speech(shared, rate=8000, seconds=30):
    """As `tests.support.speech.discussion`: one person until 10 s, a second until 23 s, then the first again."""
    with soundfile.SoundFile(shared / "audio" / "discussions" / "voxconverse_nctdh.flac") as file:
        file.seek(round(6.4 * file.samplerate))
        return soxr.resample(file.read(round(seconds * file.samplerate), "float32"), file.samplerate, rate)


def encoded(samples, encoding="s16le"):
    soundfile.write(file := BytesIO(), samples, 8000, SUBTYPES[encoding], "LITTLE", "RAW")
    return file.getvalue()


def indexed(data, rate=8000, encoding="s16le", channels=1, **settings):
    """What `Indexer` makes of raw audio."""
    layout = {"format": "RAW", "subtype": SUBTYPES[encoding], "endian": "LITTLE", "channels": channels}
    samples, _ = soundfile.read(BytesIO(data), dtype="float32", samplerate=rate, **layout)
    indexer = Indexer(rate, **settings)
    return [json.loads(to_line(event)) for event in indexer.push(samples) + indexer.finish()]


def say(socket, kind, **fields):
    socket.send(json.dumps({"type": kind, **fields}))


def send(socket, data, size=1600):
    for start in range(0, len(data), size):
        socket.send(data[start : start + size])


def read(socket, last=None):
    """The messages until the close, or up to the first of the type `last`."""
    messages = []
    with suppress(ConnectionClosed):
        while not messages or messages[-1]["type"] != last:
            messages.append(json.loads(socket.recv(PATIENCE)))
    return messages


def streamed(server, data, *arguments, size=1600, **options):
    with server.socket(*arguments, **options) as socket:
        send(socket, data, size)
        say(socket, "finish")
        messages = read(socket)
    assert socket.close_code == 1000, messages[-1:]
    return messages


def of_type(messages, kind):
    return [message for message in messages if message["type"] == kind]


def turns_in(messages):
    return sorted({turn["id"]: turn for turn in of_type(messages, "turn")}.values(), key=lambda turn: turn["start"])


def start_call(socket, sid, tracks=("inbound",), **parameters):
    """Its streamSid is MZ and `sid`, and its callSid CA and `sid`."""
    form = {"encoding": "audio/x-mulaw", "sampleRate": 8000, "channels": 1}
    start = {"streamSid": f"MZ{sid}", "accountSid": "AC1", "callSid": f"CA{sid}", "tracks": list(tracks)}
    start |= {"customParameters": parameters, "mediaFormat": form}
    socket.send(json.dumps({"event": "connected", "protocol": "Call", "version": "1.0.0"}))
    socket.send(json.dumps({"event": "start", "sequenceNumber": "1", "streamSid": f"MZ{sid}", "start": start}))


def packets(track, samples, at=0.0):
    """Twilio's media, 20 ms each."""
    data = encoded(samples, "mulaw")
    return [
        {
            "track": track,
            "chunk": str(1 + start // 160),
            "timestamp": str(round(1000 * at) + start // 8),
            "payload": b64encode(data[start : start + 160]).decode(),
        }
        for start in range(0, len(data), 160)
    ]


def send_media(socket, media, stop=True):
    for number, each in enumerate(media, start=2):
        socket.send(json.dumps({"event": "media", "sequenceNumber": str(number), "media": each}))
    if stop:
        socket.send(json.dumps({"event": "stop", "stop": {}}))
