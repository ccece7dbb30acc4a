"""Noticing that a file has changed since it was indexed."""

from pathlib import Path
from typing import Literal, NamedTuple

from online_indexer.runtime.errors import IndexerError

FileState = Literal["unchanged", "changed", "missing"]


class Stamp(NamedTuple):
    """What an index was made of, and by which model. It is stale once any of this changes."""

    fingerprint: str
    size: int
    modified: int

    @classmethod
    def of(cls, path: Path, fingerprint: str) -> "Stamp":
        try:
            status = path.stat()
        except OSError as error:
            raise IndexerError(f"cannot read {path} ({error.strerror}): check the path") from error
        return cls(fingerprint, status.st_size, status.st_mtime_ns)

    def state_of(self, path: Path) -> FileState:
        """Whether the file is still the one that was indexed."""
        try:
            return "unchanged" if self == self.of(path, self.fingerprint) else "changed"
        except IndexerError:
            return "missing"
