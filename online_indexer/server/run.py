"""Open the port, and serve until a signal comes."""

import socket
from collections.abc import Callable
from contextlib import suppress

from online_indexer.runtime.errors import IndexerError
from online_indexer.server.metrics import Metrics
from online_indexer.server.options import Options
from online_indexer.server.supervisor import Supervisor

BACKLOG = 2048
MACOS_OPEN_FILES = 10_240  # its hard limit claims to be infinite, and cannot be asked for


def run(options: Options, say: Callable[[str], None]) -> None:
    if options.workers > 1 and not hasattr(socket, "send_fds"):
        raise IndexerError("--workers does not work on this system: start several servers, each with its own --port")
    _allow_more_open_files()
    with _listener(options) as listener:
        host, port = listener.getsockname()[:2]

        def ready() -> None:
            say(f"serving at http://{f'[{host}]' if ':' in host else host}:{port}")

        if options.workers > 1:
            Supervisor(options, listener, say).run(ready)
            return
        from online_indexer.server.service import Service
        from online_indexer.server.switchboard import Switchboard
        from online_indexer.server.worker import Worker

        Worker(Service(options, Metrics(1), Switchboard()), ready).run([listener])


def _allow_more_open_files() -> None:
    """The usual soft limit is 1,024 or less. Windows has none."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = max(soft, MACOS_OPEN_FILES) if hard == resource.RLIM_INFINITY else hard
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _listener(options: Options) -> socket.socket:
    """Connections inherit its options."""
    family = socket.AF_INET6 if ":" in options.host else socket.AF_INET
    try:
        listener = socket.create_server((options.host, options.port), family=family, backlog=BACKLOG)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0] if error.errno and error.errno > 0 else "no such address"
        raise IndexerError(
            f"cannot listen on {options.host}, port {options.port} ({cause}): choose another --host or --port"
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if hasattr(socket, "TCP_USER_TIMEOUT"):  # or a client that never reads would keep a closed socket for ever
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, int(1000 * min(options.idle + 10, 86_400)))
    return listener
