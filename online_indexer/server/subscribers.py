"""/v1/streams/ID/events: a call's events, over a WebSocket or as server-sent events."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import aclosing, contextmanager, suppress

from starlette.requests import HTTPConnection
from starlette.types import Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketDisconnect

from online_indexer.runtime.errors import IndexerError
from online_indexer.server.client import GOODBYE_SECONDS, REFUSED, STOPPING, Client, Ending, error_line
from online_indexer.server.disconnection import while_connected
from online_indexer.server.refusal import Refusal
from online_indexer.server.service import Service
from online_indexer.server.switchboard import ID

SUBSCRIBERS_PER_STREAM = 4  # times the limit of streams, for all calls together

_HEADERS = [(b"content-type", b"text/event-stream"), (b"x-accel-buffering", b"no")]


async def subscribe(socket: WebSocket) -> None:
    with _subscription(socket), suppress(WebSocketDisconnect):
        await (client := Client(socket)).accept()
        await client.close(await _serve(socket, socket.receive, socket.send_text))


class EventSource:
    """An ASGI endpoint, so that the subscription is counted for exactly as long as the response lasts."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def write(line: str, more: bool = True) -> None:
            body = f"data: {line}\n\n" if line else ""
            await send({"type": "http.response.body", "body": body.encode(), "more_body": more})

        with _subscription(request := HTTPConnection(scope)), suppress(TimeoutError):
            await send({"type": "http.response.start", "status": 200, "headers": _HEADERS})
            ending = await _serve(request, receive, write)
            await asyncio.wait_for(write(error_line(str(ending)) if ending else "", more=False), GOODBYE_SECONDS)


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


async def _serve(request: HTTPConnection, receive: Receive, send: Callable[[str], Awaitable[None]]) -> Ending | None:
    """Send the call's lines, and return what went wrong, if anything did."""
    service: Service = request.app.state.service
    idle = service.options.idle

    async def deliver() -> bool:
        async with aclosing(service.switchboard.follow(request.path_params["id"], idle)) as lines:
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
