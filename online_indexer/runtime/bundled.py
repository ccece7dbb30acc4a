"""The model and the demo recording, which ship with the package."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def bundled(relative: str) -> Path:
    """Find a shipped file: inside the package in a wheel, beside it in a checkout."""
    installed = _PACKAGE / relative
    return installed if installed.exists() else _PACKAGE.parent / relative
