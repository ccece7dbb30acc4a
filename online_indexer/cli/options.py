"""Options that several commands share. `Settings` checks their values."""

from pathlib import Path
from typing import Annotated

from typer import Option

from online_indexer.runtime.settings import ENGINES, MAX_LATENCY, MIN_LATENCY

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
    Path | None, Option("--model", metavar="FILE", help="Your own model, made by train.", rich_help_panel=_INDEXING)
]
Segmenter = Annotated[
    Path | None,
    Option("--segmenter", metavar="FILE", help="A local ONNX segmenter.", rich_help_panel=_INDEXING),
]
Embedder = Annotated[
    Path | None,
    Option(
        "--embedder",
        metavar="FILE",
        envvar="ONLINE_INDEXER_EMBEDDER",
        help="A local ONNX speaker embedder.",
        rich_help_panel=_INDEXING,
    ),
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
