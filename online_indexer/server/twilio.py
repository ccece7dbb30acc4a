"""/v1/twilio: Twilio's Media Streams. Twilio takes no events back, so they go to the switchboard."""

import asyncio
import math
import re
import time
from base64 import b64decode
from typing import Any, NamedTuple

from starlette.websockets import WebSocket, WebSocketDisconnect

from online_indexer.runtime.errors import IndexerError
from online_indexer.server.access import has_token, matches, signed_by_twilio
from online_indexer.server.call import RATE, Call
from online_indexer.server.capacity import Cost
from online_indexer.server.client import FULL, REFUSED, TURN_SECONDS, Client, Ending
from online_indexer.server.parameters import numbers
from online_indexer.server.refusal import Refusal
from online_indexer.server.service import Service
from online_indexer.server.stream import POLL_SECONDS
from online_indexer.server.switchboard import ID, Feed

START_SECONDS = 5.0  # for the start message, which may hold the token
MAX_STRANGERS = 100  # sockets of one worker that wait for it with no credentials
MAX_TIMESTAMP = 48 * 3600 * 1000  # ms; twice Twilio's longest call
LAST_WORDS_SECONDS = 5.0  # for each track of a call that is cut short
TRACKS = ("inbound", "outbound")
FORMAT = {"encoding": "audio/x-mulaw", "sampleRate": RATE, "channels": 1}

_UNTRUSTED = "the call has neither Twilio's signature nor the token"


class _Start(NamedTuple):
    ids: list[str]  # the stream's, then the call's
    tracks: list[str]
    settings: dict[str, Any]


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
        if cause := service.capacity.refusal():
            service.metrics.add("capacity")
            raise Ending(FULL, cause)
        with service.capacity.place() as cost, service.switchboard.feed(start.ids) as feed:
            await _follow(service, client, start, cost, feed)


async def _start(service: Service, client: Client, trusted: bool) -> _Start:
    service.strangers += 1
    try:
        await client.accept()
        async with asyncio.timeout(START_SECONDS):
            message = await _message(client)
            if message["event"] == "connected":
                message = await _message(client)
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
    return _Start(ids, list(dict.fromkeys(tracks)), numbers(custom, "latency", "max_speakers"))


async def _follow(service: Service, client: Client, start: _Start, cost: Cost, feed: Feed) -> None:
    """However the call ends, its subscribers get the last turns and `end`."""
    call = Call(service.models, start.tracks, **start.settings)
    feed.publish([call.start(f"twilio {' '.join(start.ids)}")])
    cut_short = None
    try:
        async with client.interruptible():
            while (message := await _message(client))["event"] != "stop":
                if message["event"] == "media":  # keys, marks and whatever Twilio may add say nothing of speakers
                    await _hear(service, client, call, cost, feed, *_media(message, start.tracks))
    except WebSocketDisconnect:
        cut_short = "the connection closed before Twilio's stop message"
        raise
    except Exception as error:
        ending = Ending.of(error)
        cut_short = str(ending)
        raise ending from None
    finally:
        try:
            feed.publish(await call.finish(cut_short, LAST_WORDS_SECONDS if cut_short else math.inf))
        finally:
            for stream in call.streams:
                await stream.close()


async def _hear(
    service: Service, client: Client, call: Call, cost: Cost, feed: Feed, track: str, position: int, payload: bytes
) -> None:
    size = int(TURN_SECONDS * RATE)
    for start in range(0, len(payload), size):
        part, before, until = payload[start : start + size], time.perf_counter(), call.seconds
        lines, seconds = call.hear(track, position + start, part), len(part) / RATE
        feed.publish(lines)
        cost.add(time.perf_counter() - before, min(seconds, call.seconds - until), 1 + len(lines))
        cost.words_behind = any(stream.words_behind for stream in call.streams)
        service.metrics.add("audio_seconds", seconds)
        client.heard_at = time.monotonic()
        await client.share(seconds)
        while any(stream.congested for stream in call.streams):
            await asyncio.sleep(POLL_SECONDS)


async def _message(client: Client) -> dict[str, Any]:
    message = await client.receive()
    if isinstance(message, bytes) or not isinstance(message.get("event"), str):
        raise IndexerError('each frame from Twilio is JSON text with an "event"; raw audio goes to /v1/listen')
    return message


def _media(message: dict[str, Any], tracks: list[str]) -> tuple[str, int, bytes]:
    """The track, the position in samples, and the audio."""
    media = message["media"] if isinstance(message.get("media"), dict) else {}
    if (track := media.get("track")) not in tracks:
        raise IndexerError(f'"media" must be of the track {" or ".join(tracks)}')
    if not re.fullmatch("[0-9]{1,9}", stamp := str(media.get("timestamp"))) or int(stamp) > MAX_TIMESTAMP:
        raise IndexerError('"timestamp" must be the milliseconds since the stream began, up to 48 hours')
    try:
        return track, int(stamp) * RATE // 1000, b64decode(media["payload"], validate=True)
    except (KeyError, TypeError, ValueError):
        raise IndexerError('"payload" must be base64') from None
