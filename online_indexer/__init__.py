"""Who is speaking, live, on an ordinary CPU."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from online_indexer.runtime.errors import IndexerError

if TYPE_CHECKING:
    from online_indexer.engine import Engine
    from online_indexer.indexer import Indexer
    from online_indexer.library.library import Library
    from online_indexer.offline import diarize
    from online_indexer.output.log import read_log
    from online_indexer.output.timeline import Timeline

__all__ = ["Engine", "Indexer", "IndexerError", "Library", "Timeline", "diarize", "read_log"]

_MODULES = {
    "Engine": "engine",
    "Indexer": "indexer",
    "Library": "library.library",
    "Timeline": "output.timeline",
    "diarize": "offline",
    "read_log": "output.log",
}


def __getattr__(name: str) -> Any:
    """Import NumPy only when it is needed: the command line must set its threads first."""
    if name in _MODULES:
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
