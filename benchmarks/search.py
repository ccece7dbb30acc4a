"""The paper's table and plot on the test voices; draws docs/search.png.

python -m benchmarks.search [ENGINE...]

Everyone is enrolled from 20 s. Their other recordings are cut into pieces, and each is heard as a clip of its own.
"""

import sys

import numpy as np
from matplotlib.figure import Figure

from benchmarks.material import save_plot, table
from benchmarks.search_material import Curve, Volunteer, scores_of, voices_of, volunteers
from online_indexer.library.scoring import DEFAULT, METRICS
from online_indexer.pipeline.clips import clip_statistics
from online_indexer.runtime.clock import RATE

LENGTHS = (2, 3, 5, 10, 20)


def curves(engine: str, people: list[Volunteer], seconds: int) -> dict[str, tuple[Curve, float]]:
    model, size = voices_of(engine), seconds * RATE
    targets = [clip_statistics(model, person.enrolment.samples) for person in people]
    pieces = [
        (number, clip_statistics(model, samples[start : start + size]))
        for number, person in enumerate(people)
        for samples in person.others
        for start in range(0, len(samples) - size + 1, size)
    ]
    right = np.array([number for number, heard in pieces if heard.seconds])[:, None] == np.arange(len(people))
    results = {}
    for metric in (DEFAULT,) if engine == "neural" else METRICS:
        scores, threshold = scores_of(model, [heard for _, heard in pieces if heard.seconds], targets, metric)
        results[metric] = Curve.of(scores, right, 1, len(pieces)), threshold
    print(f"{engine}, {seconds} s: {len(pieces)} pieces, {len(people)} targets", file=sys.stderr)
    return results


def main(engines: list[str]) -> None:
    people, figure = volunteers(), Figure(figsize=(10, 4.2))
    by_metric, by_length = figure.subplots(1, 2)
    rows = []
    for engine in engines:
        for metric, (curve, threshold) in curves(engine, people, 5).items():
            curve.draw(by_metric, f"{engine}: {metric}")
            best, default = curve.at(curve.best), curve.at(threshold)
            rows.append([engine, metric, *best, f"{curve.best:.2f}", *default, f"{threshold:g}"])
    at = ["Precision", "Recall", "Threshold"]
    table(["Engine", "Metric", "Best F", *at, "Default F", *at], rows)
    if "gmm" in engines:
        results = [curves("gmm", people, seconds) for seconds in LENGTHS]
        best = {metric: [result[metric][0].f.max() for result in results] for metric in METRICS}
        table(["Best F", *(f"{seconds} s" for seconds in LENGTHS)], ([metric, *f] for metric, f in best.items()))
        for metric, f in best.items():
            by_length.plot(LENGTHS, f, "o-", label=metric)
        by_metric.set(title="5 s pieces")
        by_length.set(title="gmm", xlabel="Length of the pieces, s", ylabel="Best F, %", xticks=LENGTHS, ylim=(0, 101))
        save_plot(figure, "search.png")


if __name__ == "__main__":
    main(sys.argv[1:] or ["gmm", "neural"])
