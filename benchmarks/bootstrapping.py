"""Fu and Zhang's second experiment, on the classic engine; draws docs/bootstrapping.png.

python -m benchmarks.bootstrapping FOLDER

It measures the indexing accuracy on the discussions over θ_RC-MES, the speech from which a new speaker's GMM is made,
for several ways to make it. Each way gives scores on its own scale, so each gets the θ_id that suits it best on the
simulated conversations in FOLDER.
"""

import sys
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.classic_thresholds import Trials
from benchmarks.classic_variants import Bootstrap, remembering_glrs, variant
from benchmarks.material import Labelled, pooled, recordings, save_plot, table
from online_indexer import Engine
from online_indexer.classic.model import Thresholds
from online_indexer.embedding.gmm import map_offsets
from online_indexer.embedding.model import Model
from online_indexer.training.fitting import fit_eigenspaces

LENGTHS = (2, 5, 10, 30)  # θ_RC-MES, in seconds
IDENTITIES = (-2.2, -1.7, -1.3, -1.0, -0.7, -0.4)  # θ_id


def methods() -> dict[str, Bootstrap]:
    """All the eigenspaces are fitted to the same speakers, the model's anchors."""
    model = Model.load()

    def mled(classes: int, size: int) -> Bootstrap:
        spaces = fit_eigenspaces(model.ubm, model.bank.anchors.astype("float32"), classes, size, seed=0)
        return lambda statistics: spaces.offsets(spaces.weights(statistics))

    return {
        "MAP from the UBM": lambda statistics: map_offsets(statistics, relevance=16),
        "One eigenspace of 40": mled(1, 40),
        "RC-MES, 8 × 40": mled(8, 40),
    }


def best_identity(trials: Trials, method: Bootstrap) -> float:
    models = {identity: variant(Thresholds(identity=identity), method).classic for identity in IDENTITIES}
    return min(models, key=lambda identity: trials.outcome(models[identity]).confusion)


def accuracy(material: list[Labelled], engine: Engine) -> float:
    """Of the speech that is found, the percentage that the final turns give to the right speaker."""
    errors = pooled(material, engine=engine).final
    return 100 * (1 - errors.confusion / (errors.speech - errors.missed))


def draw(curves: dict[str, list[float]]) -> None:
    figure = Figure(figsize=(6, 3.6))
    axes = figure.subplots()
    for name, curve in curves.items():
        axes.plot(LENGTHS, curve, "o-", label=name)
    axes.set(xscale="log", xlabel="Bootstrapping speech (θ_RC-MES), s", ylabel="Indexing accuracy, %")
    axes.set_xticks(LENGTHS, map(str, LENGTHS))
    axes.set_xticks([], minor=True)
    axes.legend(frameon=False)
    save_plot(figure, "bootstrapping.png")


def main(folder: Path) -> None:
    material, trials = recordings("discussions"), Trials(folder)
    identities, curves = {}, {}
    with remembering_glrs():
        for name, method in methods().items():
            identities[name] = best_identity(trials, method)
            settings = (Thresholds(identity=identities[name], bootstrap_seconds=seconds) for seconds in LENGTHS)
            curves[name] = [accuracy(material, variant(thresholds, method)) for thresholds in settings]
    rows = ([name, identities[name], *curve] for name, curve in curves.items())
    table(["Accuracy, %", "θ_id", *(f"{seconds} s" for seconds in LENGTHS)], rows)
    draw(curves)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
