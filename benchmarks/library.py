"""The library's size per hour, and the time that `find` takes as it grows.

python -m benchmarks.library

Large libraries repeat the indexes of the real discussions under other paths. Those are short, so an hour of them holds
more speakers than an hour of whole meetings does.
"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.material import AUDIO, load_engine, table
from benchmarks.search_material import participants, voices_of
from online_indexer.audio.file import audio_files
from online_indexer.batch.recording import AudioInput
from online_indexer.library.indexing import index_recording
from online_indexer.store.people import People
from online_indexer.store.recordings import Archive, Index

COMMAND = Path(sys.executable).with_name("online-indexer")
HOURS = (10, 100, 1000, 2000)


def indexed(folder: str) -> list[Index]:
    return [index_recording(AudioInput(path), load_engine("gmm")).stored for path in audio_files(AUDIO / folder)]


def size(name: str, indexes: list[Index], library: Path) -> list:
    Archive(library).add(*indexes)
    hours = sum(index.duration for index in indexes) / 3600
    speakers = sum(len(index.speakers) for index in indexes)
    return [name, 3600 * hours / len(indexes), round(speakers / hours), f"{library.stat().st_size / 1e6 / hours:.2f}"]


def timed_find(library: Path, *words: str) -> tuple[float, int]:
    """The whole command, at the best of three."""
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        done = subprocess.run(
            [COMMAND, "find", *words, "--json", "--library", library], capture_output=True, check=True
        )
        seconds.append(time.perf_counter() - start)
    return min(seconds), done.stdout.count(b"\n")


def growth(indexes: list[Index], library: Path):
    People(library).enrol("Ada", [participants()["FEE013"]], voices_of("gmm"))
    hours, copies = sum(index.duration for index in indexes) / 3600, 0
    for wanted in HOURS:
        while copies * hours < wanted:
            batch = range(copies, min(copies + 100, int(wanted / hours) + 1))
            Archive(library).add(*(i._replace(path=Path(f"/{n}/{i.path.name}")) for n in batch for i in indexes))
            copies += len(batch)
        (seconds, hits), (bare, _) = timed_find(library, "Ada"), timed_find(library, "Ada", "--threshold", "99")
        yield [wanted, round(library.stat().st_size / 1e6), f"{bare:.2f}", hits, f"{seconds:.2f}"]


def main() -> None:
    with TemporaryDirectory() as name:
        folder, material = Path(name), {part: indexed(part) for part in ("discussions", "clips", "voices/test")}
        table(
            ["Audio", "Mean length, s", "Speakers per hour", "MB per hour"],
            (size(part, indexes, folder / Path(part).name) for part, indexes in material.items()),
        )
        table(["Hours", "MB", "No hits, s", "Hits", "With them, s"], growth(material["discussions"], folder / "large"))


if __name__ == "__main__":
    main()
