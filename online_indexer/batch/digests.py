"""Telling files apart by their content."""

import hashlib
import os
import zlib
from pathlib import Path

from online_indexer.audio.file import open_file
from online_indexer.runtime.errors import IndexerError

SAMPLED = 2**20  # bytes from the middle of a recording that its digest covers
DIGITS = 16
TRIED = 2**16  # bytes of that middle that are tried for silence
SILENT_SHARE = 0.1  # silence compresses to less than this share of its size


def source_digest(path: Path) -> str:
    """Of a file's size and its middle, which is quick for any length.

    Tracks of one length can all be silent there. The checksum of such a file is therefore added to its digest.
    """
    with open_file(path) as file:
        try:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(size - SAMPLED, 0) // 2)
            middle = file.read(SAMPLED)
        except OSError as error:
            raise _unreadable(path, error) from error
    digest = hashlib.sha256(b"%d " % size + middle).hexdigest()[:DIGITS]
    return digest + checksum(path) if size > SAMPLED and _is_silent(middle) else digest


def without_checksum(digest: str | None) -> str:
    """The part that every digest of a file has. Older logs and indexes state only this, even of a silent middle."""
    return (digest or "")[:DIGITS]


def digests_agree(one: object, other: object) -> bool:
    """Whether both are stated, and can be of the same file."""
    if not (isinstance(one, str) and isinstance(other, str) and one and other):
        return False
    return one in (other, without_checksum(other)) or other == without_checksum(one)


def checksum(path: Path) -> str:
    """Of every byte, so that it shows any change."""
    with open_file(path) as file:
        try:
            return hashlib.file_digest(file, "sha256").hexdigest()[:DIGITS]
        except OSError as error:
            raise _unreadable(path, error) from error


def _is_silent(content: bytes) -> bool:
    """In any format, silence is a few bytes over and over. Only the start is tried, as compressing sound is slow."""
    start = content[:TRIED]
    return len(zlib.compress(start, 1)) < SILENT_SHARE * len(start)


def _unreadable(path: Path, error: OSError) -> IndexerError:
    return IndexerError(f"cannot read {path} ({error.strerror}): check the file")
