"""How well `recurring` finds the people of a simulated podcast, and how long it takes over 10,000 recordings.

python -m benchmarks.recurring [--engine NAME] [--part test|train] [--seed N] [--jobs N] [--only accuracy|speed]

The constants of `library.linking` were chosen with `--part train` and the seeds 1 and 2.
"""

import argparse
import os
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.stats import hmean

from benchmarks.episodes import Episode, episodes
from benchmarks.material import load_engine, table
from online_indexer import Engine
from online_indexer.embedding.anchors import unit
from online_indexer.embedding.voiceprints import Statistics
from online_indexer.library.recurring import MOST_MARGIN, grouped, read_speakers
from online_indexer.runtime.clock import FRAME_RATE
from online_indexer.store.recordings import Archive, Index, IndexedSpeaker
from online_indexer.store.speakers import IndexedSpeakers
from online_indexer.store.stamps import Stamp

COMMAND = Path(sys.executable).with_name("online-indexer")
SHOWS, EPISODES = 100, 100


def agreement(truth: list, found: list) -> tuple[float, float, float, float]:
    """Pairwise precision, recall and F, and B-cubed F, in which a guest counts as much as a host's one episode."""
    same, linked = (np.equal.outer(labels, labels) for labels in (np.array(truth), np.array(found)))
    right, claimed, wanted = (pairs.sum(axis=1) for pairs in (same & linked, linked, same))
    precision, recall = ((right - 1).sum() / max((total - 1).sum(), 1) for total in (claimed, wanted))
    cubed = hmean([np.mean(right / claimed), np.mean(right / wanted)])
    return 100 * precision, 100 * recall, 100 * hmean([precision, recall]), 100 * cubed


def accuracy(engine: Engine, podcast: list[Episode], library: Path) -> list:
    """An item is a person in an episode. It belongs to the indexed speaker who has most of their speech there.

    With true links, each indexed speaker goes to the person who is most of them: what is left is the diarizer's error.
    """
    Archive(library).add(*(episode.indexed for episode in podcast))
    with IndexedSpeakers.reading(library, engine.name, engine.voices) as stored:
        speakers, prints = read_speakers(stored)
    groups = grouped(speakers, prints, engine.voices)
    voices = {each.row: -number for number, group in enumerate(groups) for each in group.appearances}
    truth, found, rows, mostly = [], [], [], defaultdict(Counter)
    for indexed, reference in podcast:
        for person in sorted({name for *_, name in reference}):
            shared: Counter = Counter()
            for speaker in (each for each in speakers if each.recording == str(indexed.path)):
                for start, end, _ in (span for span in reference if span[2] == person):
                    shared[speaker.row] += np.diff((speaker.turns / FRAME_RATE).clip(start, end)).sum()
            for row, seconds in shared.items():
                mostly[row][person] = seconds
            truth.append(person)
            row = next((row for row, seconds in shared.most_common(1) if seconds), None)
            found.append(f"missed {len(truth)}" if row is None else str(voices.get(row, row)))
            rows.append(row or -len(truth))
    ideal = agreement(truth, [mostly[row].most_common(1)[0][0] if row > 0 else str(row) for row in rows])[2]
    recur = sum(count > 1 for count in Counter(truth).values())
    return [engine.name, *agreement(truth, found), ideal, recur, len(groups)]


def speed(engine: Engine, library: Path) -> list:
    """Made-up voiceprints of the engine's size: each show has two hosts, and each guest is in two recordings."""
    rng, count, voices = np.random.default_rng(0), SHOWS * EPISODES, engine.voices
    heard = Statistics.of_silence(voices)
    size, stamp = len(voices.voiceprint(heard.sums, 0)) - 1, Stamp(voices.fingerprint, 0, 0)
    people = unit(rng.standard_normal((2 * SHOWS + count // 2, size), np.float32) / np.sqrt(np.arange(size) + 20))
    people *= (0.55 + (MOST_MARGIN if voices.calibration else 0)) ** 0.5
    cohort = (
        0.4 - voices.threshold
    )  # strangers score 0.4 under the threshold, and one person 0.15 over what a pair needs
    turns = np.arange(60 * 3).reshape(60, 3).T[..., None] * 1000 + [0, 1000]  # half an hour

    def index(number: int, guest: int) -> Index:
        host = number // EPISODES * 2
        prints = people[[host, host + 1, 2 * SHOWS + guest]] + rng.normal(0, 0.5 / size**0.5, (3, size))
        speakers = [
            IndexedSpeaker(np.append(each, cohort), np.empty(0), own, heard)
            for each, own in zip(prints, turns, strict=True)
        ]
        return Index(Path(f"/shows/{number}.mp3"), engine.name, stamp, 1800.0, speakers)

    Archive(library).add(*map(index, range(count), rng.permutation(count) // 2))
    with subprocess.Popen([COMMAND, "recurring", "--json", "--library", library], stdout=subprocess.PIPE) as run:
        lengths = Counter(line.count(b".mp3") - 1 for line in run.stdout)
        usage = os.wait4(run.pid, 0)[2]
    found = 100 * lengths[EPISODES] / (2 * SHOWS), 100 * lengths[2] / (count // 2)
    return [engine.name, count, usage.ru_utime + usage.ru_stime, *found]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", action="append", choices=["gmm", "hybrid", "neural"])
    parser.add_argument("--part", default="test", choices=["test", "train"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--only", choices=["accuracy", "speed"])
    options = parser.parse_args()
    engines = [load_engine(name) for name in options.engine or ("gmm", "neural")]
    with TemporaryDirectory() as folder:
        if options.only != "speed":
            table(
                [
                    "Engine",
                    "Precision",
                    "Recall",
                    "Pairwise F",
                    "B-cubed F",
                    "F with true links",
                    "People who recur",
                    "Voices listed",
                ],
                (
                    accuracy(e, episodes(e, options.part, options.seed, options.jobs), Path(folder, e.name))
                    for e in engines
                ),
            )
        if options.only != "accuracy":
            table(
                [
                    "Engine",
                    "Recordings",
                    "CPU, s",
                    "Hosts whole, %",
                    "Guests linked, %",
                ],
                (speed(e, Path(folder, f"large-{e.name}")) for e in engines),
            )


if __name__ == "__main__":
    main()
