"""Files that take the place of indexed ones: those that were moved or renamed, and logs that the report saved."""

import operator
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import TypeVar

from online_indexer.batch.digests import digests_agree, source_digest
from online_indexer.batch.logs import start_of
from online_indexer.library.indexing import logged_source
from online_indexer.output.origin import source_name
from online_indexer.runtime.errors import IndexerError
from online_indexer.store.recordings import Entry
from online_indexer.store.stamps import Stamp
from online_indexer.store.transcripts import Transcript

SAVED_BY_REPORT = "-corrected"  # in the name of the log that report/editor.js downloads

_Indexed = TypeVar("_Indexed", Entry, Transcript)


def moved_recordings(new: Iterable[Path], entries: Sequence[Entry]) -> dict[Path, Path]:
    """The new path of each indexed recording that is missing, and is among the `new` files.

    It has the same digest, and the same name or time of modification. The digest alone is not enough, because it
    covers only a part of most files. An index of format 1 has no digest, and needs both others.
    """
    by_size, candidates = defaultdict(list), {}
    for entry in entries:
        by_size[entry.stamp.size].append(entry)
    for path in new:
        with suppress(IndexerError):  # a file that cannot be read is reported when its turn comes
            stamp = Stamp.of(path, "")
            alike = (each for each in by_size[stamp.size] if _has_name_or_time(each, path, stamp))
            if missing := [each for each in alike if each.file == "missing"]:
                digest = source_digest(path)
                candidates[path] = [
                    each
                    for each in missing
                    if digests_agree(each.digest, digest)
                    or (not each.digest and (each.path.name, each.stamp.modified) == (path.name, stamp.modified))
                ]
    return _paired(candidates)


def moved_logs(new: Iterable[Path], logs: Sequence[Transcript]) -> dict[Path, Path]:
    """The new path of each indexed log that is missing, and is among the `new` files.

    One that was also corrected has another size. It is known by its name and its recording's digest.
    """
    by_source, candidates = defaultdict(list), {}
    for log in logs:
        if log.file == "missing":
            by_source[log.source, log.digest].append(log)
    for path in new if by_source else []:
        with suppress(IndexerError):
            stamp = Stamp.of(path, "")
            candidates[path] = [
                each
                for each in by_source[logged_source(start_of(path))]
                if (each.stamp.size == stamp.size and _has_name_or_time(each, path, stamp))
                or (each.digest and each.path.name == path.name)
            ]
    return _paired(candidates)


def _has_name_or_time(indexed: Entry | Transcript, path: Path, stamp: Stamp) -> bool:
    """Renaming a file keeps its time of modification, and copying it to another disk keeps its name."""
    return indexed.path.name == path.name or indexed.stamp.modified == stamp.modified


def _paired(candidates: Mapping[Path, Sequence[_Indexed]]) -> dict[Path, Path]:
    """Each old path goes to one new path. Paths that end alike, in the name and then in the folders, go first."""
    pairs = [(each.path, new) for new, own in candidates.items() for each in own]
    moves: dict[Path, Path] = {}
    taken = set()
    for old, new in sorted(pairs, key=lambda pair: -_common_ending(*pair)):
        if old not in moves and new not in taken:
            moves[old] = new
            taken.add(new)
    return moves


def _common_ending(one: Path, other: Path) -> int:
    """How many of their last parts are the same."""
    return sum(takewhile(bool, map(operator.eq, reversed(one.parts), reversed(other.parts))))


def superseded_logs(logs: Sequence[Path]) -> dict[Path, Path]:
    """Each log of which the report has saved a copy that holds all of it and more, with the longest such copy."""
    if not any(SAVED_BY_REPORT in path.stem for path in logs):
        return {}
    by_run, superseded = defaultdict(list), dict[Path, Path]()
    for path in logs:
        if start := start_of(path):
            by_run[str(start.started_at), source_name(str(start.source), start.settings)].append(path)
    for paths in by_run.values():
        for copy in sorted(
            (path for path in paths if SAVED_BY_REPORT in path.stem), key=lambda path: path.stat().st_size
        ):
            superseded |= {path: copy for path in paths if path != copy and _continues(copy, path)}
    return superseded


def _continues(copy: Path, log: Path) -> bool:
    """The first line does not count, as the report leaves folders out of it."""
    try:
        longer, shorter = (path.read_bytes().partition(b"\n")[2] for path in (copy, log))
    except OSError:
        return False
    return len(longer) > len(shorter) and longer.startswith(shorter)
