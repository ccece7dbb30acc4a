"""/v1/listen: audio in, the log's events out."""

import asyncio
import json
import math
import time
from collections import deque
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from starlette.websockets import WebSocket

from online_indexer.events import End, Event, Speaker
from online_indexer.output.edits import MAX_NAME
from online_indexer.output.log import to_line
from online_indexer.output.names import one_line
from online_indexer.pipeline.snapshot import reading
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.settings import MAX_SPEAKERS, Settings
from online_indexer.server import snapshots
from online_indexer.server.capacity import Cost
from online_indexer.server.client import RESTARTING, TOO_LARGE, Client, Ending, Message
from online_indexer.server.client_words import ClientWords, word_of
from online_indexer.server.formats import AudioFormat
from online_indexer.server.metrics import Metrics
from online_indexer.server.options import MAX_FRAME_BYTES
from online_indexer.server.parameters import check_names, numbers
from online_indexer.server.pump import FLUSH_AFTER, RECOGNISER_FAILED, Pump
from online_indexer.server.service import Service
from online_indexer.server.stream import Stream

SETTINGS = ("latency", "speakers", "max_speakers", "max_speakers_per_channel")  # the numbers that a client may choose
SNAPSHOT_SHARE = 0.1  # of the core, that one client's snapshots may take
RHYTHM_SECONDS = 0.5  # audio that is this near in length to the pause before it was being collected meanwhile
MAX_RECEIPTS = 1000  # flushes that wait for their words
OVERHANG_SECONDS = 0.5  # by which a client's last word may seem to outlast the audio
SAME_TIME_SECONDS = 0.001


async def listen(socket: WebSocket) -> None:
    service: Service = socket.app.state.service
    service.check_room()
    async with service.client(socket) as client:
        audio, settings, flush_after = _parameters(socket.query_params, service.options.settings)
        service.check_room(load := service.models.expected_load(audio, settings))
        with service.capacity.place(load) as cost:
            await client.accept()
            await service.models.update_library()
            stream = Stream(service.models, audio, settings)
            await _Listener(client, stream, cost, service.metrics, flush_after).run(stream.start("websocket"))


def _parameters(query: Mapping[str, str], defaults: Settings) -> tuple[AudioFormat, Settings, float]:
    check_names(query, "rate", "channels", "encoding", "channel_mode", *SETTINGS, "flush_after")
    if "rate" not in query:
        raise IndexerError("rate is missing: connect to, say, /v1/listen?rate=16000")
    audio = AudioFormat(**numbers(query, "rate", "channels"), encoding=query.get("encoding", "s16le"))
    channel_mode = query.get("channel_mode", defaults.channel_mode)[:40]
    audio.check_mode(channel_mode)
    if not (flush_after := numbers(query, "flush_after").get("flush_after", FLUSH_AFTER)) > 0:
        raise IndexerError(f"flush_after must be above 0 seconds, or inf for never, not {flush_after}")
    return audio, replace(defaults, channel_mode=channel_mode, **numbers(query, *SETTINGS)), flush_after


class _Listener(Pump):
    def __init__(self, client: Client, stream: Stream, cost: Cost, metrics: Metrics, flush_after: float) -> None:
        super().__init__(client, stream, cost, metrics)
        self.flush_after = self._chosen_flush_after = flush_after
        self._words = ClientWords()
        self._waiting_names: dict[str, str] = {}  # for speakers who are not established yet
        self._receipts: deque[tuple[float, Any]] = deque()  # the time and the id of each flush that wants one
        self._flushed_until = 0.0
        self._pause = self._burst = 0.0  # seconds: the latest pause, and the audio since
        self._begun = False
        self._next_snapshot = 0.0

    async def take(self, message: Message) -> bool:
        match message:
            case bytes():
                await self._take_audio(message)
                return True
            case {"type": "finish"}:
                return False
            case {"type": "flush"}:
                await self._take_flush(message.get("id"))
            case {"type": "word"}:
                self._words.add(word_of(message, self.stream.audio.channels))
            case {"type": "name", "speaker": str(speaker), "name": str(name)}:
                self._take_name(speaker[:MAX_NAME], one_line(name), wait=message.get("wait") is True)
            case {"type": "ping"}:
                self.client.queue([json.dumps({"type": "pong"})])
            case {"type": "snapshot"}:
                await asyncio.sleep(max(0.0, self._next_snapshot - time.monotonic()))
                self._queue_snapshot()
            case {"type": "resume", "data": str(data)}:
                self._resume(data)
            case {"type": "name"}:
                raise IndexerError('"name" needs a "speaker" and a "name", both strings')
            case {"type": "resume"}:
                raise IndexerError('"resume" needs the "data" of a snapshot')
            case _:
                raise IndexerError(
                    '"type" must be finish, flush, word, name, ping, snapshot or resume; audio goes in binary frames'
                )
        self._queue_answers()
        await self.client.send()
        return True

    def deliver(self, events: list[Event]) -> None:
        self._words.apply(events)
        for event in events:
            if isinstance(event, End):
                self._queue_answers(final=True)
            self.client.queue([to_line(event)[:-1]])
        if self._waiting_names:
            for event in events:
                if isinstance(event, Speaker) and (name := self._waiting_names.pop(event.speaker, None)):
                    self._take_name(event.speaker, name, wait=True)
        self._queue_answers()

    async def flush(self) -> None:
        await super().flush()
        self._flushed_until = self.stream.indexer.received
        self._queue_answers()
        await self.client.send()

    async def break_off(self, error: Exception) -> None:
        if isinstance(error, Ending) and error.code == RESTARTING:
            self._queue_snapshot()
        elif isinstance(error, Ending):
            await self.finish(str(error))
        elif self.stream.words_failed:
            await self.finish(RECOGNISER_FAILED)

    async def _take_audio(self, data: bytes) -> None:
        """A client that sends a burst of audio every few seconds has not stopped in between, so it gets more time."""
        if len(data) > MAX_FRAME_BYTES:
            raise Ending(TOO_LARGE, f"a frame of audio may have at most {MAX_FRAME_BYTES >> 20} MiB")
        if (pause := time.monotonic() - self.client.audio_at) > RHYTHM_SECONDS:
            self._pause, self._burst = pause, 0.0
        self._burst += len(data) / self.stream.bytes_per_second
        collected = abs(self._burst - self._pause) < RHYTHM_SECONDS < self._burst
        self.flush_after = self._chosen_flush_after + (self._burst if collected else 0.0)
        self._begun |= bool(data)
        await self.add_audio(data)

    async def _take_flush(self, id: object) -> None:
        if not (id is None or type(id) is int or (isinstance(id, str) and len(id) <= MAX_NAME)):
            raise IndexerError(f'the "id" of a flush must be a whole number, or up to {MAX_NAME} characters')
        if len(self._receipts) >= MAX_RECEIPTS:
            raise IndexerError(f"{MAX_RECEIPTS} flushes are waiting for their words: wait for their answers")
        await self.flush()
        if id is not None:
            self._receipts.append((self._flushed_until, id))

    def _take_name(self, speaker: str, name: str, wait: bool) -> None:
        if not 0 < len(name) <= MAX_NAME:
            raise IndexerError(f"a name must have from 1 to {MAX_NAME} characters")
        try:
            events = self.stream.indexer.name(speaker, name)
        except IndexerError:
            if not wait or len(self._waiting_names) >= MAX_SPEAKERS:
                raise
            self._waiting_names[speaker] = name
        else:
            self.deliver(events)

    def _queue_answers(self, final: bool = False) -> None:
        """The client's own words whose audio has been labelled, and the receipts of flushes whose words are all in."""
        indexer = self.stream.indexer
        labelled_until = max(indexer.received - indexer.settings.latency, self._flushed_until)
        if self._flushed_until and not self.unflushed:
            labelled_until += OVERHANG_SECONDS
        self.client.queue(self._words.answers(math.inf if final else labelled_until))
        while self._receipts and (final or self._receipts[0][0] <= self.stream.words_until + SAME_TIME_SECONDS):
            at, id = self._receipts.popleft()
            self.client.queue([json.dumps({"type": "flushed", "id": id, "at": at})])

    def _queue_snapshot(self) -> None:
        stream, before = self.stream, time.perf_counter()
        self.deliver(stream.push())
        own = {"words": stream.words_state(), "client_words": self._words.state_dict(), "unflushed": self.unflushed}
        data = snapshots.pack(stream.indexer.snapshot(), own)
        self.client.queue([json.dumps({"type": "snapshot", "at": stream.indexer.received, "data": data})])
        self.cost.add(work := min(time.perf_counter() - before, 1.0), 0.0, messages=2)
        self._next_snapshot = time.monotonic() + work / SNAPSHOT_SHARE

    def _resume(self, data: str) -> None:
        if self._begun:
            raise IndexerError("resume must come once, before any audio")
        snapshot = snapshots.decode(data)
        with reading():
            own = snapshots.own_state(snapshot)
            self.stream.resume(snapshot, own.part("words") if own.has("words") else None)
            if own.has("client_words"):
                self._words.load_state_dict(own.part("client_words"))
            self.unflushed = own.flag("unflushed") if own.has("unflushed") else True
        self._flushed_until = 0.0 if self.unflushed else self.stream.indexer.received
        self._begun, self.client.audio_at = True, time.monotonic()
