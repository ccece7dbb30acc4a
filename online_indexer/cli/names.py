"""What a live run does with the library: it reads it if there is one, and writes only on request."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from online_indexer.cli.notes import note
from online_indexer.library.database import library_path, transaction
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.settings import Settings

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
        path = library_path(self.library)
        return path if not self.anonymous and (self.library or path.exists()) else None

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
        from online_indexer.engine import load_voices
        from online_indexer.library.people import People

        people, named, reports = People(library_path(self.library)), enrolment_buffer.named(), []
        for name, speech in named:
            try:
                person = people.enrol(name, [speech], load_voices(settings))
                reports.append(f"Enrolled {person.name} from {person.seconds:.0f} s of speech, kept in {people.path}")
            except IndexerError as error:
                reports.append(f"{name} is not enrolled: {error}")
        for report in reports:  # afterwards, as the terminal may be gone
            note(report)
