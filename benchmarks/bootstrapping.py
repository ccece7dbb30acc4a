"""Identification against the length of the bootstrapping speech; draws docs/bootstrapping.png.

python -m benchmarks.bootstrapping

The test voices sit in simulated rooms, ten at a time. Each person's GMM is made from their first seconds, and every
1.5 s after their first 30 goes to the likeliest of the ten GMMs.
"""

from collections.abc import Callable, Iterator

import numpy as np
from matplotlib.figure import Figure

from benchmarks.material import AUDIO, save_plot, surroundings, table, training_rooms
from online_indexer.embedding.gmm import Ubm, log_likelihood_ratio, map_offsets
from online_indexer.embedding.gmm_voices import PIECE
from online_indexer.embedding.model import Model
from online_indexer.frontend.features import features
from online_indexer.runtime.clock import to_frames
from online_indexer.training.corpus import read_talker, speaker_folders
from online_indexer.training.fitting import fit_eigenspaces
from online_indexer.training.simulator import converse

LENGTHS = (2, 3, 5, 10, 20, 30)
SEATINGS = 3


def methods(ubm: Ubm) -> dict[str, Callable[[np.ndarray], np.ndarray]]:
    """Ways from statistics to a GMM. All eigenspaces are fitted to the same speakers."""
    people = (person for room in training_rooms() for person in room.values())
    speakers = np.array([ubm.statistics(person.astype(np.float32)) for person in people])

    def mled(classes: int, size: int) -> Callable[[np.ndarray], np.ndarray]:
        spaces = fit_eigenspaces(ubm, speakers, classes, size, seed=0)
        return lambda statistics: spaces.offsets(spaces.weights(statistics))

    return {
        "MAP": lambda statistics: map_offsets(statistics, relevance=16),
        "One eigenspace of 40": mled(1, 40),
        "One eigenspace of 320": mled(1, 320),
        "RC-MES, 8 × 40": mled(8, 40),
    }


def rooms() -> Iterator[list[np.ndarray]]:
    rng, place = np.random.default_rng(0), surroundings()
    talkers = [talker for talker in map(read_talker, speaker_folders(AUDIO / "voices" / "test")) if talker.seconds > 45]
    for _ in range(SEATINGS):
        for seats in rng.permutation(len(talkers))[: len(talkers) // 10 * 10].reshape(-1, 10):
            talk = converse(rng, [talkers[seat] for seat in seats], place, uneven=False)
            frames, alone = features(talk.samples), talk.speaking.sum(axis=1) == 1
            yield [frames[alone & own] for own in talk.speaking.T]


def main() -> None:
    ubm = Model.load().ubm
    ways, trials = methods(ubm), 0
    right = {name: np.zeros(len(LENGTHS)) for name in ways}
    for people in rooms():
        later = [person[to_frames(max(LENGTHS)) :] for person in people]
        pieces = [
            (who, rest[at : at + PIECE]) for who, rest in enumerate(later) for at in range(0, len(rest) - PIECE, PIECE)
        ]
        truth, tests = [who for who, _ in pieces], np.array([ubm.statistics(piece) for _, piece in pieces])
        trials += len(truth)
        for column, seconds in enumerate(LENGTHS):
            starts = [ubm.statistics(person[: to_frames(seconds)]) for person in people]
            for name, bootstrap in ways.items():
                ratios = log_likelihood_ratio(tests, np.array([bootstrap(start) for start in starts]))
                right[name][column] += (ratios.argmax(axis=1) == truth).sum()
    rows = ([name, *(100 * counts / trials).tolist()] for name, counts in right.items())
    table([f"% right of {trials}, from", *(f"{seconds} s" for seconds in LENGTHS)], rows)

    figure = Figure(figsize=(6, 3.6))
    axes = figure.subplots()
    for name, counts in right.items():
        axes.plot(LENGTHS, 100 * counts / trials, "o-", label=name)
    axes.set(xscale="log", xlabel="Bootstrapping speech, s", ylabel="Identified among ten, %")
    axes.set_xticks(LENGTHS, map(str, LENGTHS))
    axes.set_xticks([], minor=True)
    axes.legend(frameon=False)
    save_plot(figure, "bootstrapping.png")


if __name__ == "__main__":
    main()
