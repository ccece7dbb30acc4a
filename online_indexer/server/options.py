"""What whoever runs the server may choose, and the limits that are fixed."""

from dataclasses import dataclass, field
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.settings import Settings, refuse_classic
from online_indexer.words import WordOptions

TOKEN_VARIABLE, TWILIO_VARIABLE = "ONLINE_INDEXER_TOKEN", "TWILIO_AUTH_TOKEN"
MAX_FRAME_BYTES = 8 << 20
MAX_RESUME_BYTES = 128 << 20  # room for the largest stream's snapshot, in base64
STREAMS_PER_WORKER, TRANSCRIBED_STREAMS_PER_WORKER = 1000, 4


@dataclass(frozen=True)
class Options:
    settings: Settings = field(default_factory=Settings)
    host: str = "127.0.0.1"
    port: int = 8765
    workers: int = 1
    token: str | None = field(default=None, repr=False)
    twilio_token: str | None = field(default=None, repr=False)
    hosts: tuple[str, ...] = ()  # names by which clients may call the server
    origins: tuple[str, ...] = ()  # of other sites' pages that may use it
    library: Path | None = None
    words: WordOptions | None = None
    max_streams: int | None = None
    max_load: float = 0.72  # the share of its core that a worker may promise
    max_upload: float = 500.0  # MB
    idle: float = 60.0  # seconds

    def __post_init__(self) -> None:
        refuse_classic(self.settings.engine, "serve")
        refuse_classic(self.settings.engine, "run in the server")
        if self.token and not (self.token.isascii() and self.token.isprintable() and " " not in self.token):
            raise IndexerError(f"{TOKEN_VARIABLE} must be ASCII without spaces, so that a header can carry it")
        for name in (self.host, *self.hosts):
            if not (self.token or is_loopback(name)):
                raise IndexerError(
                    f"other machines could use the server as {name or 'any address'}: "
                    f"set {TOKEN_VARIABLE} to a long random secret first"
                )
        for name in self.hosts:
            if not name or set(name) & set(":/*"):
                raise IndexerError(f"--allow-host takes one name, such as calls.example.com, not {name!r}")
        for origin in self.origins:
            if not _is_origin(origin):
                raise IndexerError(f"--allow-origin takes one site, such as https://app.example.com, not {origin!r}")
        for name, value in (("--max-load", self.max_load), ("--max-upload", self.max_upload), ("--idle", self.idle)):
            if not 0 < value < 1e9:
                raise IndexerError(f"{name} must be a number above 0, not {value:g}")

    @property
    def stream_limit(self) -> int:
        """For all workers together."""
        each = TRANSCRIBED_STREAMS_PER_WORKER if self.words else STREAMS_PER_WORKER
        return self.max_streams or each * self.workers


def is_loopback(name: str) -> bool:
    try:
        return ip_address(name).is_loopback
    except ValueError:
        return name.lower() == "localhost"


def _is_origin(text: str) -> bool:
    try:
        parts = urlsplit(text)
    except ValueError:
        return False
    return bool(parts.hostname) and "*" not in text and text == f"{parts.scheme}://{parts.netloc}"
