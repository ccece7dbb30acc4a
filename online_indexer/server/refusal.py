"""Saying no over HTTP, which is also how a WebSocket is refused before it opens."""

from starlette.responses import JSONResponse

RETRY_SECONDS = 5

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": str(RETRY_SECONDS)}}


class Refusal(Exception):
    """`reason` is one of `metrics.REFUSALS`, if the refusal is to be counted."""

    def __init__(self, status: int, message: str, reason: str | None = None) -> None:
        super().__init__(message)
        self.status, self.reason = status, reason

    def response(self) -> JSONResponse:
        return JSONResponse({"type": "error", "message": str(self)}, self.status, _HEADERS.get(self.status))
