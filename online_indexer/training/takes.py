"""Unheard speakers in simulated places, as the statistics that the numbers for naming are fitted on."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from online_indexer.audio.file import audio_files
from online_indexer.embedding.voice_model import VoiceModel
from online_indexer.embedding.voiceprints import Statistics
from online_indexer.pipeline.clips import statistics_by_speaker
from online_indexer.runtime.clock import RATE, to_frames
from online_indexer.segmentation.vad import speech_frames
from online_indexer.training.acoustics import Surroundings, decibels, filtered, record, rms
from online_indexer.training.codecs import transmitted
from online_indexer.training.corpus import read_samples, speaker_folders
from online_indexer.training.simulator import Talker, on_one_microphone

SESSIONS, SESSION_SECONDS = 3, 30  # the most that is read of one speaker
PARTY = 8  # people who share a place
PIECE = to_frames(2)
PLACES = ("own", "near", "far", "line")  # as recorded; at a table; across a room; by phone or at a low bit rate


class Take(NamedTuple):
    """One session of one speaker, heard in one place."""

    speaker: str
    session: int
    place: str
    party: int  # takes with the same place and party share a room, its noise and a microphone
    pieces: list[Statistics]


def takes(folder: Path, voices: VoiceModel, surroundings: Surroundings, seed: int = 0) -> Iterator[Take]:
    """`folder` has a folder per speaker, with a file per session. Neighbours in it are seated together."""
    rng = np.random.default_rng(seed)
    recordings = {speaker.name: audio_files(speaker) for speaker in speaker_folders(folder)}
    seats = [
        (session, paths[session]) for session in range(SESSIONS) for paths in recordings.values() if paths[session:]
    ]
    for party, first in enumerate(range(0, len(seats), PARTY)):
        heard = [(session, _talker(path)) for session, path in seats[first : first + PARTY]]
        if not (heard := [(session, talker) for session, talker in heard if talker.seconds >= 1]):
            continue
        talkers = [talker for _, talker in heard]
        pieces = [
            (seat, len(frames))
            for seat, talker in enumerate(talkers)
            for frames in np.array_split(talker.speech, max(len(talker.speech) // PIECE, 1))
        ]
        owners = np.repeat(np.arange(len(pieces)), [frames for _, frames in pieces])
        for place in PLACES:
            samples = _played(rng, talkers, place, surroundings).astype(np.float32)
            found = statistics_by_speaker(voices, np.array_split(samples, len(samples) // (3 * RATE) + 1), owners)
            for seat, (session, talker) in enumerate(heard):
                if own := [found[piece] for piece in sorted(found) if pieces[piece][0] == seat]:
                    yield Take(talker.name, session, place, party, own)


def _talker(path: Path) -> Talker:
    samples = read_samples([path], SESSION_SECONDS)
    return Talker.from_samples(path.parent.name, samples, speech_frames(samples))


def _played(rng: np.random.Generator, talkers: list[Talker], place: str, surroundings: Surroundings) -> np.ndarray:
    """The talkers one after another."""
    if place == "own":
        return 0.03 * np.concatenate([talker.samples for talker in talkers], dtype=np.float32)
    speech = np.concatenate([voice / rms(voice) for voice in on_one_microphone(talkers, rng.uniform(0, 1))])
    if place == "near":
        return record(rng, speech, surroundings)
    if place == "far":
        response = np.pad(surroundings.reverberation(rng), (40, 0)) * decibels(rng.uniform(-3, 9))
        response[0] = 1
        speech = filtered(speech, response)
    noisy = speech / rms(speech) + decibels(-rng.uniform(20, 45)) * surroundings.noise(rng, len(speech))
    return transmitted(rng, noisy, telephone=rng.random() < 0.7) if place == "line" else 0.03 * noisy
