"""The logs and RTTMs of finished recordings: where each goes, whether it is there, and writing it whole."""

import os
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from online_indexer.batch.digests import checksum, digests_agree, source_digest
from online_indexer.batch.folders import recordings_under
from online_indexer.batch.logs import start_of
from online_indexer.events import Event
from online_indexer.output import exports
from online_indexer.output.log import read_log, to_line
from online_indexer.output.timeline import Timeline
from online_indexer.runtime import files
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.files import real_path
from online_indexer.runtime.settings import Settings, flag_of


class Places(NamedTuple):
    """A recording, and where its results go."""

    audio: Path
    log: Path | None = None
    rttm: Path | None = None
    together: tuple[Path, ...] = ()  # all of its files, from `audio` on, if each is a channel

    @classmethod
    def named(cls, audio: Path, stem: Path) -> Self:
        return cls(audio, Path(f"{stem}.jsonl"), Path(f"{stem}.rttm"))

    @property
    def name(self) -> str:
        return " + ".join(map(str, self.together or [self.audio]))

    def check_free(self) -> None:
        """Raise now if a result could not be written, rather than after the work."""
        if self.log and self.rttm and real_path(self.log) == real_path(self.rttm):
            raise IndexerError("two outputs name the same file: give each its own")
        for path in filter(None, (self.log, self.rttm)):
            files.check_new(path)

    def earlier(self, engine: str, options: Mapping[str, object], checksums: Mapping[str, str]) -> Timeline | None:
        """The log that these options made of this recording, if any. Another raises, as it may hold corrections."""
        if not (self.log and os.path.lexists(self.log)):
            return None
        timeline, remedy = read_log(self.log), "remove it and its RTTM, or choose another --out"
        if not (timeline.start and timeline.end):
            raise IndexerError(f"{self.log} is not a whole log: {remedy}")
        logged: dict[str, Any] = {"engine": timeline.start.engine, "channel_mode": Settings.channel_mode}
        logged |= timeline.start.settings
        stated = logged["checksums"] if isinstance(logged.get("checksums"), dict) else {}  # older logs have none
        same_audio = digests_agree(logged.get("source_digest"), source_digest(self.audio))
        by_diarize = logged.get("latency") is None
        if not (same_audio and by_diarize) or ("source" in stated and stated["source"] != checksum(self.audio)):
            raise IndexerError(f"{self.log} was not made by diarize of {self.audio} as it is now: {remedy}")
        for name, value in {"engine": engine, **options}.items():
            if logged.get(name) != value:
                raise IndexerError(f"{self.log} was made with another choice of {flag_of(name)}: {remedy}")
        for name, value in checksums.items():
            if stated.get(name, value) != value:
                raise IndexerError(f"the file of {flag_of(name)} has changed since {self.log} was made: {remedy}")
        return timeline

    def write(self, events: Sequence[Event]) -> None:
        """The log comes first, as a missing RTTM can be made from it. An RTTM that says the same already may stay."""
        rttm = exports.rttm(Timeline(events), self.audio.stem)
        if self.rttm and os.path.lexists(self.rttm) and not _holds(self.rttm, rttm):
            raise files.taken(self.rttm)
        if self.log:
            _write(self.log, "".join(map(to_line, events)))
        self.complete(Timeline(events))

    def complete(self, timeline: Timeline) -> None:
        if self.rttm and not os.path.lexists(self.rttm):
            _write(self.rttm, exports.rttm(timeline, self.audio.stem))


def places_in(out: Path, paths: Sequence[Path]) -> list[Places]:
    """For files, and all recordings under folders, whose subfolders are kept. Each recording comes once.

    One that has a log keeps that log's name, whichever recordings have come or gone since.
    """
    found: dict[Path, tuple[Path, Path]] = {}
    for path in paths:
        for audio in recordings_under(path) if path.is_dir() else [path]:
            name = Path(audio.stem) if audio == path else audio.relative_to(path).with_suffix("")
            found.setdefault(real_path(audio), (audio, name))
    names = dict(found.values())
    for namesakes in _clashes(names):
        whole = {audio: Path(os.path.abspath(audio)) for audio in namesakes}  # noqa: PTH100, as links keep their names
        top = os.path.commonpath([path.parent for path in whole.values()])
        longer = {audio: path.relative_to(top) for audio, path in whole.items()}
        stems = {audio: name.with_suffix("") for audio, name in longer.items()}
        names |= longer if _clashes(stems) else stems
    taken = set(names.values())
    for audio, name in names.items():
        start = start_of(Path(f"{out / name}.jsonl"))
        if not (start and start.source == audio.name) and (earlier := _earlier_name(out, audio, taken)):
            names[audio] = earlier
            taken.add(earlier)
    for first, second, *_ in _clashes(names):
        raise IndexerError(f"{first} and {second} would both be saved as {out / names[first]}.jsonl: rename one")
    return [Places.named(audio, out / name) for audio, name in names.items()]


def _earlier_name(out: Path, audio: Path, taken: Container[Path]) -> Path | None:
    """The name of a recording's log from a run in which its name clashed with other recordings than now."""
    whole = Path(os.path.abspath(audio))  # noqa: PTH100, as links keep their names
    for folder in whole.parents:
        for name in (whole.relative_to(folder).with_suffix(""), whole.relative_to(folder)):
            if name not in taken and (start := start_of(Path(f"{out / name}.jsonl"))) and start.source == audio.name:
                with suppress(IndexerError):  # it is reported when its turn comes
                    if digests_agree(start.settings.get("source_digest"), source_digest(audio)):
                        return name
    return None


def _clashes(names: Mapping[Path, Path]) -> list[list[Path]]:
    """The groups of recordings that share a name, also on a disk that ignores case."""
    groups = defaultdict(list)
    for audio, name in names.items():
        groups[str(name).casefold()].append(audio)
    return [group for group in groups.values() if len(group) > 1]


def _holds(path: Path, text: str) -> bool:
    return path.is_file() and path.read_bytes() == text.encode(errors="replace")


def _write(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise IndexerError(f"cannot write {path} ({error.strerror}): choose another place") from error
    files.write(path, [text])
