"""From people's speech to a model."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from online_indexer.embedding.gmm_voices import PIECE, voice_weights
from online_indexer.embedding.model import Model
from online_indexer.frontend.features import BANDS, CEPSTRA, COSINES, ENERGY, PITCH, features
from online_indexer.training.acoustics import Surroundings
from online_indexer.training.fitting import fit_discriminant, fit_eigenspaces, fit_ubm
from online_indexer.training.simulator import Talker, converse

Progress = Callable[[Sequence[Any], str], Iterable[Any]]  # wraps the steps of a stage, as rich's `track` does
Room = dict[tuple[str, float], np.ndarray]  # one simulated conversation: the speech frames of each (person, speed)

UBM_FRAMES = 300_000


@dataclass(frozen=True)
class Recipe:
    components: int = 64
    classes: int = 8
    eigenvoices: int = 40
    dimensions: int = 64
    speeds: tuple[float, ...] = (1.0, 0.9, 1.1, 1.0, 0.95, 1.05)  # everyone is heard once at each
    seed: int = 0


def quietly(steps: Sequence[Any], description: str) -> Iterable[Any]:
    return steps


def _enlivened(rng: np.random.Generator, frames: np.ndarray) -> np.ndarray:
    """Let vocal effort, pitch and the head's direction wander, as they do in talk and do not in reading aloud."""
    knots = np.arange(0, len(frames) + PIECE, PIECE)
    drift = np.column_stack(
        [np.interp(np.arange(len(frames)), knots, rng.normal(0, 1.3, len(knots))) for _ in range(5)]
    )
    band = np.linspace(0, 1, BANDS)
    effort, level, tilt, bow = (
        0.3 + 0.8 * np.minimum(2.5 * band, 1),
        0.3 + 0 * band,
        (band - 0.5) / 2,
        np.cos(6 * band) / 5,
    )
    cepstra = drift[:, :4] @ (np.array([effort, level, tilt, bow]) @ COSINES)
    frames[:, ENERGY] += cepstra[:, 0]
    frames[:, CEPSTRA] += cepstra[:, 1:]
    frames[:, PITCH] += 0.06 * (drift[:, 0] + drift[:, 4])
    return frames


def _parties(rng: np.random.Generator, talkers: list[Talker], recipe: Recipe) -> Iterator[tuple[float, list[Talker]]]:
    """Groups of about four. Neighbours by name tend to come from one corpus, so they are seated together."""
    for speed in recipe.speeds:
        order = np.argsort(np.arange(len(talkers)) + rng.uniform(0, 80, len(talkers)))
        for seats in np.array_split(order, max(len(talkers) // 4, 1)):
            yield speed, [talkers[seat] for seat in seats]


def simulate_rooms(talkers: list[Talker], surroundings: Surroundings, recipe: Recipe, progress: Progress) -> list[Room]:
    rng, rooms = np.random.default_rng(recipe.seed), []
    for speed, party in progress(list(_parties(rng, talkers, recipe)), "Simulating rooms"):
        talk = converse(rng, [talker.at_speed(speed) for talker in party], surroundings, uneven=False)
        frames = features(talk.samples)
        alone = talk.speaking.sum(axis=1) == 1
        people = {(talker.name, speed): frames[alone & own] for talker, own in zip(party, talk.speaking.T, strict=True)}
        rooms.append({who: _enlivened(rng, own).astype(np.float16) for who, own in people.items() if len(own) >= PIECE})
    return [room for room in rooms if room]


def fit_model(rooms: list[Room], recipe: Recipe, progress: Progress = quietly) -> Model:
    people = [person for room in rooms for person in room.values()]
    stride = math.ceil(sum(map(len, people)) / UBM_FRAMES)
    for sample in progress([np.vstack([person[::stride] for person in people])], "Fitting the ubm"):
        ubm = fit_ubm(sample, recipe.components, recipe.seed)

    def statistics(frames: np.ndarray) -> np.ndarray:
        return ubm.statistics(frames.astype(np.float32))

    speakers = np.array([statistics(person) for person in progress(people, "Adapting to each speaker")])
    eigenspaces = fit_eigenspaces(ubm, speakers, recipe.classes, recipe.eigenvoices, recipe.seed)

    def pieces(person: np.ndarray) -> np.ndarray:
        cut = np.array_split(person, len(person) // PIECE)
        return np.array([voice_weights(eigenspaces, statistics(piece)) for piece in cut])

    weights = ([pieces(person) for person in room.values()] for room in progress(rooms, "Telling speakers apart"))
    return Model(ubm, eigenspaces, fit_discriminant(weights, recipe.dimensions))
