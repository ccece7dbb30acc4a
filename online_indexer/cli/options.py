"""Options that several commands share. `Settings` checks their values."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from online_indexer.runtime.settings import (
    ENGINES,
    LIVE_ENGINES,
    MAX_LATENCY,
    MIN_LATENCY,
    MODEL_FILES,
    ModelFiles,
    Settings,
)

_INDEXING, _LIBRARY = "Indexing", "Known voices"

Engine = Annotated[
    str,
    Option(
        "--engine",
        metavar="|".join(ENGINES),
        help="gmm is the lightest; the others need the neural extra.",
        rich_help_panel=_INDEXING,
    ),
]
LiveEngine = Annotated[
    str,
    Option(
        "--engine",
        metavar="|".join(LIVE_ENGINES),
        help="hybrid and neural need the neural extra. classic is a published system of 2007, and far less accurate.",
        rich_help_panel=_INDEXING,
    ),
]
Latency = Annotated[
    float,
    Option(
        "--latency",
        metavar="SECONDS",
        help=f"How long a live label may wait, from {MIN_LATENCY} to {MAX_LATENCY:g}.",
        rich_help_panel=_INDEXING,
    ),
]
Speakers = Annotated[
    int | None, Option("--speakers", metavar="N", help="The number of speakers, if known.", rich_help_panel=_INDEXING)
]
MaxSpeakers = Annotated[
    int | None, Option("--max-speakers", metavar="N", help="At most this many speakers.", rich_help_panel=_INDEXING)
]
Model = Annotated[
    Path | None,
    Option(
        "--model", metavar="FILE", help="Your own model, made by train, for gmm and hybrid.", rich_help_panel=_INDEXING
    ),
]
Segmenter = Annotated[
    Path | None,
    Option(
        "--segmenter", metavar="FILE", help="A local ONNX segmenter, for hybrid and neural.", rich_help_panel=_INDEXING
    ),
]
Embedder = Annotated[
    Path | None,
    Option(
        "--embedder",
        metavar="FILE",
        help="A local ONNX speaker embedder, for neural; by default $ONLINE_INDEXER_EMBEDDER.",
        rich_help_panel=_INDEXING,
    ),
]
TuningFile = Annotated[
    Path | None,
    Option("--tuning", metavar="FILE", help="Your own tuning, made by tune.", rich_help_panel=_INDEXING),
]
Channel = Annotated[
    int | None,
    Option("--channel", metavar="N", min=1, help="Hear only this channel, counted from 1; by default all are heard."),
]
LibraryPath = Annotated[
    Path | None,
    Option(
        "--library",
        metavar="FILE",
        help="The library of known voices; by default $ONLINE_INDEXER_LIBRARY, or the one in your data folder.",
        rich_help_panel=_LIBRARY,
    ),
]
Anonymous = Annotated[bool, Option("--anonymous", help="Recognise nobody.", rich_help_panel=_LIBRARY)]
Enroll = Annotated[
    bool, Option("--enroll", help="At the end, enrol the speakers whom you named with n.", rich_help_panel=_LIBRARY)
]

SETTINGS_OPTIONS = {  # by the field of `Settings` that each sets
    "engine": Engine,
    "latency": Latency,
    "speakers": Speakers,
    "max_speakers": MaxSpeakers,
    "model": Model,
    "segmenter": Segmenter,
    "embedder": Embedder,
    "tuning": TuningFile,
}


_Command = Callable[..., None]


def with_settings(command: _Command) -> _Command:
    """Show Typer the indexing options in place of a command's keyword-only `settings`, and pass them as one."""
    return _gathering("settings", Settings, list(SETTINGS_OPTIONS))(command)


def with_live_settings(command: _Command) -> _Command:
    """The same for a command that can also run the classic engine."""
    return _gathering("settings", Settings, list(SETTINGS_OPTIONS), engine=LiveEngine)(command)


def with_offline_settings(command: _Command) -> _Command:
    """The same for a finished recording, which has no latency."""
    return _gathering("settings", Settings, [name for name in SETTINGS_OPTIONS if name != "latency"])(command)


def with_model_files(command: _Command) -> _Command:
    """The same for a keyword-only `own`, which gets the four model files."""
    return _gathering("own", ModelFiles, list(MODEL_FILES))(command)


def with_voice_files(command: _Command) -> _Command:
    """The same for a command that only compares voices, and so takes no segmenter."""
    return _gathering("own", ModelFiles, [name for name in MODEL_FILES if name != "segmenter"])(command)


def _gathering(
    parameter: str, record: type[ModelFiles], names: list[str], **replaced: Any
) -> Callable[[_Command], _Command]:
    options = SETTINGS_OPTIONS | replaced

    def decorate(command: _Command) -> _Command:
        @wraps(command)
        def gathered(**given: Any) -> None:
            chosen = record(**{name: given.pop(name) for name in names})
            command(**{parameter: chosen}, **given)

        parameters = list(inspect.signature(command).parameters.values())
        place = [each.name for each in parameters].index(parameter)
        parameters[place : place + 1] = [
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=getattr(record, name), annotation=options[name]
            )
            for name in names
        ]
        gathered.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        gathered.__annotations__ = {each.name: each.annotation for each in parameters}
        return gathered

    return decorate
