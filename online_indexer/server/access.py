"""Who may use the server: the checks of Host, Origin and token that come before every route."""

import hmac
import re
from base64 import b64encode
from hashlib import sha256
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from online_indexer.server.metrics import Metrics
from online_indexer.server.options import Options, is_loopback
from online_indexer.server.refusal import Refusal

SUBPROTOCOL, TOKEN_SUBPROTOCOL = "online-indexer", "token."  # a browser's WebSocket can set no other header
TWILIO_PATHS = ("/v1/twilio", "/v1/twilio/")  # which check for themselves, as the token may come in a message

_OPEN_PATHS = ("/", "/healthz", "/docs", "/openapi.json", *TWILIO_PATHS)
_OPEN_FOLDERS = ("/page/", "/swagger/")


class Guard:
    """Middleware that makes the checks, and answers and counts every `Refusal`, its own or a route's."""

    def __init__(self, app: ASGIApp, options: Options, metrics: Metrics) -> None:
        self._app, self._options, self._metrics = app, options, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            self._check(HTTPConnection(scope))
            await self._app(scope, receive, send)
        except Refusal as refusal:
            if refusal.reason:
                self._metrics.add(refusal.reason)
            await refusal.response()(scope, receive, send)

    def _check(self, request: HTTPConnection) -> None:
        path, headers = request.scope["path"], request.headers
        if not self._is_our_name(host := headers.get("host", "")):
            raise Refusal(403, "the server does not go by this name: start it with --allow-host NAME", "host")
        is_open = path in _OPEN_PATHS or path.startswith(_OPEN_FOLDERS)
        if (origin := headers.get("origin")) is None:  # a browser leaves it out for an image or a script
            foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_open
        else:
            foreign = origin.lower() not in (
                f"http://{host.lower()}",
                f"https://{host.lower()}",
                *self._options.origins,
            )
        if foreign:
            raise Refusal(403, "another site's page may not use the server: start it with --allow-origin URL", "origin")
        if self._options.token and not is_open and not has_token(request, self._options):
            raise Refusal(401, "the token is missing or wrong: send it as Authorization: Bearer TOKEN", "token")

    def _is_our_name(self, host: str) -> bool:
        """DNS rebinding can give another site the server's origin under a name, but never under an address."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            if is_loopback(name) or name in (self._options.host.lower(), *self._options.hosts):
                return True
            return bool(ip_address(name) and self._options.token)
        except ValueError:
            return False


def has_token(request: HTTPConnection, options: Options) -> bool:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer" and matches(given.strip(), options.token):
        return True
    expected = options.token and TOKEN_SUBPROTOCOL + options.token.encode().hex()
    return any(matches(offered, expected) for offered in request.scope.get("subprotocols", ()))


def signed_by_twilio(request: HTTPConnection, options: Options) -> bool:
    """Twilio signs the stream's URL with the account's auth token: with or without its port, and a final slash."""
    if not options.twilio_token:
        return False
    host = request.headers["host"]
    name = re.sub(r":[0-9]+$", "", host)
    urls = [f"wss://{each}{path}" for each in {host, name, f"{name}:443"} for path in TWILIO_PATHS]
    signatures = (hmac.digest(options.twilio_token.encode(), url.encode(), "sha1") for url in urls)
    return any(matches(request.headers.get("x-twilio-signature"), b64encode(each).decode()) for each in signatures)


def matches(given: object, secret: str | None) -> bool:
    """In constant time. Hashing first hides the secret's length too."""
    if not (secret and isinstance(given, str)):
        return False
    return hmac.compare_digest(*(sha256(text.encode(errors="surrogatepass")).digest() for text in (given, secret)))
