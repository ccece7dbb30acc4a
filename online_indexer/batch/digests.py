"""Telling files apart by their content."""

import hashlib
import os
from pathlib import Path

from online_indexer.audio.file import open_file
from online_indexer.runtime.errors import IndexerError

SAMPLED = 2**20  # bytes from the middle of a recording that its digest covers
DIGITS = 16


def source_digest(path: Path) -> str:
    """Of a file's size and its middle: enough to tell recordings apart, and quick for any length."""
    with open_file(path) as file:
        try:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(size - SAMPLED, 0) // 2)
            return hashlib.sha256(b"%d " % size + file.read(SAMPLED)).hexdigest()[:DIGITS]
        except OSError as error:
            raise _unreadable(path, error) from error


def checksum(path: Path) -> str:
    """Of every byte, so that it shows any change."""
    with open_file(path) as file:
        try:
            return hashlib.file_digest(file, "sha256").hexdigest()[:DIGITS]
        except OSError as error:
            raise _unreadable(path, error) from error


def _unreadable(path: Path, error: OSError) -> IndexerError:
    return IndexerError(f"cannot read {path} ({error.strerror}): check the file")
