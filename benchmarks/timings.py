"""The seconds that each command, call of the API and route of the server takes, for a small and a large input.

python -m benchmarks.timings FIELD [commands] [api] [server]

FIELD is the folder that ../shared/field/build.py made. The large input is all its recordings in one MP3 at 44.1 kHz in
stereo, with three made-up words a second. The small input is the first minute of that. The times are by the clock,
so the machine should be idle. `listen` and `devices` are left out, as they need a microphone; `listen` runs the same
loop as `replay`.
"""

import asyncio
import json
import os
import subprocess
import sys
import time
from base64 import b64encode
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from urllib.request import ProxyHandler, build_opener

import numpy as np
import soundfile
import soxr

from benchmarks import server
from benchmarks.corpora import write
from benchmarks.material import AUDIO, Labelled, recordings, table
from online_indexer import Engine, Indexer, Library, Timeline, diarize, read_log
from online_indexer.evaluation.rttm import Span
from online_indexer.events import Turn
from online_indexer.output import exports
from online_indexer.runtime.clock import RATE
from tests.support.meetings import wordy

COMMAND = Path(sys.executable).with_name("online-indexer")
MP3_RATE = 44100
SMALL_SECONDS = 60

Tasks = Iterator[tuple[str, Callable[[], object]]]


class Input(NamedTuple):
    folder: Path  # holds talk.mp3 and words.vtt; `labelled`, the same audio in halves; and `voices`, to train on
    samples: np.ndarray


def joined(parts: list[Labelled]) -> Labelled:
    reference, start = [], 0.0
    for part in parts:
        reference += [Span(start + a, start + b, f"{part.name}-{who}") for a, b, who in part.reference]
        start += len(part.samples) / RATE
    return Labelled("talk", np.concatenate([part.samples for part in parts]), reference)


def cut(whole: Labelled, start: int, end: int) -> Labelled:
    spans = [Span(max(a, start) - start, min(b, end) - start, who) for a, b, who in whole.reference]
    return Labelled(f"from_{start}", whole.samples[start * RATE : end * RATE], [s for s in spans if s.start < s.end])


def prepared(talk: Labelled, voices: int, folder: Path) -> Input:
    half = len(talk.samples) // RATE // 2
    for start in 0, half:
        write(cut(talk, start, start + half), folder / "labelled")
    resampler = soxr.ResampleStream(RATE, MP3_RATE, 1)
    with soundfile.SoundFile(folder / "talk.mp3", "w", MP3_RATE, 2) as file:
        for block in np.array_split(talk.samples, half):
            file.write(np.outer(resampler.resample_chunk(block), [0.7, 0.6]))
    turns = [Turn(number, *span, None, 1.0) for number, span in enumerate(talk.reference)]
    (folder / "words.vtt").write_text(exports.vtt(Timeline(wordy(turns))))
    (folder / "voices").mkdir()
    for speaker in sorted((AUDIO / "voices" / "train").iterdir())[:voices]:
        (folder / "voices" / speaker.name).symlink_to(speaker)
    return Input(folder, talk.samples)


def commands(given: Input) -> Tasks:
    """In an order in which each finds what it needs."""
    environment = os.environ | {"ONLINE_INDEXER_LIBRARY": str(given.folder / "library.sqlite")}
    for line in (
        "--help",
        "demo --speed max",
        "replay talk.mp3 --speed max --log live.jsonl",
        "diarize talk.mp3 --log talk.jsonl",
        "transcribe talk.jsonl --words words.vtt",
        "edit talk.jsonl name S2 Bob",
        "export talk.jsonl minutes.docx",
        "export talk.jsonl talk.srt",
        "export talk.jsonl talk.eaf",
        "report talk.jsonl plain.html",
        "report talk.jsonl talk.html --audio talk.mp3",
        "tracks talk.jsonl talk.mp3 tracks",
        "enroll Ada talk.mp3 --log talk.jsonl --speaker S1 --force",
        "index talk.mp3 talk.jsonl",
        "find Ada",
        "search garden",
        "recurring",
        "voices",
        "recordings",
        "evaluate labelled",
        "tune labelled --trials 2",
        "train voices",
    ):
        run = partial(subprocess.run, cwd=given.folder, env=environment, capture_output=True, check=True)
        yield f"`{line}`", partial(run, [COMMAND, *line.split()])


def api(given: Input) -> Tasks:
    engine, library = Engine(), Library(given.folder / "api.sqlite")
    indexer, blocks = Indexer(engine=engine), np.array_split(given.samples, len(given.samples) // (RATE // 10))
    yield "`Engine()`", Engine
    yield "`Indexer.push`, in blocks of 0.1 s", lambda: [indexer.push(block) for block in blocks]
    yield "`Indexer.snapshot`", indexer.snapshot
    yield "`Indexer.restore`", partial(Indexer.restore, indexer.snapshot(), engine)
    yield "`Indexer.finish`", indexer.finish
    yield "`diarize`, of an array", partial(diarize, given.samples, engine)
    yield "`read_log`", partial(read_log, logged(given))
    yield "`Library.enroll`, of 20 s", partial(library.enroll, "Ada", given.samples[-20 * RATE :], force=True)
    yield "`Library.identify`", partial(library.identify, given.samples)


def logged(given: Input) -> Path:
    if not (log := given.folder / "talk.jsonl").exists():
        for name, task in commands(given):
            if name.startswith(("`diarize", "`transcribe")):
                task()
    return log


def routes(given: Input, address: str) -> Tasks:
    def request(path: str, body: Path | None = None) -> bytes:
        with build_opener(ProxyHandler({})).open(f"http://{address}{path}", body and body.read_bytes()) as response:
            return response.read()

    for path in "/", "/docs", "/openapi.json", "/healthz", "/metrics", "/v1/status":
        yield f"`GET {path}`", partial(request, path)
    yield "`POST /v1/diarize`", partial(request, "/v1/diarize", given.folder / "talk.mp3")
    yield "`POST /v1/report`", partial(request, "/v1/report", logged(given))

    mulaw = server.as_mulaw(given.samples, RATE)
    frames = [mulaw[start : start + server.FRAME] for start in range(0, len(mulaw), server.FRAME)]
    yield "`/v1/listen`, at full speed", lambda: asyncio.run(listen(address, frames))
    yield "`/v1/twilio` and its events, at full speed", lambda: asyncio.run(phone(address, frames))


async def until_the_end(socket) -> None:
    while json.loads(await socket.recv())["type"] != "end":
        pass


async def listen(address: str, frames: list[bytes]) -> None:
    async with server.stream(address) as socket:
        hearing = asyncio.create_task(until_the_end(socket))
        for frame in *frames, server.FINISH:
            await socket.send(frame)
        await hearing


async def phone(address: str, frames: list[bytes]) -> None:
    sid, form = f"call{len(frames)}", {"encoding": "audio/x-mulaw", "sampleRate": server.RATE, "channels": 1}
    async with server.socket_to(address, "/v1/twilio") as socket:
        start = {"streamSid": sid, "tracks": ["inbound"], "mediaFormat": form}
        await socket.send(json.dumps({"event": "start", "start": start}))
        async with server.socket_to(address, f"/v1/streams/{sid}/events") as subscriber:
            hearing = asyncio.create_task(until_the_end(subscriber))
            for number, frame in enumerate(frames):
                media = {"track": "inbound", "timestamp": str(100 * number), "payload": b64encode(frame).decode()}
                await socket.send(json.dumps({"event": "media", "streamSid": sid, "media": media}))
                await asyncio.sleep(0)
            await socket.send(json.dumps({"event": "stop"}))
            await hearing


def rows(small: Tasks, large: Tasks) -> Iterator[list[str]]:
    def timed(task: Callable[[], object]) -> str:
        began = time.perf_counter()
        task()
        return f"{time.perf_counter() - began:.2f}"

    for (name, on_small), (_, on_large) in zip(small, large, strict=True):
        yield [name, timed(on_small), timed(on_large)]


def main(field: str, *parts: str) -> None:
    talk = joined(recordings(str(Path(field).absolute())))
    header = ["Seconds", "1 minute", f"{len(talk.samples) / RATE / 60:.0f} minutes"]
    with TemporaryDirectory() as scratch:
        inputs = prepared(cut(talk, 0, SMALL_SECONDS), 50, Path(scratch, "small")), prepared(talk, 200, Path(scratch))
        for part in (part for part in ("commands", "api", "server") if part in parts or not parts):
            if part == "server":
                with server.server(1, []) as (_, address):
                    table(header, rows(*(routes(each, address) for each in inputs)))
            else:
                table(header, rows(*map({"commands": commands, "api": api}[part], inputs)))


if __name__ == "__main__":
    main(*sys.argv[1:])
