"""Fu and Zhang's first experiment, on the classic engine; draws docs/change-points.png.

python -m benchmarks.change_points

It measures the precision and recall of speaker changes on the discussions over θ_GLR: of the detector's peaks alone,
and of the final turns. Only the detector's θ_GLR varies; the pool keeps its own.
"""

import numpy as np
from matplotlib.figure import Figure

from benchmarks.classic_variants import remembering_glrs, variant
from benchmarks.material import Labelled, load_engine, pooled, recordings, save_plot, table
from online_indexer.classic.model import Thresholds
from online_indexer.classic.segmenter import COMPARED, GlrSegmenter
from online_indexer.evaluation.score import Changes, change_points, score_changes
from online_indexer.frontend.features import features
from online_indexer.runtime.clock import to_seconds
from online_indexer.segmentation.vad import speech_frames

THRESHOLDS = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5)


def detector_alone(recording: Labelled) -> list[Changes]:
    """At each threshold."""
    speech = np.flatnonzero(speech_frames(recording.samples))
    peaks = GlrSegmenter(load_engine("classic").classic).detector.push(features(recording.samples)[speech, COMPARED])
    timed = [(to_seconds(speech[peak.position]), peak.score) for peak in peaks]
    scored = [(time, score) for time, score in timed if any(a <= time <= b for a, b in recording.uem or [(0, np.inf)])]
    true = change_points(recording.reference, recording.uem)
    return [score_changes(true, sorted(time for time, score in scored if score > limit)) for limit in THRESHOLDS]


def measures(changes: Changes) -> tuple[float, float, float]:
    return changes.precision, changes.recall, 200 * changes.matched / (changes.true + changes.found)


def draw(curves: dict[str, list[Changes]]) -> None:
    """Recall against precision, as in the paper's figure 2."""
    figure = Figure(figsize=(6, 4.2))
    axes = figure.subplots()
    for name, curve in curves.items():
        points = [(changes.precision, changes.recall) for changes in curve]
        (line,) = axes.plot(*zip(*points, strict=True), "o-", label=name)
        for limit, point in zip(THRESHOLDS, points, strict=True):
            axes.annotate(f"{limit:g}", point, (5, 3), textcoords="offset points", color=line.get_color(), size=8)
    axes.set(xlabel="Precision, %", ylabel="Recall, %")
    axes.legend(frameon=False, title="Each point shows its θ_GLR")
    save_plot(figure, "change-points.png")


def main() -> None:
    material = recordings("discussions")
    alone = [sum(column, Changes()) for column in zip(*map(detector_alone, material), strict=True)]
    with remembering_glrs():
        indexed = [pooled(material, engine=variant(Thresholds(change=limit))).changes for limit in THRESHOLDS]
    rows = ([limit, *measures(a), *measures(b)] for limit, a, b in zip(THRESHOLDS, alone, indexed, strict=True))
    table(["θ_GLR", "Alone: precision", "Recall", "F", "After indexing: precision", "Recall", "F"], rows)
    draw({"Detector alone": alone, "After indexing": indexed})


if __name__ == "__main__":
    main()
