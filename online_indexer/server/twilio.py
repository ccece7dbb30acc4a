"""/v1/twilio: Twilio's Media Streams. Twilio takes no events back, so they go to the switchboard."""

import asyncio
import json
import time
from binascii import a2b_base64
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from starlette.websockets import WebSocket, WebSocketDisconnect

from online_indexer.events import End, Event, Gap, Start
from online_indexer.output.log import to_line
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.settings import Settings
from online_indexer.server.access import has_token, matches, signed_by_twilio
from online_indexer.server.call import RATE, Call, Hole, Late, Packet
from online_indexer.server.capacity import Cost
from online_indexer.server.client import FULL, REFUSED, Client, Ending, Message
from online_indexer.server.formats import AudioFormat
from online_indexer.server.metrics import Metrics
from online_indexer.server.parameters import numbers
from online_indexer.server.pump import Pump
from online_indexer.server.refusal import Refusal
from online_indexer.server.service import Service
from online_indexer.server.stream import Stream
from online_indexer.server.switchboard import ID, Feed

START_SECONDS = 5.0  # for the start message, which may hold the token
MAX_STRANGERS = 100  # sockets of one worker that wait for it with no credentials
TRACKS = ("inbound", "outbound")
FORMAT = {"encoding": "audio/x-mulaw", "sampleRate": RATE, "channels": 1}
LOST = "no audio came from Twilio"

_UNTRUSTED = "the call has neither Twilio's signature nor the token"


class _Start(NamedTuple):
    ids: list[str]  # the stream's, then the call's
    tracks: list[str]  # in the order of their channels
    settings: Settings


async def twilio(socket: WebSocket) -> None:
    service: Service = socket.app.state.service
    options = service.options
    secured = options.token or options.twilio_token
    trusted = not secured or has_token(socket, options) or signed_by_twilio(socket, options)
    if not (trusted or options.token):
        raise Refusal(401, _UNTRUSTED, "token")
    service.check_room()
    if not trusted and service.strangers >= MAX_STRANGERS:
        raise Refusal(503, "too many calls are starting; try again later", "capacity")
    async with service.client(socket) as client:
        start = await _start(service, client, trusted)
        audio = AudioFormat(RATE, len(start.tracks), "mulaw")
        if cause := service.capacity.refusal(load := service.models.expected_load(audio, start.settings)):
            service.metrics.add("capacity")
            raise Ending(FULL, cause)
        with service.capacity.place(load) as cost, service.switchboard.feed(start.ids) as feed:
            await service.models.update_library()
            stream = Stream(service.models, audio, start.settings)
            first = stream.start(f"twilio {' '.join(start.ids)}", tracks=start.tracks)
            await _Caller(client, stream, cost, service.metrics, start.tracks, feed).run(first)


async def _start(service: Service, client: Client, trusted: bool) -> _Start:
    service.strangers += 1
    try:
        await client.accept()
        async with asyncio.timeout(START_SECONDS):
            message = _checked(await client.receive())
            if message["event"] == "connected":
                message = _checked(await client.receive())
    except TimeoutError:
        raise Ending(REFUSED, f"no start message came in {START_SECONDS:g} s") from None
    finally:
        service.strangers -= 1
    if message["event"] != "start" or not isinstance(start := message.get("start"), dict):
        raise IndexerError('a call must begin with its "start" message')
    custom = start["customParameters"] if isinstance(start.get("customParameters"), dict) else {}
    if not (trusted or matches(custom.get("token"), service.options.token)):
        service.metrics.add("token")
        raise Ending(REFUSED, _UNTRUSTED)

    ids: list[Any] = [start.get("streamSid", message.get("streamSid")), *filter(None, [start.get("callSid")])]
    if not all(isinstance(each, str) and ID.fullmatch(each) for each in ids):
        raise IndexerError("streamSid and callSid must be 1 to 64 letters, digits, - or _")
    tracks, form = start.get("tracks"), start.get("mediaFormat")
    if not (isinstance(tracks, list) and tracks and all(track in TRACKS for track in tracks)):
        raise IndexerError('"tracks" must list inbound, outbound or both')
    if not isinstance(form, dict) or any(str(form.get(name)) != str(value) for name, value in FORMAT.items()):
        raise IndexerError(f'"mediaFormat" must be audio/x-mulaw at {RATE} Hz, in one channel')
    tracks = [track for track in TRACKS if track in tracks]
    return _Start(ids, tracks, _settings(service.options.settings, custom, len(tracks)))


def _settings(defaults: Settings, custom: dict[str, Any], tracks: int) -> Settings:
    """`max_speakers` holds for each track."""
    chosen = replace(defaults, **numbers(custom, "latency", "max_speakers"))
    if tracks == 1:
        return chosen
    return replace(chosen, channel_mode="separate", max_speakers=None, max_speakers_per_channel=chosen.max_speakers)


class _Caller(Pump):
    """However the call ends, its subscribers get the last turns and `end`."""

    def __init__(
        self, client: Client, stream: Stream, cost: Cost, metrics: Metrics, tracks: list[str], feed: Feed
    ) -> None:
        super().__init__(client, stream, cost, metrics)
        self._tracks, self._feed = tracks, feed
        self._call = Call(tracks, time.monotonic())

    async def take(self, message: Message) -> bool:
        message = _checked(message)
        if message["event"] == "media":  # keys, marks and whatever Twilio may add say nothing of speakers
            self.client.audio_at = now = time.monotonic()
            self.unflushed = True
            self._call.add(*_media(message, self._tracks), now)
            await self._add(self._call.ready(now))
        return message["event"] != "stop"

    def deliver(self, events: list[Event]) -> None:
        self._feed.publish([self._line(event) for event in events])

    async def flush(self) -> None:
        await self._add(self._call.pause())
        await super().flush()

    async def finish(self, cut_short: str | None = None) -> None:
        if not self.stream.words_failed:
            await self._add(self._call.finish())
        await super().finish(cut_short)

    async def break_off(self, error: Exception) -> None:
        if isinstance(error, WebSocketDisconnect):
            await self.finish("the connection closed before Twilio's stop message")
        else:
            await self.finish(str(ending := Ending.of(error)))
            raise ending from None

    async def _add(self, parts: Iterable[bytes | Hole | Late]) -> None:
        for part in parts:
            match part:
                case bytes():
                    await self.add_audio(part)
                case Hole():
                    await self.add_gap(part.samples / RATE, LOST)
                case Late():
                    reason = f"the audio of the {part.track} track came too late"
                    channel = self._tracks.index(part.track) + 1 if len(self._tracks) > 1 else None
                    self.deliver([Gap(round(part.start / RATE, 3), round(part.end / RATE, 3), reason, channel)])

    def _line(self, event: Event) -> str:
        """With its `track`. That is null for a word which lies far from the turns of both."""
        line = to_line(event)[:-1]
        if isinstance(event, Start | Gap | End):
            return line
        channel = 1 if len(self._tracks) == 1 else getattr(event, "channel", None)
        return f'{line[:-1]}, "track": {json.dumps(self._tracks[channel - 1] if channel else None)}}}'


def _checked(message: Message | None) -> dict[str, Any]:
    if not (isinstance(message, dict) and isinstance(message.get("event"), str)):
        raise IndexerError('each frame from Twilio is JSON text with an "event"; raw audio goes to /v1/listen')
    return message


def _media(message: dict[str, Any], tracks: list[str]) -> tuple[str, Packet]:
    media = message["media"] if isinstance(message.get("media"), dict) else {}
    if (track := media.get("track")) not in tracks:
        raise IndexerError(f'"media" must be of the track {" or ".join(tracks)}')
    stamp = str(media.get("timestamp"))
    if not (stamp.isdecimal() and len(stamp) <= 20):
        raise IndexerError('"timestamp" must be the milliseconds since the stream began')
    try:
        return track, Packet(int(stamp) * RATE // 1000, a2b_base64(media["payload"], strict_mode=True))
    except (KeyError, TypeError, ValueError):
        raise IndexerError('"payload" must be base64') from None
