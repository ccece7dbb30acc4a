"""A simulated podcast: two hosts and a changing guest, in another room each time."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import soundfile

from benchmarks.material import AUDIO, HOLD_OUT, cached, surroundings
from online_indexer import Engine
from online_indexer.batch.recording import AudioInput
from online_indexer.batch.workers import attempts
from online_indexer.library.indexing import index_recording
from online_indexer.runtime.clock import FRAME, RATE, to_frames
from online_indexer.store.recordings import Index
from online_indexer.training.corpus import read_talker, speaker_folders
from online_indexer.training.simulator import Conversation, Talker, converse

SHARE = to_frames(15)  # that each person says in an episode
HOSTS_AMONG = 20  # the people with the most speech
talker = cached(read_talker)


class Episode(NamedTuple):
    indexed: Index
    reference: list[tuple[float, float, str]]


def cast(part: str) -> list[Talker]:
    """The `test` voices, or those of `train` that the model was not trained on."""
    folders = speaker_folders(AUDIO / "voices" / part)[:: HOLD_OUT if part == "train" else 1]
    return [person for person in map(talker, folders) if len(person.speech) >= SHARE]


@cached
def conversations(part: str, seed: int, count: int) -> list[Conversation]:
    """Some guests return. Everyone goes on where they left off, and begins again when their speech runs out."""
    rng, place, everyone = np.random.default_rng(seed), surroundings(), cast(part)
    plenty = sorted(len(person.speech) for person in everyone)[-HOSTS_AMONG]
    people = [everyone[seat] for seat in rng.permutation(len(everyone))]
    people.sort(key=lambda person: len(person.speech) < plenty)
    said = dict.fromkeys(range(len(people)), 0)

    def next_part(seat: int) -> Talker:
        person, frames = people[seat], (said[seat] + np.arange(SHARE)) % len(people[seat].speech)
        said[seat] += SHARE
        return Talker(person.name, person.samples.reshape(-1, FRAME)[frames].ravel(), person.speech[frames])

    parties = ([next_part(seat) for seat in (0, 1, guest)] for guest in rng.integers(2, len(people), count).tolist())
    return [converse(rng, party, place, uneven=False) for party in parties]


def episodes(engine: Engine, part: str, seed: int, jobs: int = 1, count: int = 30) -> list[Episode]:
    """Indexed as `index` does it."""
    talks = conversations(part, seed, count)
    with TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number:02}.wav") for number in range(count)]
        for path, talk in zip(paths, talks, strict=True):
            soundfile.write(path, talk.samples, RATE, "FLOAT")
        indexes = attempts(index_recording, list(map(AudioInput, paths)), engine, jobs, in_order=True)
        return [Episode(index.stored, talk.turns) for index, talk in zip(indexes, talks, strict=True)]
