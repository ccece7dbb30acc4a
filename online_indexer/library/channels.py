"""Indexing only the channel that a recording's log was made of, so that a person who was left out stays out."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from online_indexer.batch.digests import digests_agree, source_digest, without_checksum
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
        self._by_digest: dict[str, set[tuple[str, int | None]]] = defaultdict(set)  # each log's digest and channel
        for start in filter(None, map(start_of, {*logs, *(path.with_suffix(SUFFIX) for path in recordings)})):
            digest = str(start.settings.get("source_digest"))
            self._by_digest[without_checksum(digest)].add((digest, logged_channel(start.settings)))
        chosen = (channel for logs in self._by_digest.values() for _, channel in logs)
        self._any_choice = bool(self._indexed) or any(chosen)

    def of(self, recording: Path) -> int | None:
        """None if its logs have heard more than one channel between them. Without any log, an earlier choice holds."""
        if self._any_choice:
            with suppress(IndexerError):  # a file that cannot be read is reported when its turn comes
                if channels := self._channels(source_digest(recording)):
                    return next(iter(channels)) if len(channels) == 1 else None
        return self._indexed.get(recording)

    def outdated(self) -> list[Path]:
        """The indexed recordings that are still there, and of which the logs heard another channel than the index."""
        logged = (entry for entry in self._entries if self._any_choice and self._channels(entry.digest))
        return [each.path for each in logged if each.file != "missing" and self.of(each.path) != channel_in(each.stamp)]

    def _channels(self, digest: str | None) -> set[int | None]:
        logs = self._by_digest[without_checksum(digest)]
        return {channel for logged, channel in logs if digests_agree(logged, digest)}
