"""Numbers that clients give as text: in a query string, or as a call's custom parameters."""

from collections.abc import Mapping
from typing import Any

from online_indexer.runtime.errors import IndexerError

_FRACTIONAL = ("latency", "flush_after")  # the others are whole numbers


def numbers(given: Mapping[str, Any], *names: str) -> dict[str, Any]:
    """Those of `names` that are given. Whoever uses them checks their ranges."""
    found = {}
    for name in names:
        if name in given:
            try:
                found[name] = (float if name in _FRACTIONAL else int)(str(given[name]))
            except ValueError:
                kind = "number" if name in _FRACTIONAL else "whole number"
                raise IndexerError(f"{name} must be a {kind}, not {given[name]!r:.40}") from None
    return found


def check_names(given: Mapping[str, Any], *names: str) -> None:
    """A mistyped parameter would otherwise give a wrong answer in silence."""
    for name in given:
        if name not in names:
            raise IndexerError(f"there is no parameter {name!r:.40}: give {', '.join(names)}")
