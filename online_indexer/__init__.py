"""Who is speaking, live, on an ordinary CPU."""

from typing import TYPE_CHECKING, Any

from online_indexer.runtime.errors import IndexerError

if TYPE_CHECKING:
    from online_indexer.indexer import Indexer

__all__ = ["Indexer", "IndexerError"]


def __getattr__(name: str) -> Any:
    """Import NumPy only when it is needed: the command line must set its threads first."""
    if name == "Indexer":
        from online_indexer.indexer import Indexer

        return Indexer
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
