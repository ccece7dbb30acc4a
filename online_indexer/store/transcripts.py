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
from online_indexer.store.links import LINKED_TO, TO_NAME
from online_indexer.store.paragraphs import Paragraph
from online_indexer.store.schema import PARAGRAPH_BITS
from online_indexer.store.stamps import FileState, Stamp
from online_indexer.store.terms import Phrase, composed, index_terms


class TranscriptSpeaker(NamedTuple):
    label: str | None  # None for words that are far from every turn
    name: str | None  # as the log has it
    turns: Sequence[tuple[float, float]]  # in seconds
    paragraphs: Sequence[Paragraph] = ()
    channel: int | None = None  # on which they talk most
    name_is_automatic: bool = False  # if the run recognised them, or named them after their file


class Track(NamedTuple):
    """One of the files that `diarize --together` heard."""

    channel: int  # as the log's turns count it
    name: str
    digest: str
    recording: Path | None = None  # the indexed one that it is linked to


class Transcript(NamedTuple):
    """All but the speakers and their words."""

    path: Path  # of the log or, if there is none, of the recording
    stamp: Stamp  # its fingerprint is empty for a log, and otherwise names the recogniser
    duration: float
    words: int
    source: str = ""  # the recording's file name, if the log gives it
    digest: str = ""  # the recording's, if the log gives it
    recording: Path | None = None  # the indexed one that it is linked to
    tracks: tuple[Track, ...] = ()

    @property
    def recordings(self) -> list[Path]:
        """All that it is linked to, as a whole or by a track."""
        return list(filter(None, [self.recording, *(track.recording for track in self.tracks)]))

    def recording_of(self, channel: int | None) -> Path | None:
        """The one in which a channel can be heard."""
        return next((track.recording for track in self.tracks if track.channel == channel), None) or self.recording

    @property
    def is_log(self) -> bool:
        return not self.stamp.fingerprint

    @property
    def file(self) -> FileState:
        return self.stamp.state_of(self.path)


class Found(NamedTuple):
    transcript: Transcript
    speaker: str | None  # a name or else a label
    channel: int | None
    paragraph: Paragraph


_COLUMNS = "path, recogniser, size, modified, duration, words, source, digest, recording"


class Transcripts:
    def __init__(self, path: Path) -> None:
        self.path = path

    def listed(self, *, to_name: bool = False) -> list[Transcript]:
        """With `to_name`, only the linked ones whose speakers were not compared with the present enrolments."""
        with transaction(self.path) as database:
            query = f"SELECT id FROM transcripts WHERE {f'id IN ({TO_NAME})' if to_name else 1} ORDER BY path"
            return [_transcript(database, row) for (row,) in database.execute(query)]

    def add(self, *transcripts: tuple[Transcript, Sequence[TranscriptSpeaker]]) -> None:
        """Each takes the place of any with the same path, and is not linked yet."""
        with transaction(self.path, "create") as database:
            for (path, stamp, *facts, _, tracks), speakers in transcripts:
                database.execute("DELETE FROM transcripts WHERE path = ?", [os.fsencode(path)])
                insert = f"INSERT INTO transcripts ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL)"
                transcript = database.execute(insert, [os.fsencode(path), *stamp, *facts]).lastrowid
                rows = [(transcript, channel, name, digest) for channel, name, digest, _ in tracks]
                database.executemany("INSERT INTO tracks VALUES (?, ?, ?, ?, NULL)", rows)
                for speaker in speakers:
                    _add_speaker(database, transcript, speaker)

    def remove(self, paths: Iterable[Path]) -> None:
        with transaction(self.path, "change") as database:
            database.executemany("DELETE FROM transcripts WHERE path = ?", [[os.fsencode(path)] for path in paths])

    def speakers(self, transcript: Path) -> dict[int, TranscriptSpeaker]:
        """By their rows, and without their words."""
        with transaction(self.path) as database:
            return _speakers(database, "path = ?", os.fsencode(transcript))

    def link(self, transcripts: Iterable[Transcript]) -> None:
        """Store the links that these have. A log's words replace those that `index --transcribe` made there."""
        with transaction(self.path, "change") as database:
            for each in transcripts:
                path, whole = os.fsencode(each.path), each.recording and os.fsencode(each.recording)
                database.execute("UPDATE transcripts SET recording = ?, named = 0 WHERE path = ?", [whole, path])
                database.executemany(
                    "UPDATE tracks SET recording = ? "
                    "WHERE channel = ? AND transcript = (SELECT id FROM transcripts WHERE path = ?)",
                    [(track.recording and os.fsencode(track.recording), track.channel, path) for track in each.tracks],
                )
            database.execute(
                """DELETE FROM transcripts WHERE path IN (
                SELECT recording FROM transcripts WHERE path != recording AND words UNION
                SELECT tracks.recording FROM tracks JOIN transcripts ON id = transcript WHERE words)"""
            )

    def lend(self, names: Mapping[int, tuple[str | None, bool]]) -> None:
        """Give speakers, by their rows, a name from another transcript, and say whether it is automatic."""
        with transaction(self.path, "change") as database:
            for row, (name, is_automatic) in names.items():
                update = "UPDATE transcript_speakers SET name = ?, folded_name = ?, person = NULL WHERE id = ?"
                database.execute(update, [name, name and _folded_name(name), row])
                database.execute("REPLACE INTO speaker_details VALUES (?, NULL, ?)", [row, is_automatic])
                own = "SELECT transcript FROM transcript_speakers WHERE id = ?"
                database.execute(f"UPDATE transcripts SET named = 0 WHERE id = ({own})", [row])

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
        return self._database.execute(f"SELECT count(*) FROM ({TO_NAME})").fetchone()[0]

    def has_speaker(self, speaker: str) -> bool:
        query = f"SELECT 1 FROM transcript_speakers AS who WHERE {_IS_SPEAKER} LIMIT 1"
        return bool(self._database.execute(query, self._speaker_parameters(speaker)).fetchall())

    def names(self) -> list[str]:
        """All that `has_speaker` knows, without the labels."""
        query = """SELECT name FROM transcript_speakers WHERE name IS NOT NULL
            UNION SELECT name FROM people WHERE id IN (SELECT person FROM transcript_speakers)"""
        return [name for (name,) in self._database.execute(query)]

    def paragraphs_with(self, phrase: Phrase, speaker: str | None) -> Iterator[Found]:
        """In the order in which they were indexed, so that the first come without looking at the rest."""
        rows = self._database.execute(
            f"""SELECT transcript, coalesce(people.name, who.name, label), channel, start, words, times FROM phrases
            CROSS JOIN transcript_speakers AS who ON who.id = phrases.rowid >> {PARAGRAPH_BITS}
            CROSS JOIN paragraphs ON paragraphs.id = phrases.rowid
            LEFT JOIN people ON people.id = person
            LEFT JOIN speaker_details ON speaker = who.id
            WHERE phrases MATCH :query AND {1 if speaker is None else _IS_SPEAKER}""",
            {"query": phrase.query, **({} if speaker is None else self._speaker_parameters(speaker))},
        )
        known: dict[int, Transcript] = {}
        for row, name, channel, *paragraph in rows:
            if row not in known:
                known[row] = _transcript(self._database, row)
            yield Found(known[row], name, channel, Paragraph(*paragraph))

    def speakers_in(self, recording: Path) -> list[dict[int, TranscriptSpeaker]]:
        """Those of each transcript with words that is linked to the recording, the newest first."""
        query = f"SELECT id FROM transcripts WHERE id IN ({LINKED_TO}) AND words ORDER BY modified DESC"
        rows = self._database.execute(query, {"path": os.fsencode(recording)})
        return [_speakers(self._database, "transcript = ?", row) for (row,) in rows]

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


def mark_for_renaming(database: Connection, old: str, new: str) -> None:
    """Note that a person's name has changed, which matters to the transcripts that have either name themselves."""
    having = "SELECT transcript FROM transcript_speakers WHERE folded_name IN (?, ?)"
    database.execute(f"UPDATE transcripts SET named = 0 WHERE id IN ({having})", [_folded_name(old), _folded_name(new)])


def _add_speaker(database: Connection, transcript: int | None, speaker: TranscriptSpeaker) -> None:
    label, name, turns, paragraphs, *details = speaker
    row = transcript, label, name, name and _folded_name(name), struct.pack(f"<{2 * len(turns)}d", *chain(*turns))
    added = database.execute("INSERT INTO transcript_speakers VALUES (NULL, ?, ?, ?, ?, NULL, ?)", row)
    database.execute("INSERT INTO speaker_details VALUES (?, ?, ?)", [added.lastrowid, *details])
    numbered = list(enumerate(paragraphs, start=(added.lastrowid or 0) << PARAGRAPH_BITS))
    database.executemany("INSERT INTO paragraphs VALUES (?, ?, ?, ?)", ((id, *each) for id, each in numbered))
    terms = ((id, *index_terms(each.text)) for id, each in numbered)
    database.executemany("INSERT INTO phrases (rowid, terms, joined_terms) VALUES (?, ?, ?)", terms)


def _speakers(database: Connection, condition: str, value: object) -> dict[int, TranscriptSpeaker]:
    rows = database.execute(
        f"""SELECT who.id, label, name, turns, channel, name_is_automatic FROM transcript_speakers AS who
        JOIN transcripts ON transcripts.id = transcript LEFT JOIN speaker_details ON speaker = who.id
        WHERE {condition}""",
        [value],
    )
    return {
        row: TranscriptSpeaker(label, name, list(struct.iter_unpack("<2d", turns)), (), channel, bool(is_automatic))
        for row, label, name, turns, channel, is_automatic in rows
    }


def _transcript(database: Connection, row: int) -> Transcript:
    query = f"SELECT {_COLUMNS} FROM transcripts WHERE id = ?"
    path, recogniser, size, modified, duration, words, source, digest, whole = database.execute(query, [row]).fetchone()
    rows = database.execute(
        "SELECT channel, name, digest, recording FROM tracks WHERE transcript = ? ORDER BY channel", [row]
    )
    tracks = tuple(Track(*track)._replace(recording=_linked(recording)) for *track, recording in rows)
    stamp = Stamp(recogniser, size, modified)
    return Transcript(Path(os.fsdecode(path)), stamp, duration, words, source, digest, _linked(whole), tracks)


def _linked(recording: bytes | None) -> Path | None:
    return Path(os.fsdecode(recording)) if recording else None


def _folded_name(name: str) -> str:
    return composed(name).casefold()
