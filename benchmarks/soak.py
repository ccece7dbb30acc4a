"""A day of looped discussions at full speed, through a live session with its log and its dashboard.

python -m benchmarks.soak [--hours H] [--rows N] [--engine ENGINE]

A push is one block of 0.1 s through the indexer, the log and the dashboard's state. Times are of the CPU.
"""

import argparse
import itertools
import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import SHARED
from online_indexer import Indexer
from online_indexer.audio.file import AudioFile, audio_files
from online_indexer.audio.replay import Replay
from online_indexer.audio.source import BLOCK_SECONDS, Block
from online_indexer.live.dashboard.screen import screen
from online_indexer.live.dashboard.state import State
from online_indexer.live.outputs import Destinations, Outputs
from online_indexer.live.session import Session
from online_indexer.runtime.settings import ENGINES
from online_indexer.streaming import Stream

DISCUSSIONS = SHARED / "audio" / "discussions"
PUSHES_PER_FRAME = 100  # frames are only sampled, as drawing changes nothing


def looped(paths: list[Path]) -> Iterator[Block]:
    for path in itertools.cycle(paths):
        with AudioFile(path) as audio:
            yield from audio.blocks()


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def measure(session: Session, blocks: Iterator[Block], count: int) -> str:
    """Run the next `count` blocks, and give their row of the table."""
    pushes, frames = np.empty(count), []
    for number, block in enumerate(itertools.islice(blocks, count)):
        before = time.process_time()
        session.step(block)
        after = time.process_time()
        pushes[number] = 1000 * (after - before)
        if number % PUSHES_PER_FRAME == 0:
            screen(session.state, 80, 24)
            frames.append(1000 * (time.process_time() - after))
    totals = session.state.timeline.totals.values()
    return (
        f"| {session.state.time / 3600:.2f} | {peak_megabytes():.0f} | {pushes.mean():.2f} "
        f"| {np.percentile(pushes, 99):.1f} | {pushes.max():.0f} | {np.mean(frames):.1f} "
        f"| {len(totals)} | {sum(total.turns for total in totals)} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--hours", type=float, default=24)
    parser.add_argument("--rows", type=int, help="of the table; one an hour by default")
    parser.add_argument("--engine", choices=ENGINES, default="gmm")
    arguments = parser.parse_args()
    rows = arguments.rows or max(1, round(arguments.hours))
    paths = audio_files(DISCUSSIONS)

    with AudioFile(paths[0]) as first, tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        source = Replay(first, speed=None)  # only describes the stream: the blocks are handed over below
        indexer = Indexer(sample_rate=source.sample_rate, engine=arguments.engine)
        state = State("soak", arguments.engine, indexer.settings.latency)
        with Outputs(Destinations(log=Path(folder) / "log.jsonl"), source) as outputs:
            session, blocks = Session(Stream(indexer), source, outputs, state, warn=print), looped(paths)
            print("| Hours | Peak MB | Push, mean ms | 99th percentile | Slowest | Frame ms | Speakers | Turns |")
            print("|---" * 8 + "|")
            for _ in range(rows):
                print(measure(session, blocks, round(arguments.hours * 3600 / BLOCK_SECONDS / rows)), flush=True)
            before = time.process_time()
            session.publish(indexer.finish())
            print(f"\nThe last pass took {time.process_time() - before:.2f} s; peak memory {peak_megabytes():.0f} MB.")


if __name__ == "__main__":
    main()
