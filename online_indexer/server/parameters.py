"""Numbers that clients give as text: in a query string, or as a call's custom parameters."""

from collections.abc import Mapping
from typing import Any

from online_indexer.runtime.errors import IndexerError

_KINDS = {"rate": int, "channels": int, "latency": float, "speakers": int, "max_speakers": int}


def numbers(given: Mapping[str, Any], *names: str) -> dict[str, Any]:
    """Those of `names` that are given. Whoever uses them checks their ranges."""
    found = {}
    for name in names:
        if name in given:
            try:
                found[name] = _KINDS[name](str(given[name]))
            except ValueError:
                kind = "whole number" if _KINDS[name] is int else "number"
                raise IndexerError(f"{name} must be a {kind}, not {given[name]!r:.40}") from None
    return found


def check_names(given: Mapping[str, Any], *names: str) -> None:
    """A mistyped parameter would otherwise give a wrong answer in silence."""
    for name in given:
        if name not in names:
            raise IndexerError(f"there is no parameter {name!r:.40}: give {', '.join(names)}")
