"""The voices that speak in more than one indexed recording, from the library alone."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple

import numpy as np

from online_indexer.embedding.voice_model import VoiceModel
from online_indexer.embedding.voiceprints import voiceprint_scores
from online_indexer.library.finding import COMPARABLE, count_recordings
from online_indexer.library.linking import link
from online_indexer.library.speech import Spans
from online_indexer.pipeline.clips import sole_speakers
from online_indexer.runtime.clock import FRAME_RATE, to_seconds
from online_indexer.runtime.errors import IndexerError
from online_indexer.segmentation.vad import runs
from online_indexer.store.database import transaction
from online_indexer.store.packing import dequantise, row_length
from online_indexer.store.recordings import TIMES, FileState, Stamp

LEAST = 3.0  # seconds of speech; a speaker with less matches by chance
SAMPLE = 10.0  # seconds at most

_SPEAKERS = "FROM speakers JOIN recordings ON recording = recordings.id"
_APPEARANCES = f"SELECT speakers.id, path, fingerprint, size, modified, turns {_SPEAKERS}"


class Sample(NamedTuple):
    recording: str
    start: float
    end: float
    file: FileState


class Voice(NamedTuple):
    id: str  # stands for the speaker in the sample, whatever else is indexed later
    seconds: float
    recordings: list[str]
    sample: Sample
    name: str | None  # of the enrolled person who matches


class Recurring(NamedTuple):
    voices: list[Voice]  # those in the most recordings first
    searched: int  # recordings
    left_out: int  # those that only other engines or models have indexed
    engine: str


class Appearance(NamedTuple):
    """A speaker of one indexed recording."""

    row: int  # in the table `speakers`
    recording: str
    stamp: Stamp
    turns: np.ndarray  # (turns, 2), in frames

    @classmethod
    def of(cls, row: int, path: bytes, fingerprint: str, size: int, modified: int, turns: bytes) -> "Appearance":
        return cls(row, os.fsdecode(path), Stamp(fingerprint, size, modified), _times(turns))

    @property
    def id(self) -> str:
        """A digest of the file, the model and the turns. Unlike a row or a rank, it never passes to someone else."""
        source = ascii((self.recording, *self.stamp)).encode()
        return "v" + hashlib.sha256(source + self.turns.tobytes()).hexdigest()[:10]

    @property
    def seconds(self) -> float:
        return to_seconds(int((self.turns[:, 1] - self.turns[:, 0]).sum()))

    @property
    def file(self) -> FileState:
        return self.stamp.state_of(Path(self.recording))


class Group(NamedTuple):
    appearances: list[Appearance]  # the most typical first
    voiceprint: np.ndarray  # their mean


def recurring(library: Path, engine: str, model: VoiceModel, people: Mapping[str, np.ndarray]) -> Recurring:
    """`people` are the voiceprints of the enrolled, by name."""
    with transaction(library) as database:
        total, searched = count_recordings(database, engine, model.fingerprint)
        appearances, prints = read_speakers(database, engine, model.fingerprint)
    groups, voices = grouped(appearances, prints, model.threshold), []
    names = _names(groups, people, model.threshold)
    with transaction(library) as database:
        for number, (members, _) in enumerate(groups):
            shown = next((each for each in members if each.file == "unchanged"), members[0])
            start, end = max(_alone(database, shown), key=lambda span: span[1] - span[0])
            sample = Sample(shown.recording, start, round(min(end, start + SAMPLE), 2), shown.file)
            seconds, paths = sum(each.seconds for each in members), sorted({each.recording for each in members})
            voices.append(Voice(shown.id, round(seconds, 2), paths, sample, names.get(number)))
    voices.sort(key=lambda voice: (-len(voice.recordings), -voice.seconds, voice.id))
    return Recurring(voices, searched, total - searched, engine)


def grouped(appearances: list[Appearance], prints: np.ndarray, threshold: float) -> list[Group]:
    """The appearances of each voice that is in two recordings or more; `prints` is (appearances, dimensions)."""
    _, recordings = np.unique([each.recording for each in appearances], return_inverse=True)
    members, groups = defaultdict(list), []
    for place, voice in enumerate(link(prints, recordings, threshold).tolist()):
        members[voice].append(place)
    for places in members.values():
        if len(set(recordings[places])) > 1:
            mean = prints[places].mean(axis=0)
            # Short speech has a longer voiceprint, so this favours long speech where the match is the same.
            own = prints[places, :-1]
            squares = np.vecdot(own, own)
            order = np.argsort((squares - own @ own.sum(axis=0)) / np.sqrt(squares + 1e-12), kind="stable")
            groups.append(Group([appearances[places[each]] for each in order], mean))
    return groups


def identify(library: Path, voice: str) -> tuple[Appearance, str]:
    """The speaker whom an ID stands for, and the engine that found them."""
    wanted = voice.strip().lower()
    with transaction(library) as database:
        for row in database.execute(_APPEARANCES):
            if (appearance := Appearance.of(*row)).id == wanted:
                query = f"SELECT engine {_SPEAKERS} WHERE speakers.id = ?"
                return appearance, database.execute(query, [appearance.row]).fetchone()[0]
    raise IndexerError(
        f"no voice in {library} has the ID {voice!r:.40}, or its recording was since removed or indexed again: "
        "`online-indexer recurring` lists the present ones"
    )


def appearances_of(library: Path, engine: str, model: VoiceModel, speaker: Appearance) -> list[Appearance]:
    """A speaker, and then the others of their voice, the most typical first."""
    with transaction(library) as database:
        appearances, prints = read_speakers(database, engine, model.fingerprint)
    if speaker.row not in (each.row for each in appearances):
        raise IndexerError(f"{speaker.id} was indexed by another model: give the same --model or --embedder as then")
    for members, _ in grouped(appearances, prints, model.threshold):
        if speaker.row in (each.row for each in members):
            return [speaker, *(each for each in members if each.row != speaker.row)]
    return [speaker]


def spoken_alone(library: Path, speaker: Appearance) -> Spans:
    with transaction(library) as database:
        return _alone(database, speaker)


def read_speakers(database: Connection, engine: str, fingerprint: str) -> tuple[list[Appearance], np.ndarray]:
    """The comparable speakers and their voiceprints, by path, so that the order of indexing changes nothing."""
    query = f"{_APPEARANCES} WHERE {COMPARABLE} ORDER BY path, speakers.id"
    everyone = (Appearance.of(*row) for row in database.execute(query, [engine, fingerprint]))
    appearances, prints = [each for each in everyone if each.seconds >= LEAST], np.empty((0, 1), np.float32)
    for place, appearance in enumerate(appearances):
        (blob,) = database.execute("SELECT voiceprint FROM speakers WHERE id = ?", [appearance.row]).fetchone()
        if not place:
            prints = np.empty((len(appearances), row_length(blob)), np.float32)
        prints[place] = dequantise([blob], prints.shape[1:])
    return appearances, prints


def _alone(database: Connection, speaker: Appearance) -> Spans:
    """Where nobody else speaks; or all of their turns, if there is no such place."""
    query = (
        "SELECT turns FROM speakers WHERE id != :row AND recording = (SELECT recording FROM speakers WHERE id = :row)"
    )
    others = database.execute(query, {"row": speaker.row})
    turns = [np.c_[speaker.turns / FRAME_RATE, np.ones(len(speaker.turns))]]
    turns += (np.c_[_times(blob) / FRAME_RATE, np.zeros(len(_times(blob)))] for (blob,) in others)
    frames = runs(sole_speakers(np.concatenate(turns)) == 1) or speaker.turns.tolist()
    return [(to_seconds(start), to_seconds(end)) for start, end in frames]


def _names(groups: list[Group], people: Mapping[str, np.ndarray], threshold: float) -> dict[int, str]:
    """By the group's number, where a group and a person are each other's best match."""
    if not (groups and people):
        return {}
    scores = voiceprint_scores(np.array([group.voiceprint for group in groups]), np.array(list(people.values())))
    best = enumerate(zip(people, scores.argmax(axis=0).tolist(), strict=True))
    return {group: name for person, (name, group) in best if scores[group, person] >= max(*scores[group], threshold)}


def _times(blob: bytes) -> np.ndarray:
    return np.frombuffer(blob, TIMES).reshape(-1, 2)
