"""DER of the gmm engine with the pool, RC-MES and revision each switched off; draws docs/ablations.png.

python -m benchmarks.ablations
"""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from unittest.mock import patch

import numpy as np
from matplotlib.figure import Figure
from online_indexer.roster.ties import Ties
from online_indexer.roster.voice import INSTRUCTIVE

from benchmarks.material import pooled, recordings, save_plot, table, training_rooms
from online_indexer.engine import TUNINGS
from online_indexer.roster.roster import Roster
from online_indexer.training.fitting import fit_discriminant
from online_indexer.voices.gmm import map_offsets
from online_indexer.voices.gmm_voices import PIECE, GmmVoices
from online_indexer.voices.model import Model

SETS = ("discussions", "simulated")


def without_the_pool() -> AbstractContextManager:
    """Any segment that fits nobody may found a speaker by itself."""
    return patch.dict(TUNINGS, gmm=replace(TUNINGS["gmm"], founding=INSTRUCTIVE))


def without_rcmes() -> AbstractContextManager:
    """Each GMM is adapted by MAP, and the discriminant is fitted to its means."""
    model = Model.load()

    def means(statistics: np.ndarray) -> np.ndarray:
        return map_offsets(statistics, relevance=4 * statistics[:, 0].sum() / PIECE).ravel()

    def pieces(person: np.ndarray) -> np.ndarray:
        cut = np.array_split(person.astype(np.float32), len(person) // PIECE)
        return np.array([means(model.ubm.statistics(piece)) for piece in cut])

    rooms = ([pieces(person) for person in room.values()] for room in training_rooms())
    discriminant = fit_discriminant(rooms, model.discriminant.shape[1])
    return patch.object(GmmVoices, "embed", lambda _, evidence: means(evidence) @ discriminant)


def without_revision() -> AbstractContextManager:
    """The pool still founds speakers, but nothing is split, merged or moved afterwards."""

    def found_only(roster: Roster, founders: list) -> list:
        roster.speakers += founders
        roster._yardstick.calibrate(roster.utterances)
        news = roster._announce([])
        if waiting := [each for each in roster.utterances if each.owner in founders or not each.speaker]:
            roster._identify(waiting, Ties(waiting))
        return news

    return patch.object(Roster, "_revise", found_only)


VARIANTS = {
    "Everything": nullcontext,
    "No pool": without_the_pool,
    "No RC-MES": without_rcmes,
    "No revision": without_revision,
}


def main() -> None:
    material, results = [recordings(name) for name in SETS], {}
    for name, switched in VARIANTS.items():
        with switched():
            results[name] = [pooled(each) for each in material]
    rows = (
        [name, *(cell for each in row for cell in (each.live.der, each.final.der, f"{each.count_error:.2f}"))]
        for name, row in results.items()
    )
    table(["", *(cell for name in SETS for cell in (f"{name.capitalize()}: live", "Final", "Count off by"))], rows)

    figure, places = Figure(figsize=(9, 3.2)), np.arange(len(results))
    for column, axes in enumerate(figure.subplots(1, 2, sharey=True)):
        axes.bar(places - 0.2, [row[column].live.der for row in results.values()], 0.4, label="Live")
        axes.bar(places + 0.2, [row[column].final.der for row in results.values()], 0.4, label="Final")
        axes.set(title=SETS[column].capitalize(), xticks=places, xticklabels=list(results))
    figure.axes[0].set_ylabel("DER, %")
    figure.axes[0].legend(frameon=False, ncols=2, loc="upper left")
    save_plot(figure, "ablations.png")


if __name__ == "__main__":
    main()
