"""One run of `index`: finding what is new or has changed, and storing each result as soon as it is there."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from online_indexer.audio.file import DAMAGED, TRUNCATED
from online_indexer.batch.folders import recordings_under
from online_indexer.batch.logs import is_log, logs_under
from online_indexer.batch.recording import AudioInput
from online_indexer.batch.workers import attempts, in_this_process, on_cores
from online_indexer.engine import Engine
from online_indexer.library.channels import LoggedChannels, with_channel
from online_indexer.library.indexing import (
    Transcribing,
    calibration_fingerprint,
    index_log,
    index_recording,
    stamp_fingerprint,
)
from online_indexer.library.moves import moved_logs, moved_recordings, superseded_logs
from online_indexer.library.sources import link_transcripts
from online_indexer.library.transcripts import lend_names
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.files import real_path
from online_indexer.store.recordings import Archive
from online_indexer.store.stamps import Stamp
from online_indexer.store.transcripts import Transcripts
from online_indexer.words import WordOptions

_Result = TypeVar("_Result")


class Indexed(NamedTuple):
    indexed: list[Path]  # recordings and logs
    unchanged: list[Path]
    failed: list[IndexerError]
    truncated: dict[Path, float]  # of the indexed, those that were cut short, with the seconds that were read
    damaged: list[Path]  # those of which parts could not be decoded
    logs: dict[Path, int]  # those that are logs, with their numbers of words
    transcribed: list[Path]
    left_out: dict[Path, list[str]]  # of the indexed, those with audio that was not heard: which, and why
    moved: dict[Path, Path]  # the new path of each file that was indexed under another
    superseded: dict[Path, Path]  # the logs that are left out, each with the corrected copy that holds all of it


class Update:
    def __init__(
        self,
        library: Path,
        paths: Sequence[Path],
        jobs: int,
        scheduler: str | None,
        progress: Callable[[Indexed, int], object] | None,
    ) -> None:
        """Without `paths`, it takes all that was indexed before."""
        self.outcome = Indexed([], [], [], {}, [], {}, [], {}, {}, {})
        self._library, self._archive, self._transcripts = library, Archive(library), Transcripts(library)
        self._jobs, self._scheduler, self._progress, self._due = jobs, scheduler, progress, 0
        self.recordings, self.logs = _files_in(paths)
        if paths and library.exists():
            self._follow_moves()
        self._entries = self._archive.listed() if library.exists() else []
        self._stamps = {each.path: each.stamp for each in self._transcripts.listed()} if library.exists() else {}
        indexed_logs = [path for path, stamp in self._stamps.items() if not stamp.fingerprint]
        if not paths:
            self.recordings = list(dict.fromkeys(entry.path for entry in self._entries))
            self.logs = indexed_logs
        if not (self.recordings or self.logs):
            raise IndexerError("there is nothing to index: give recordings or logs, or a folder that holds some")
        self.outcome.superseded.update(superseded_logs(list(dict.fromkeys([*self.logs, *indexed_logs]))))
        logged = LoggedChannels([*self.logs, *indexed_logs], self.recordings, self._entries)
        self.recordings = list(dict.fromkeys([*self.recordings, *logged.outdated()]))
        self._channels = {path: logged.of(path) for path in self.recordings}

    def _follow_moves(self) -> None:
        """A file that was moved or renamed keeps all that is stored of it, which may have taken hours to make."""
        entries, transcripts = self._archive.listed(), self._transcripts.listed()
        known = {*(entry.path for entry in entries), *(each.path for each in transcripts)}
        recordings, logs = ([path for path in paths if path not in known] for paths in (self.recordings, self.logs))
        moves = moved_recordings(recordings, entries) | moved_logs(logs, [each for each in transcripts if each.is_log])
        if moves:
            self._archive.move(moves)
            self.outcome.moved.update(moves)

    def run(self, engine: Engine | None, words: WordOptions | None) -> None:
        """`engine` may be None if there are no recordings. With `words`, those that have none yet are transcribed."""
        logs = self._changed([path for path in self.logs if path not in self.outcome.superseded], self._stamps, "")
        recordings = self._changed_recordings(engine) if engine else []
        transcribing = None
        if engine and words:
            alone = in_this_process(len(self.recordings), self._jobs, self._scheduler)
            transcribing = Transcribing(words, threads=0 if alone else 1)
            _ = transcribing.diarizing(engine).recogniser  # a wrong model or language is refused before any work
        self._due = len(logs) + len(recordings)
        logs, recordings = self._present(logs), self._present(recordings)
        with self._transcripts.wiping():
            self._index_logs(logs)
            self._drop_superseded()
            if engine:
                self._index_recordings(recordings, engine)
            if self._library.exists():
                link_transcripts(self._library)
                if engine and transcribing:
                    self._transcribe(transcribing, engine)
                    link_transcripts(self._library)
                lend_names(self._library)

    def _present(self, paths: list[Path]) -> list[Path]:
        """An indexed file that is gone counts as failed, and keeps what is stored of it."""
        indexed = {*self._stamps, *(entry.path for entry in self._entries)}
        remedy = "if it has moved, index its new place, and otherwise drop it with `recordings remove`"
        missing = {path for path in paths if path in indexed and not os.path.lexists(path)}
        for path in sorted(missing):
            self.outcome.failed.append(IndexerError(f"{path} is missing: {remedy}"))
            self._report_progress()
        return [path for path in paths if path not in missing]

    def _drop_superseded(self) -> None:
        """A log goes only once its corrected copy is stored, so that no words are lost if that cannot be read."""
        stored = {*self._stamps, *self.outcome.logs}
        if dropped := [log for log, copy in self.outcome.superseded.items() if log in self._stamps and copy in stored]:
            self._transcripts.remove(dropped)

    def _index_logs(self, logs: list[Path]) -> None:
        """A cluster would only be sent the words and send them back, so logs are read on this machine."""
        results = on_cores([partial(index_log, log) for log in logs], self._jobs, in_order=True)
        for transcript, speakers in self._succeeded(results):
            self._transcripts.add((transcript, speakers))
            self.outcome.indexed.append(transcript.path)
            self.outcome.logs[transcript.path] = transcript.words

    def _index_recordings(self, recordings: list[Path], engine: Engine) -> None:
        results = attempts(index_recording, self._inputs(recordings), engine, self._jobs, self._scheduler)
        for index, cut_short, left_out in self._succeeded(results):
            self._archive.add(index)
            self.outcome.indexed.append(index.path)
            if TRUNCATED in (cut_short or ""):
                self.outcome.truncated[index.path] = index.duration
            if DAMAGED in (cut_short or ""):
                self.outcome.damaged.append(index.path)
            if channel := self._channels[index.path]:
                left_out = [f"only channel {channel} is indexed, as its log heard no other"]
            if left_out:
                self.outcome.left_out[index.path] = left_out

    def _inputs(self, recordings: list[Path]) -> list[AudioInput]:
        return [AudioInput(path, self._channels[path]) for path in recordings]

    def _transcribe(self, task: Transcribing, engine: Engine) -> None:
        """A recording whose log has words needs none, and one that could not be indexed has been reported."""
        logs = (each for each in self._transcripts.listed() if each.is_log and each.words)
        logged = {recording for log in logs for recording in log.recordings}
        readable = {*self.outcome.indexed, *self.outcome.unchanged}
        due = [
            path
            for path in self.recordings
            if path in readable and path not in logged and not self._is_fresh(path, self._stamps, task.fingerprint)
        ]
        self._due += len(due)
        results = attempts(task, self._inputs(due), engine, self._jobs, self._scheduler)
        for transcript, speakers in self._succeeded(results):
            self._transcripts.add((transcript, speakers))
            self.outcome.transcribed.append(transcript.path)

    def _changed_recordings(self, engine: Engine) -> list[Path]:
        """An index from an earlier release lacks the speaker network's part, and is made again if that counts."""
        current = engine.name, calibration_fingerprint(engine)
        stamps = {each.path: each.stamp for each in self._entries if (each.engine, each.calibration or "") == current}
        return self._changed(self.recordings, stamps, stamp_fingerprint(engine))

    def _changed(self, paths: list[Path], stamps: dict[Path, Stamp], fingerprint: str) -> list[Path]:
        changed: list[Path] = []
        for path in paths:
            (self.outcome.unchanged if self._is_fresh(path, stamps, fingerprint) else changed).append(path)
        return changed

    def _is_fresh(self, path: Path, stamps: dict[Path, Stamp], fingerprint: str) -> bool:
        with suppress(IndexerError):  # a file that is gone is reported along with the other failures
            return path in stamps and stamps[path] == Stamp.of(
                path, with_channel(fingerprint, self._channels.get(path))
            )
        return False

    def _succeeded(self, results: Iterable[_Result | IndexerError]) -> Iterator[_Result]:
        """It notes the failures, and reports progress once each result has been dealt with."""
        for result in results:
            if isinstance(result, IndexerError):
                self.outcome.failed.append(result)
            else:
                yield result
            self._report_progress()

    def _report_progress(self) -> None:
        if self._progress:
            self._progress(self.outcome, self._due)


def _files_in(paths: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """The recordings and the logs, each once."""
    recordings, logs = [], []
    for path in paths:
        if path.is_dir():
            recordings += recordings_under(path)
            logs += logs_under(path)
        else:
            (logs if is_log(path) else recordings).append(path)
    return list(dict.fromkeys(map(real_path, recordings))), list(dict.fromkeys(map(real_path, logs)))
