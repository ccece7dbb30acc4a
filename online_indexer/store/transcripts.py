"""The indexed words. A transcript is a log's, or was made from a recording by `index --transcribe`.

This module loads neither NumPy nor a model, so that `search` starts quickly.
"""

import os
import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple

from online_indexer.store.database import transaction
from online_indexer.store.schema import PARAGRAPH_BITS
from online_indexer.store.stamps import FileState, Stamp
from online_indexer.store.terms import Phrase, composed, index_terms


class Paragraph(NamedTuple):
    """A run of one speaker's words."""

    start: float
    words: str  # tabs part the words, and line breaks the sentences; a word begins with a space if it has one
    times: bytes  # each word's start and end, in seconds after `start`, as 32-bit floats

    @classmethod
    def of(cls, sentences: Sequence[Sequence[tuple[float, float, str]]]) -> "Paragraph":
        """From the start, end and text of each word of each sentence. No text holds a tab or a line break."""
        start = sentences[0][0][0]
        words = "\n".join("\t".join(word[2] for word in sentence) for sentence in sentences)
        times = [time - start for word in chain(*sentences) for time in word[:2]]
        return cls(start, composed(words), struct.pack(f"<{len(times)}f", *times))

    @property
    def text(self) -> str:
        return self.words.replace("\t", "").replace("\n", "")

    @property
    def word_texts(self) -> list[str]:
        return self.words.replace("\n", "\t").split("\t")

    @property
    def middles(self) -> list[float]:
        return [self.start + (start + end) / 2 for start, end in struct.iter_unpack("<2f", self.times)]

    def span_of(self, word: int) -> tuple[float, float]:
        start, end = struct.unpack_from("<2f", self.times, 8 * word)
        return round(self.start + start, 3), round(self.start + end, 3)


class TranscriptSpeaker(NamedTuple):
    label: str | None  # None for words that are far from every turn
    name: str | None  # as the log has it
    turns: Sequence[tuple[float, float]]  # in seconds
    paragraphs: Sequence[Paragraph] = ()


class Transcript(NamedTuple):
    """All but the speakers and their words."""

    path: Path  # of the log or, if there is none, of the recording
    stamp: Stamp  # its fingerprint is empty for a log, and otherwise names the recogniser
    duration: float
    words: int
    source: str = ""  # the recording's file name, if the log gives it
    digest: str = ""  # the recording's, if the log gives it
    recording: Path | None = None  # the indexed one that it is linked to

    @property
    def is_log(self) -> bool:
        return not self.stamp.fingerprint

    @property
    def file(self) -> FileState:
        return self.stamp.state_of(self.path)


class Found(NamedTuple):
    transcript: Transcript
    speaker: str | None  # a name or else a label
    paragraph: Paragraph


_COLUMNS = "path, recogniser, size, modified, duration, words, source, digest, recording"
_TO_NAME = "recording IS NOT NULL AND NOT named"


class Transcripts:
    def __init__(self, path: Path) -> None:
        self.path = path

    def listed(self, *, to_name: bool = False) -> list[Transcript]:
        """With `to_name`, only the linked ones whose speakers were not compared with the present enrolments."""
        with transaction(self.path) as database:
            query = f"SELECT {_COLUMNS} FROM transcripts WHERE {_TO_NAME if to_name else 1} ORDER BY path"
            return [_transcript(*row) for row in database.execute(query)]

    def add(self, *transcripts: tuple[Transcript, Sequence[TranscriptSpeaker]]) -> None:
        """Each takes the place of any with the same path, and is not linked yet."""
        with transaction(self.path, "create") as database:
            for (path, stamp, *facts, _), speakers in transcripts:
                database.execute("DELETE FROM transcripts WHERE path = ?", [os.fsencode(path)])
                insert = f"INSERT INTO transcripts ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL)"
                transcript = database.execute(insert, [os.fsencode(path), *stamp, *facts]).lastrowid
                for speaker in speakers:
                    _add_speaker(database, transcript, speaker)

    def speakers(self, transcript: Path) -> dict[int, TranscriptSpeaker]:
        """By their rows, and without their words."""
        with transaction(self.path) as database:
            return _speakers(database, "path = ?", transcript)

    def link(self, recordings: Mapping[Path, Path]) -> None:
        """Link transcripts to recordings. A log's words replace those that `index --transcribe` made there."""
        with transaction(self.path, "change") as database:
            rows = [(os.fsencode(recording), os.fsencode(path)) for path, recording in recordings.items()]
            database.executemany("UPDATE transcripts SET recording = ?, named = 0 WHERE path = ?", rows)
            database.execute(
                "DELETE FROM transcripts WHERE path IN "
                "(SELECT recording FROM transcripts WHERE path != recording AND words)"
            )

    def name(self, names: Mapping[Path, Mapping[int, str | None]]) -> None:
        """Say, for each transcript, which enrolled person each of its speakers is."""
        with transaction(self.path, "change") as database:
            for path, people in names.items():
                update = "UPDATE transcript_speakers SET person = (SELECT id FROM people WHERE name = ?) WHERE id = ?"
                database.executemany(update, [(name, row) for row, name in people.items()])
                database.execute("UPDATE transcripts SET named = 1 WHERE path = ?", [os.fsencode(path)])

    @contextmanager
    def wiping(self) -> Iterator[None]:
        """Afterwards, the file holds no trace of the words that were deleted within it, or before a kill.

        FTS5 only marks its entries as deleted, until the index is merged. SQLite also leaves copies of short rows
        behind when it moves them between pages, so the file is rebuilt.
        """
        try:
            yield
        finally:
            if self.path.exists():
                self._wipe()

    def _wipe(self) -> None:
        with transaction(self.path) as database:
            (last,) = database.execute("SELECT max(id) FROM unwiped").fetchone()
        if last is None:
            return
        with transaction(self.path, "change") as database:
            database.execute("INSERT INTO phrases (phrases) VALUES ('optimize')")
            database.commit()
            database.executescript("VACUUM; BEGIN IMMEDIATE")
            database.execute("DELETE FROM unwiped WHERE id <= ?", [last])

    @contextmanager
    def reading(self) -> Iterator["TranscriptReader"]:
        with transaction(self.path) as database:
            yield TranscriptReader(database)


class TranscriptReader:
    """The words, within one transaction."""

    def __init__(self, database: Connection) -> None:
        self._database = database

    def has_words(self) -> bool:
        return bool(self._database.execute("SELECT 1 FROM paragraphs LIMIT 1").fetchall())

    def count_to_name(self) -> int:
        return self._database.execute(f"SELECT count(*) FROM transcripts WHERE {_TO_NAME}").fetchone()[0]

    def has_speaker(self, speaker: str) -> bool:
        query = f"SELECT 1 FROM transcript_speakers AS who WHERE {_IS_SPEAKER} LIMIT 1"
        return bool(self._database.execute(query, self._speaker_parameters(speaker)).fetchall())

    def paragraphs_with(self, phrase: Phrase, speaker: str | None) -> Iterator[Found]:
        """In the order in which they were indexed, so that the first come without looking at the rest."""
        rows = self._database.execute(
            f"""SELECT transcript, coalesce(who.name, people.name, label), start, words, times FROM phrases
            CROSS JOIN transcript_speakers AS who ON who.id = phrases.rowid >> {PARAGRAPH_BITS}
            CROSS JOIN paragraphs ON paragraphs.id = phrases.rowid
            LEFT JOIN people ON people.id = person
            WHERE phrases MATCH :query AND {1 if speaker is None else _IS_SPEAKER}""",
            {"query": phrase.query, **({} if speaker is None else self._speaker_parameters(speaker))},
        )
        known: dict[int, Transcript] = {}
        for row, name, *paragraph in rows:
            if row not in known:
                query = f"SELECT {_COLUMNS} FROM transcripts WHERE id = ?"
                known[row] = _transcript(*self._database.execute(query, [row]).fetchone())
            yield Found(known[row], name, Paragraph(*paragraph))

    def speakers_in(self, recording: Path) -> dict[int, TranscriptSpeaker]:
        """Those of the newest transcript with words that is linked to the recording."""
        newest = "SELECT id FROM transcripts WHERE recording = ? AND words ORDER BY modified DESC LIMIT 1"
        return _speakers(self._database, f"transcript = ({newest})", recording)

    def paragraphs_of(self, speaker: int) -> Iterable[Paragraph]:
        query = "SELECT start, words, times FROM paragraphs WHERE id >= ? AND id < ?"
        bounds = speaker << PARAGRAPH_BITS, (speaker + 1) << PARAGRAPH_BITS
        return map(Paragraph._make, self._database.execute(query, bounds))

    def _speaker_parameters(self, speaker: str) -> dict[str, object]:
        name, people = _folded_name(speaker), self._database.execute("SELECT id, name FROM people").fetchall()
        return {"name": name, "person": next((row for row, known in people if _folded_name(known) == name), None)}


_IS_SPEAKER = "(folded_name = :name OR person = :person OR lower(label) = :name)"


def mark_for_naming(database: Connection) -> None:
    """Note that the enrolments have changed, so that the speakers of all transcripts are compared with them again."""
    database.execute("UPDATE transcripts SET named = 0 WHERE named")


def _add_speaker(database: Connection, transcript: int | None, speaker: TranscriptSpeaker) -> None:
    label, name, turns, paragraphs = speaker
    row = transcript, label, name, name and _folded_name(name), struct.pack(f"<{2 * len(turns)}d", *chain(*turns))
    added = database.execute("INSERT INTO transcript_speakers VALUES (NULL, ?, ?, ?, ?, NULL, ?)", row)
    numbered = list(enumerate(paragraphs, start=(added.lastrowid or 0) << PARAGRAPH_BITS))
    database.executemany("INSERT INTO paragraphs VALUES (?, ?, ?, ?)", ((id, *each) for id, each in numbered))
    terms = ((id, *index_terms(each.text)) for id, each in numbered)
    database.executemany("INSERT INTO phrases (rowid, terms, joined_terms) VALUES (?, ?, ?)", terms)


def _speakers(database: Connection, condition: str, path: Path) -> dict[int, TranscriptSpeaker]:
    rows = database.execute(
        "SELECT who.id, label, name, turns FROM transcript_speakers AS who "
        f"JOIN transcripts ON transcripts.id = transcript WHERE {condition}",
        [os.fsencode(path)],
    )
    return {
        row: TranscriptSpeaker(label, name, list(struct.iter_unpack("<2d", turns))) for row, label, name, turns in rows
    }


def _transcript(
    path: bytes,
    recogniser: str,
    size: int,
    modified: int,
    duration: float,
    words: int,
    source: str,
    digest: str,
    recording: bytes | None,
) -> Transcript:
    linked = Path(os.fsdecode(recording)) if recording else None
    return Transcript(
        Path(os.fsdecode(path)), Stamp(recogniser, size, modified), duration, words, source, digest, linked
    )


def _folded_name(name: str) -> str:
    return composed(name).casefold()
