"""Precision and recall of speaker changes over θ_GLR, before and after indexing; draws docs/change-points.png.

python -m benchmarks.change_points
"""

from functools import partial
from unittest.mock import patch

import numpy as np
from matplotlib.figure import Figure

from benchmarks.material import Labelled, pooled, recordings, save_plot, table
from online_indexer.evaluation.score import Changes, change_points, score_changes
from online_indexer.frontend.features import features
from online_indexer.runtime.clock import to_seconds
from online_indexer.segmentation.bundled import BLOCK, BLOCKS_PER_WINDOW, COMPARED, BundledSegmenter
from online_indexer.segmentation.glr import ChangeDetector
from online_indexer.segmentation.vad import speech_frames

THRESHOLDS = (0.01, 0.1, 0.2, 0.3, 0.4, 0.5)


def detector_alone(recording: Labelled) -> list[Changes]:
    speech = np.flatnonzero(speech_frames(recording.samples))
    peaks = ChangeDetector(len(COMPARED), BLOCK, BLOCKS_PER_WINDOW).push(
        features(recording.samples)[speech][:, COMPARED]
    )
    timed = [(to_seconds(speech[peak.position]), peak.score) for peak in peaks]
    scored = [(time, score) for time, score in timed if any(a <= time <= b for a, b in recording.uem or [(0, np.inf)])]
    true = change_points(recording.reference, recording.uem)
    return [score_changes(true, sorted(time for time, score in scored if score > limit)) for limit in THRESHOLDS]


def after_indexing(material: list[Labelled], threshold: float) -> Changes:
    with patch("online_indexer.engine.BundledSegmenter", partial(BundledSegmenter, threshold=threshold)):
        return pooled(material).changes


def measures(changes: Changes) -> tuple[float, float, float]:
    return changes.precision, changes.recall, 200 * changes.matched / (changes.true + changes.found)


def main() -> None:
    material = recordings("discussions")
    curves = {
        "Detector alone": [sum(column, Changes()) for column in zip(*map(detector_alone, material), strict=True)],
        "After indexing": [after_indexing(material, threshold) for threshold in THRESHOLDS],
    }
    rows = ([limit, *measures(a), *measures(b)] for limit, a, b in zip(THRESHOLDS, *curves.values(), strict=True))
    table(["θ_GLR", "Alone: precision", "Recall", "F", "After indexing: precision", "Recall", "F"], rows)

    figure = Figure(figsize=(9, 3.4))
    for axes, (name, curve) in zip(figure.subplots(1, 2, sharey=True), curves.items(), strict=True):
        axes.plot(THRESHOLDS, [measures(changes) for changes in curve], "o-", label=["Precision", "Recall", "F"])
        axes.set(title=name, xlabel="θ_GLR, per frame", ylim=(0, 100))
    figure.axes[0].set_ylabel("%")
    axes.legend(frameon=False, ncols=3, loc="lower center")
    save_plot(figure, "change-points.png")


if __name__ == "__main__":
    main()
