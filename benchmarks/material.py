"""The audio that the benchmarks run on, and what they share."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np
import soundfile
from joblib import Memory

from benchmarks import ROOT, SHARED
from online_indexer import Engine, Indexer
from online_indexer.evaluation.folder import find_recordings
from online_indexer.evaluation.rttm import Span
from online_indexer.evaluation.score import Result, score_events
from online_indexer.events import Event
from online_indexer.training.acoustics import Surroundings
from online_indexer.training.corpus import read_surroundings

AUDIO = SHARED / "audio"
HOLD_OUT = 8  # as in the command that made the shipped model

cached = Memory(ROOT / ".cache", verbose=0).cache


class Labelled(NamedTuple):
    name: str
    samples: np.ndarray
    reference: list[Span]
    uem: list[tuple[float, float]] | None = None


def recordings(folder: str) -> list[Labelled]:
    """`discussions`, `clips`, or a folder's absolute path. Its subfolders are left out."""
    found, _ = find_recordings(AUDIO / folder)
    return [
        Labelled(each.audio.stem, soundfile.read(each.audio, dtype="float32")[0], each.reference, each.uem)
        for each in found
        if "/" not in each.name
    ]


def surroundings() -> Surroundings:
    return read_surroundings(AUDIO / "rooms", AUDIO / "noise")


@cache
def load_engine(name: str) -> Engine:
    return Engine(name)


def index(recording: Labelled, engine: Engine | str = "gmm", **options) -> list[Event]:
    """`options` are those of `Indexer`. For a model or a tuning of your own, pass an `Engine` that has it."""
    indexer = Indexer(engine=load_engine(engine) if isinstance(engine, str) else engine, **options)
    return indexer.push(recording.samples) + indexer.finish()


def pooled(material: Iterable[Labelled], **options) -> Result:
    return sum((score_events(index(each, **options), each.reference, each.uem) for each in material), Result())


def table(header: list[str], rows: Iterable[Iterable]) -> None:
    """Print Markdown, each row as soon as it is known."""
    print("\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        print("| " + " | ".join(f"{c:.1f}" if isinstance(c, float) else str(c) for c in row) + " |", flush=True)


def save_plot(figure, name: str) -> None:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    figure.tight_layout()
    figure.savefig(ROOT / "docs" / name, dpi=100)
