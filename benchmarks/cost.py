"""CPU, memory and start-up of each engine on the discussions, pushed in 0.1 s blocks, beside diart in the same run.

python -m benchmarks.cost [--diart FOLDER] [--offline] [--repeats N] [--threads one|default|unguarded] [ENGINE...]

FOLDER is the environment that ../shared/peers/diart/install made; diart is slow, and hears only the two shortest
discussions. Each engine runs in a fresh process, on one thread as the commands do. A program that uses the API may
leave BLAS its `default` threads, and all their time is then counted; `unguarded` shows that without `runtime/blas.py`.
With --offline, `diarize` is given whole files. With --repeats, the discussions are one stream, or one file, that
holds them N times. A further stream is one more `Indexer` on the loaded `Engine`: the time is that of making it, and
the memory is what it holds after 30 s of talk. The snapshot is the largest of those at the end of a stream.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import soundfile

from benchmarks import SHARED  # and nothing of the other benchmarks, whose memory would count
from online_indexer import Engine, Indexer, diarize
from online_indexer.runtime import blas
from online_indexer.runtime.clock import RATE
from online_indexer.runtime.settings import ENGINES

DISCUSSIONS = sorted((SHARED / "audio" / "discussions").glob("*.flac"))
BLOCK = RATE // 10

COLUMNS = {"cpu": ("CPU ms per s", ".2f"), "ratio": ("Times less than diart", ".1f"), "peak": ("Peak MB", ".0f")}
OFFLINE_COLUMNS = COLUMNS | {"hours": ("Hours of audio", ".2f"), "wall": ("Wall s", ".1f")}
LIVE_COLUMNS = COLUMNS | {
    "p99": ("Push ms, 99th percentile", ".1f"),
    "slowest": ("Slowest", ".0f"),
    "start_up": ("Start-up s", ".2f"),
    "further_ms": ("A further stream, ms", ".1f"),
    "further_mb": ("Its MB", ".1f"),
    "snapshot": ("Snapshot MB", ".2f"),
}


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def live(engine: Engine, repeats: int) -> dict:
    pushes, cpu, snapshot = [], 0.0, 0
    for paths in [DISCUSSIONS * repeats] if repeats else [[path] for path in DISCUSSIONS]:
        indexer = Indexer(engine=engine)
        for path in paths:
            for block in soundfile.blocks(path, BLOCK, dtype="float32"):
                clock, used = time.perf_counter(), time.process_time()
                indexer.push(block)
                cpu += time.process_time() - used
                pushes.append(1000 * (time.perf_counter() - clock))
        snapshot = max(snapshot, len(indexer.snapshot()))
        used = time.process_time()
        indexer.finish()
        cpu += time.process_time() - used
        del indexer
    return {
        "cpu": 1000 * cpu / (len(pushes) * BLOCK / RATE),
        "peak": peak_megabytes(),
        "p99": np.percentile(pushes, 99),
        "slowest": max(pushes),
        "snapshot": snapshot / 2**20,
        **further_stream(engine),
    }


def further_stream(engine: Engine) -> dict:
    times = []
    for _ in range(9):
        clock = time.perf_counter()
        Indexer(engine=engine)
        times.append(time.perf_counter() - clock)
    tracemalloc.start()
    indexer = Indexer(engine=engine)
    for block in soundfile.blocks(DISCUSSIONS[0], BLOCK, frames=30 * RATE, dtype="float32"):
        indexer.push(block)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return {"further_ms": 1000 * np.median(times), "further_mb": held / 2**20}


def offline(engine: Engine, repeats: int) -> dict:
    """Reading the files is counted too."""
    with tempfile.TemporaryDirectory() as scratch:
        paths = [joined(DISCUSSIONS * repeats, Path(scratch, "long.flac"))] if repeats else DISCUSSIONS
        clock, used = time.perf_counter(), time.process_time()
        seconds = sum(diarize(path, engine).duration for path in paths)
        cpu, wall = time.process_time() - used, time.perf_counter() - clock
    return {"cpu": 1000 * cpu / seconds, "peak": peak_megabytes(), "hours": seconds / 3600, "wall": wall}


def joined(paths: list[Path], into: Path) -> Path:
    with soundfile.SoundFile(into, "w", RATE, 1) as file:
        for block in (block for path in paths for block in soundfile.blocks(path, 10 * RATE, dtype="int16")):
            file.write(block)
    return into


def start_up(engine: str, environment: dict[str, str]) -> float:
    """Seconds from launching `replay` until it has labelled the first speech; the best of three."""
    command = [Path(sys.executable).with_name("online-indexer"), "replay", DISCUSSIONS[1], "--speed", "max"]
    command += ["--events", "-", "--engine", engine]
    times = []
    for _ in range(3):
        launched = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment) as process:
            next(line for line in process.stdout if json.loads(line)["type"] == "label")
            times.append(time.perf_counter() - launched)
            process.kill()
    return min(times)


def diart(folder: Path) -> dict:
    shortest = sorted(DISCUSSIONS, key=lambda path: soundfile.info(path).duration)[:2]
    with tempfile.TemporaryDirectory() as scratch:
        commands = ([folder / "bin/python", SHARED / "peers/diart/run.py", path, f"{scratch}/out"] for path in shortest)
        runs = [json.loads(subprocess.check_output(command).splitlines()[-1]) for command in commands]
    cpu = sum(run["cpu_seconds"] for run in runs) / sum(run["audio_seconds"] for run in runs)
    return {"cpu": 1000 * cpu, "peak": max(run["peak_mb"] for run in runs)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("engines", nargs="*", metavar="ENGINE", default=ENGINES)
    parser.add_argument("--diart", type=Path, metavar="FOLDER")
    parser.add_argument("--offline", action="store_true")
    parser.add_argument("--repeats", type=int, default=0, metavar="N")
    parser.add_argument("--threads", choices=("one", "default", "unguarded"), default="one")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    measure, columns = (offline, OFFLINE_COLUMNS) if arguments.offline else (live, LIVE_COLUMNS)
    if arguments.child:
        if arguments.threads == "unguarded":
            blas.ONE_THREAD = sys.maxsize
        print(json.dumps(measure(Engine(arguments.engines[0]), arguments.repeats)))
        return

    def row(name: str, figures: dict) -> None:
        cells = (format(figures[key], form) if key in figures else "" for key, (_, form) in columns.items())
        print("| " + " | ".join([name, *cells]) + " |", flush=True)

    print("| | " + " | ".join(head for head, _ in columns.values()) + " |\n" + "|---" * (len(columns) + 1) + "|")
    if peer := arguments.diart and diart(arguments.diart):
        row("diart", peer)
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    if arguments.threads == "one":
        environment |= {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    for engine in arguments.engines:
        child = [sys.executable, "-m", "benchmarks.cost", engine, "--child", "--repeats", str(arguments.repeats)]
        child += ["--threads", arguments.threads, *["--offline"] * arguments.offline]
        figures = json.loads(subprocess.check_output(child, env=environment))
        if peer:
            figures["ratio"] = peer["cpu"] / figures["cpu"]
        if not arguments.offline:
            figures["start_up"] = start_up(engine, environment)
        row(engine, figures)


if __name__ == "__main__":
    main()
