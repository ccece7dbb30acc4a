"""What a live run does with the library: it reads it if there is one, and writes only on request."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from online_indexer.cli.notes import note
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.settings import Settings, refuse_classic
from online_indexer.store.database import library_path, transaction

if TYPE_CHECKING:
    from online_indexer.live.enrolment_buffer import EnrolmentBuffer


@dataclass(frozen=True)
class Names:
    library: Path | None
    anonymous: bool
    enroll: bool = False

    @property
    def known(self) -> Path | None:
        """The library to recognise from. One that was given must exist; the user's own need not."""
        if self.anonymous:
            return None
        if (path := library_path(self.library)).exists() or self.library:
            return path
        if os.environ.get("ONLINE_INDEXER_LIBRARY"):  # it may be mistyped, or set before the first enrolment
            note(f"nobody will be recognised: ONLINE_INDEXER_LIBRARY is {path}, and there is no library there")
        return None

    def for_engine(self, engine: str) -> Self:
        """The classic engine uses no library. One that was asked for is refused, and the user's own is ignored."""
        if self.enroll:
            refuse_classic(engine, "enrol people")
        if self.library and not self.anonymous:
            refuse_classic(engine, "recognise the people in a library")
        if engine != "classic" or self.anonymous:
            return self
        if library_path(None).exists():
            note("nobody will be recognised: the classic engine does not use your library")
        return replace(self, anonymous=True)

    @contextmanager
    def enrolling(self, sample_rate: int, settings: Settings) -> "Iterator[EnrolmentBuffer | None]":
        """However the run ends, those who were named in it are enrolled."""
        if not self.enroll:
            yield None
            return
        from online_indexer.live.enrolment_buffer import EnrolmentBuffer

        with transaction(library_path(self.library), "create"):  # an unusable library shows before the meeting
            enrolment_buffer = EnrolmentBuffer(sample_rate)
        try:
            yield enrolment_buffer
        finally:
            self._enrol(enrolment_buffer, settings)

    def _enrol(self, enrolment_buffer: "EnrolmentBuffer", settings: Settings) -> None:
        from online_indexer.library.library import Library

        library = Library(self.library, settings.engine, model=settings.model, embedder=settings.embedder)
        reports = []
        for name, speech in enrolment_buffer.named():
            try:
                person = library.enroll(name, speech).person
                reports.append(f"Enrolled {person.name} from {person.seconds:.0f} s of speech, kept in {library.path}")
            except IndexerError as error:
                reports.append(f"{name} is not enrolled: {error}")
        for report in reports:  # afterwards, as the terminal may be gone
            note(report)
