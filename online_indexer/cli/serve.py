"""`online-indexer serve`."""

import os
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from online_indexer.cli.notes import note
from online_indexer.cli.options import with_settings
from online_indexer.cli.transcribe import AsrModel, Language, Transcribe, Vocabulary, word_options
from online_indexer.runtime.extras import import_extra
from online_indexer.runtime.settings import Settings
from online_indexer.server.options import (
    STREAMS_PER_WORKER,
    TOKEN_VARIABLE,
    TRANSCRIBED_STREAMS_PER_WORKER,
    TWILIO_VARIABLE,
    Options,
)
from online_indexer.words import LIVE_MODEL

_MODULES = ("prometheus_client", "python_multipart", "starlette", "swagger_ui_bundle", "uvicorn", "websockets")
_STREAMS = f"by default {STREAMS_PER_WORKER} a worker, or {TRANSCRIBED_STREAMS_PER_WORKER} with --transcribe"


def _access(flag: str, metavar: str, purpose: str) -> Any:
    return Option(flag, metavar=metavar, help=purpose, rich_help_panel="Access")


def _limit(flag: str, metavar: str, purpose: str, least: int | None = None) -> Any:
    return Option(flag, metavar=metavar, help=purpose, min=least, rich_help_panel="Limits")


@with_settings
def serve(
    host: Annotated[
        str, Option(metavar="ADDRESS", help=f"Any but loopback needs a token in ${TOKEN_VARIABLE}.")
    ] = Options.host,
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes any that is free.")] = Options.port,
    workers: Annotated[int, Option(metavar="N", min=1, max=256, help="Processes; each uses one core.")] = 1,
    transcribe: Transcribe = False,
    asr_model: AsrModel = None,
    language: Language = None,
    vocabulary: Vocabulary = None,
    *,
    settings: Settings,
    library: Annotated[Path | None, _access("--library", "FILE", "Tell clients the names of these voices.")] = None,
    allow_host: Annotated[
        list[str] | None, _access("--allow-host", "NAME", "A name by which clients reach the server; repeatable.")
    ] = None,
    allow_origin: Annotated[
        list[str] | None, _access("--allow-origin", "URL", "A site whose pages may use the server; repeatable.")
    ] = None,
    max_streams: Annotated[int | None, _limit("--max-streams", "N", f"At once; {_STREAMS}.", 1)] = None,
    max_load: Annotated[
        float, _limit("--max-load", "SHARE", "Refuse a stream that would take a worker past this share of a core.")
    ] = Options.max_load,
    max_upload: Annotated[float, _limit("--max-upload", "MB", "The largest file.")] = Options.max_upload,
    idle: Annotated[float, _limit("--idle", "SECONDS", "Close a stream without audio for so long.")] = Options.idle,
) -> None:
    """Serve many live streams: a WebSocket, Twilio's calls, uploads and a page for the browser."""
    options = Options(
        settings,
        host,
        port,
        workers,
        token=os.environ.pop(TOKEN_VARIABLE, "").strip() or None,  # so that no child process inherits it
        twilio_token=os.environ.pop(TWILIO_VARIABLE, "").strip() or None,
        hosts=tuple(name.lower() for name in allow_host or ()),
        origins=tuple(origin.lower().removesuffix("/") for origin in allow_origin or ()),
        library=library,
        words=word_options(transcribe, asr_model, language, vocabulary, LIVE_MODEL),
        max_streams=max_streams,
        max_load=max_load,
        max_upload=max_upload,
        idle=idle,
    )
    for module in _MODULES:
        import_extra(module, "server", "serve")
    from online_indexer.server.run import run

    run(options, note)
