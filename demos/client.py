"""Stream a recording to `online-indexer serve` and print its turns: python client.py [AUDIO] [--url URL] [--fast]

It shows all that a client needs to outlive its server: keep the latest snapshot, and send the audio again from there.
It needs only websockets and soundfile. The server's token, if any, comes from ONLINE_INDEXER_TOKEN.
"""

import argparse
import asyncio
import json
import os
import sys
import time
from contextlib import suppress
from pathlib import Path

import soundfile
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidHandshake, InvalidStatus

SNAPSHOT_SECONDS = 10
ATTEMPTS = 30  # a second apart


class Stream:
    def __init__(self, audio: soundfile.SoundFile, fast: bool) -> None:
        self.audio, self.fast = audio, fast
        self.snapshot = {"at": 0.0, "data": None}
        self.turns: dict[int, dict] = {}
        self.began = time.monotonic()

    async def run(self, server: str) -> None:
        url = f"{server}/v1/listen?rate={self.audio.samplerate}&channels={self.audio.channels}&encoding=f32le"
        token = os.environ.get("ONLINE_INDEXER_TOKEN")
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        failures = 0
        while failures < ATTEMPTS:
            try:
                async with connect(url, additional_headers=headers, max_size=None, ping_timeout=None) as socket:
                    failures = 0
                    sending = asyncio.create_task(self.send(socket))
                    try:
                        return await self.receive(socket)
                    finally:
                        sending.cancel()
            except (OSError, ConnectionClosed, InvalidHandshake) as error:
                if isinstance(error, InvalidStatus) and error.response.status_code < 500:
                    sys.exit(f"refused: {error.response.body.decode()}")
                print(f"{error}; going on from {self.snapshot['at']:.1f} s", file=sys.stderr)
                failures += 1
                await asyncio.sleep(1)
        sys.exit(f"{server} does not answer")

    async def send(self, socket: ClientConnection) -> None:
        rate, asked = self.audio.samplerate, self.snapshot["at"]
        self.audio.seek(round(asked * rate))
        with suppress(ConnectionClosed):
            if self.snapshot["data"]:
                await socket.send(json.dumps({"type": "resume", "data": self.snapshot["data"]}))
            while len(block := self.audio.read(rate // 10, "float32")):
                at = self.audio.tell() / rate
                await asyncio.sleep(0 if self.fast else self.began + at - time.monotonic())
                await socket.send(block.astype("<f4").tobytes())
                if at - asked >= SNAPSHOT_SECONDS:
                    asked = at
                    await socket.send(json.dumps({"type": "snapshot"}))
            await socket.send(json.dumps({"type": "finish"}))

    async def receive(self, socket: ClientConnection) -> None:
        """After a resume the events since the snapshot come again, which is harmless: a turn replaces its `id`."""
        speaker = None
        while (event := json.loads(await socket.recv()))["type"] != "end" or event.get("cut_short"):
            if event["type"] == "label" and event["speaker"] != speaker:
                speaker = event["speaker"]
                print(f"{event['start']:6.1f} s  {speaker} speaks", file=sys.stderr)
            elif event["type"] == "turn":
                self.turns[event["id"]] = event
            elif event["type"] == "snapshot" and event["at"] >= self.snapshot["at"]:
                self.snapshot = event
                print(f"{event['at']:6.1f} s  snapshot", file=sys.stderr)
            elif event["type"] == "error":
                sys.exit(event["message"])


parser = argparse.ArgumentParser(description="Stream a recording to online-indexer serve.")
parser.add_argument("audio", nargs="?", default=Path(__file__).with_name("discussion.opus"))
parser.add_argument("--url", default="ws://127.0.0.1:8765")
parser.add_argument("--fast", action="store_true", help="send it at once, not in real time")
arguments = parser.parse_args()

with soundfile.SoundFile(arguments.audio) as audio:
    stream = Stream(audio, arguments.fast)
    asyncio.run(stream.run(arguments.url.rstrip("/")))
for turn in sorted(stream.turns.values(), key=lambda turn: turn["start"]):
    print(f"{turn['start']:.2f} {turn['end']:.2f} {turn['name'] or turn['speaker']}")
