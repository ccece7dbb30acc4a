"""Optional dependencies."""

import importlib
from types import ModuleType

from online_indexer.runtime.errors import IndexerError


def import_extra(module: str, extra: str, purpose: str = "this") -> ModuleType:
    """Import a module that comes with one of the package's extras, or say how to get it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise IndexerError(
            f'{purpose} needs the {extra} extra: run pip install ".[{extra}]" in the online-indexer checkout'
        ) from error
