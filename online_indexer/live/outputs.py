"""The files and streams that a run writes. One that fails does not take the others with it."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TextIO, TypeVar

from online_indexer.audio.recorder import Recorder
from online_indexer.audio.source import Block, Loss, Source
from online_indexer.events import Event, Label, Start
from online_indexer.live.plain import PlainLines
from online_indexer.output import exports
from online_indexer.output.log import to_line
from online_indexer.output.timeline import Timeline
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.files import create, reopen

STANDARD_STREAM = Path("-")

_Output = TypeVar("_Output", bound=TextIO | Recorder)


@dataclass(frozen=True)
class Destinations:
    log: Path | None = None
    events: Path | None = None
    rttm: Path | None = None
    record: Path | None = None

    def __post_init__(self) -> None:
        if STANDARD_STREAM in (self.log, self.rttm, self.record):
            raise IndexerError("only --events can write to standard output: give the other outputs a file name")
        places = [os.path.realpath(path) for path in (self.log, self.events, self.rttm, self.record) if path]
        if len(set(places)) < len(places):
            raise IndexerError("two outputs name the same file: give each its own")


def duplicate(stream: TextIO) -> TextIO:
    """A standard stream that still reaches the user while descriptor 2 is muted, and that may fail on its own."""
    return os.fdopen(os.dup(stream.fileno()), "w", encoding=stream.encoding, errors="replace")


class Outputs:
    """Creates every file at once, so that a bad one is refused up front. If nothing is written, none is left.

    The log of a run that is `resumed`, which is given by its first event, is added to instead.
    """

    def __init__(
        self,
        to: Destinations,
        source: Source,
        plain: tuple[PlainLines, TextIO] | None = None,
        resumed: Start | None = None,
    ) -> None:
        self.failure: IndexerError | None = None
        self._plain = plain
        self._files: dict[TextIO | Recorder, Path] = {}
        self._broken: set[TextIO | Recorder] = set()
        self._begun = self._completed = False
        self._recording_name = (to.record or (Path(source.name) if source.kind == "file" else to.rttm) or Path()).stem
        self._rttm: TextIO | None = None
        self._kept = to.log if resumed else None
        try:
            self._log = self._create(to.log, reopen if resumed else create)
            self._rttm = self._create(to.rttm, create)
            self._recorder = self._create(to.record, lambda path: Recorder(path, source.sample_rate, source.channels))
            self._events = duplicate(sys.stdout) if to.events == STANDARD_STREAM else self._create(to.events, create)
        except BaseException:
            self._close()
            raise
        if resumed and self._events:
            self._write(self._events, to_line(resumed))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close()
        if self._events:
            with suppress(OSError):
                self._events.close()

    @property
    def saved(self) -> list[str]:
        return [str(path) for output, path in self._files.items() if output not in self._broken]

    @property
    def recording(self) -> bool:
        return self._recorder is not None

    def check_room_for(self, silence: float) -> None:
        """Refuse a recording that cannot begin with so many seconds of silence."""
        if self._recorder:
            self._recorder.check_room_for(silence)

    def write(self, events: list[Event], time: float) -> None:
        """Hand every line to the system at once, so that it outlives a crash."""
        self._begun |= bool(events)
        if self._log:
            self._write(self._log, "".join(to_line(event) for event in events if not isinstance(event, Label)))
        if self._events:
            self._write(self._events, "".join(map(to_line, events)))
        if self._plain:
            lines, stream = self._plain
            self._write(stream, lines.after(events, time))

    def record(self, audio: Block | Loss) -> None:
        if self._recorder and self._recorder not in self._broken:
            with self._guarding(self._recorder):
                if isinstance(audio, Loss):
                    self._recorder.write_silence(audio.frames)
                else:
                    self._recorder.write(audio)

    def complete(self, timeline: Timeline) -> None:
        if self._rttm:
            self._write(self._rttm, exports.rttm(timeline, self._recording_name))
            self._completed = self._rttm not in self._broken

    def _create(self, path: Path | None, make: Callable[[Path], _Output]) -> _Output | None:
        if path is None:
            return None
        output = make(path)
        self._files[output] = path
        return output

    def _write(self, stream: TextIO, text: str) -> None:
        if text and stream not in self._broken:
            with self._guarding(stream):
                stream.write(text)
                stream.flush()

    def _close(self) -> None:
        for output, path in self._files.items():
            with self._guarding(output):
                output.close()
            unwanted = not self._begun or (output is self._rttm and not self._completed)  # part of an RTTM looks whole
            if unwanted and path != self._kept:
                path.unlink(missing_ok=True)

    @contextmanager
    def _guarding(self, output: TextIO | Recorder) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._broken.add(output)
            if isinstance(error, BrokenPipeError):
                cause = "the reader of standard output went away"
            else:
                cause = f"cannot write {self._files.get(output, 'standard output')} ({error.strerror})"
            self.failure = self.failure or IndexerError(f"stopped because {cause}; any other outputs are complete")
