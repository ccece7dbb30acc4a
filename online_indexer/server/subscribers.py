"""/v1/streams/ID/events: a call's events, over a WebSocket or as server-sent events."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import aclosing, contextmanager, suppress

from starlette.requests import HTTPConnection
from starlette.responses import Response
from starlette.types import Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketDisconnect

from online_indexer.runtime.errors import IndexerError
from online_indexer.server.client import GOODBYE_SECONDS, REFUSED, STOPPING, Client, Ending, error_line
from online_indexer.server.disconnection import while_connected
from online_indexer.server.refusal import Refusal
from online_indexer.server.service import Service
from online_indexer.server.switchboard import ID, Line, Lines

SUBSCRIBERS_PER_STREAM = 4  # times the limit of streams, for all calls together
HEARTBEAT_SECONDS = 10.0  # so that proxies keep a quiet call's response open
LOOKUP_SECONDS = 3.0  # for the workers to find the call of a subscriber who comes back

_HEADERS = [(b"content-type", b"text/event-stream"), (b"x-accel-buffering", b"no")]


async def subscribe(socket: WebSocket) -> None:
    service: Service = socket.app.state.service
    with _subscription(socket), suppress(WebSocketDisconnect):
        await (client := Client(socket)).accept()
        lines = service.switchboard.follow(socket.path_params["id"], service.options.idle)
        await client.close(await _serve(service, lines, socket.receive, lambda line: socket.send_text(line.text)))


class EventSource:
    """An ASGI endpoint, so that the subscription is counted for exactly as long as the response lasts."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        service: Service = (request := HTTPConnection(scope)).app.state.service

        async def write(text: str, more: bool = True) -> None:
            await send({"type": "http.response.body", "body": text.encode(), "more_body": more})

        async def beat() -> None:
            while True:
                await asyncio.sleep(min(HEARTBEAT_SECONDS, service.options.idle / 2))
                await write(": heartbeat\n\n")

        with _subscription(request), suppress(TimeoutError):
            if not (lines := await _unseen_lines(service, request)):
                await Response(status_code=204)(scope, receive, send)  # which stops a browser from reconnecting
                return
            await send({"type": "http.response.start", "status": 200, "headers": _HEADERS})
            beating = asyncio.create_task(beat())
            try:
                ending = await _serve(
                    service, lines, receive, lambda line: write(f"id: {line.number}\ndata: {line.text}\n\n")
                )
            finally:
                beating.cancel()
            last = f"data: {error_line(str(ending))}\n\n" if ending else ""
            await asyncio.wait_for(write(last, more=False), GOODBYE_SECONDS)


async def _unseen_lines(service: Service, request: HTTPConnection) -> Lines | None:
    """The lines after the subscriber's `Last-Event-ID`, if it gives one. None if it has had the call's end."""
    id = request.path_params["id"]
    if not (last := request.headers.get("last-event-id")):
        return service.switchboard.follow(id, service.options.idle)
    if not (last.isdecimal() and len(last) < 10):
        raise Refusal(400, "Last-Event-ID must be the id of an event, which is a whole number")
    lines = service.switchboard.follow(id, LOOKUP_SECONDS, since=int(last))
    try:
        seen = await anext(lines)
    except IndexerError as error:
        raise Refusal(404, f"the events after {last} are not here: {error}") from None
    if seen.is_end:
        await lines.aclose()
        return None
    return lines


@contextmanager
def _subscription(request: HTTPConnection) -> Iterator[None]:
    service: Service = request.app.state.service
    if not ID.fullmatch(request.path_params["id"]):
        raise Refusal(404, "the ID must be a call's streamSid or callSid")
    if service.metrics.total("subscribers") >= (limit := SUBSCRIBERS_PER_STREAM * service.options.stream_limit):
        raise Refusal(503, f"the server has its limit of {limit} subscribers; try again later", "capacity")
    service.metrics.add("subscribers")
    try:
        yield
    finally:
        service.metrics.add("subscribers", -1)


async def _serve(
    service: Service, lines: Lines, receive: Receive, send: Callable[[Line], Awaitable[None]]
) -> Ending | None:
    """Send the call's lines, and return what went wrong, if anything did."""
    idle = service.options.idle

    async def deliver() -> bool:
        async with aclosing(lines):
            async for line in lines:
                async with asyncio.timeout(idle):
                    await send(line)
        return True

    try:
        whole = await while_connected(receive, service.stopped, deliver())
    except TimeoutError:
        return Ending(REFUSED, f"the subscriber read no events for {idle:g} s")
    except IndexerError as error:
        return Ending(REFUSED, str(error))
    return None if whole else Ending(*STOPPING)  # or the subscriber has gone
