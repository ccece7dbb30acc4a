"""Work that is given up when whoever asked for it has gone, or the server has stopped."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from starlette.types import Receive

T = TypeVar("T")


async def while_connected(receive: Receive, stopped: asyncio.Event, work: Coroutine[Any, Any, T]) -> T | None:
    """The result, or None if the work was given up. Whatever else the client sends meanwhile is dropped."""

    async def disconnection() -> None:
        while not (await receive())["type"].endswith(".disconnect"):
            await asyncio.sleep(0)

    working = asyncio.create_task(work)
    tasks: list[asyncio.Task[Any]] = [working, *map(asyncio.create_task, (disconnection(), stopped.wait()))]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    return None if working.cancelled() else working.result()
