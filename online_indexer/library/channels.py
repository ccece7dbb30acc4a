"""Indexing only the channel that a recording's log was made of, so that a person who was left out stays out."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from online_indexer.batch.digests import source_digest
from online_indexer.batch.logs import SUFFIX, start_of
from online_indexer.output.origin import logged_channel
from online_indexer.runtime.errors import IndexerError
from online_indexer.store.recordings import Entry
from online_indexer.store.stamps import Stamp


def with_channel(fingerprint: str, channel: int | None) -> str:
    """A stamp's fingerprint, which keeps the choice, and goes stale if that changes."""
    return f"{fingerprint}+channel{channel}" if channel else fingerprint


def channel_in(stamp: Stamp) -> int | None:
    found = re.search(r"\+channel(\d+)$", stamp.fingerprint)
    return int(found[1]) if found else None


class LoggedChannels:
    """The choices of channel in some logs, and in those that lie beside the recordings under the same names."""

    def __init__(self, logs: Iterable[Path], recordings: Iterable[Path], entries: Sequence[Entry]) -> None:
        self._entries = entries
        self._indexed = {entry.path: channel for entry in entries if (channel := channel_in(entry.stamp))}
        self._by_digest: dict[str | None, set[int | None]] = defaultdict(set)
        for start in filter(None, map(start_of, {*logs, *(path.with_suffix(SUFFIX) for path in recordings)})):
            self._by_digest[str(start.settings.get("source_digest"))].add(logged_channel(start.settings))
        self._any_choice = bool(self._indexed) or any(map(any, self._by_digest.values()))

    def of(self, recording: Path) -> int | None:
        """None if its logs have heard more than one channel between them. Without any log, an earlier choice holds."""
        if self._any_choice:
            with suppress(IndexerError):  # a file that cannot be read is reported when its turn comes
                if channels := self._by_digest.get(source_digest(recording)):
                    return next(iter(channels)) if len(channels) == 1 else None
        return self._indexed.get(recording)

    def outdated(self) -> list[Path]:
        """The indexed recordings that are still there, and of which the logs heard another channel than the index."""
        logged = (entry for entry in self._entries if self._any_choice and entry.digest in self._by_digest)
        return [each.path for each in logged if each.file != "missing" and self.of(each.path) != channel_in(each.stamp)]
