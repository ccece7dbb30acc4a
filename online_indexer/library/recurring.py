"""The voices that speak in more than one indexed recording, from the library alone."""

import math
from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from online_indexer.embedding.voice_model import VoiceModel
from online_indexer.embedding.voiceprints import voiceprint_scores
from online_indexer.library.linking import Threshold, link
from online_indexer.library.speech import Spans
from online_indexer.pipeline.clips import sole_speakers
from online_indexer.runtime.clock import to_seconds
from online_indexer.runtime.errors import IndexerError
from online_indexer.segmentation.vad import runs
from online_indexer.store.speakers import Appearance, IndexedSpeakers, appearance_with_id
from online_indexer.store.stamps import FileState

LEAST = 3.0  # seconds of speech; a speaker with less matches by chance
MOST_MARGIN = 0.2  # of score, that is asked of a pair in a large archive
SAMPLE = 10.0  # seconds at most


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


class Group(NamedTuple):
    appearances: list[Appearance]  # the most typical first
    voiceprint: np.ndarray  # their mean


def recurring(library: Path, engine: str, model: VoiceModel, people: Mapping[str, np.ndarray]) -> Recurring:
    """`people` are the voiceprints of the enrolled, by name."""
    with IndexedSpeakers.reading(library, engine, model) as indexed:
        counts, (appearances, prints) = indexed.counts(), read_speakers(indexed)
    groups, voices = grouped(appearances, prints, model), []
    names = _names(groups, people, model)
    with IndexedSpeakers.reading(library, engine, model) as indexed:
        for number, (members, _) in enumerate(groups):
            shown = next((each for each in members if each.file == "unchanged"), members[0])
            start, end = max(spoken_alone(indexed, shown), key=lambda span: span[1] - span[0])
            sample = Sample(shown.recording, start, round(min(end, start + SAMPLE), 2), shown.file)
            seconds, paths = sum(each.seconds for each in members), sorted({each.recording for each in members})
            voices.append(Voice(shown.id, round(seconds, 2), paths, sample, names.get(number)))
    voices.sort(key=lambda voice: (-len(voice.recordings), -voice.seconds, voice.id))
    return Recurring(voices, *counts, engine)


def read_speakers(indexed: IndexedSpeakers) -> tuple[list[Appearance], np.ndarray]:
    """Those with enough speech, and their voiceprints."""
    appearances = [each for each in indexed.appearances() if each.seconds >= LEAST]
    return appearances, indexed.voiceprints(appearances)


def grouped(appearances: list[Appearance], prints: np.ndarray, model: VoiceModel) -> list[Group]:
    """The appearances of each voice that is in two recordings or more; `prints` is (appearances, dimensions)."""
    _, recordings = np.unique([each.recording for each in appearances], return_inverse=True)
    members, groups, score = defaultdict(list), [], partial(voiceprint_scores, model)
    pairs = max(math.comb(len(prints), 2), 1)  # each of which may match by chance
    margin = np.clip(model.calibration.margin(pairs), 0, MOST_MARGIN) if model.calibration else 0.0
    for place, voice in enumerate(link(prints, recordings, score, Threshold(model.threshold, margin)).tolist()):
        members[voice].append(place)
    for places in members.values():
        if len(set(recordings[places])) > 1:
            own, total = prints[places], prints[places].sum(axis=0)
            others = (total - own) / (len(own) - 1)
            typicality = [score(one[None], rest[None]).item() for one, rest in zip(own, others, strict=True)]
            order = np.argsort(np.negative(typicality), kind="stable")
            groups.append(Group([appearances[places[each]] for each in order], total / len(own)))
    return groups


def speaker_with_id(library: Path, voice: str) -> Appearance:
    if appearance := appearance_with_id(library, voice.strip().lower()):
        return appearance
    raise IndexerError(
        f"no voice in {library} has the ID {voice!r:.40}, or its recording was since removed or indexed again: "
        "`online-indexer recurring` lists the present ones"
    )


def appearances_of(library: Path, model: VoiceModel, speaker: Appearance) -> list[Appearance]:
    """A speaker, and then the others of their voice, the most typical first."""
    with IndexedSpeakers.reading(library, speaker.engine, model) as indexed:
        appearances, prints = read_speakers(indexed)
    if speaker.row not in (each.row for each in appearances):
        raise IndexerError(f"{speaker.id} was indexed by another model: give the same --model or --embedder as then")
    for members, _ in grouped(appearances, prints, model):
        if speaker.row in (each.row for each in members):
            return [speaker, *(each for each in members if each.row != speaker.row)]
    return [speaker]


def spoken_alone(indexed: IndexedSpeakers, speaker: Appearance) -> Spans:
    """Where nobody else speaks; or all of their turns, if there is no such place."""
    everyone = [speaker, *(each for each in indexed.appearances(speaker.recording) if each.row != speaker.row)]
    turns = [np.c_[each.spans, np.full(len(each.turns), each is speaker)] for each in everyone]
    frames = runs(sole_speakers(np.concatenate(turns)) == 1) or speaker.turns.tolist()
    return [(to_seconds(start), to_seconds(end)) for start, end in frames]


def _names(groups: list[Group], people: Mapping[str, np.ndarray], model: VoiceModel) -> dict[int, str]:
    """By the group's number, where a group and a person are each other's best match."""
    if not (groups and people):
        return {}
    scores = voiceprint_scores(model, np.array([each.voiceprint for each in groups]), np.array([*people.values()]))
    best = enumerate(zip(people, scores.argmax(axis=0).tolist(), strict=True))
    return {
        group: name for person, (name, group) in best if scores[group, person] >= max(*scores[group], model.threshold)
    }
