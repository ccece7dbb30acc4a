"""The time that `search`, `index` and `recordings remove` take as the indexed words grow to 1,000 hours.

python -m benchmarks.search_words [--hours 100 1000] [--thai]

The words are made up. Their frequencies follow Zipf's law over 50,000 words, and an hour has 10,000 of them, from
four speakers. One phrase is in a single hour, and the commonest word is in nearly every paragraph. With --thai, the
words are in Thai letters and have no spaces between them.
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.material import table
from online_indexer import Library
from online_indexer.events import End, Turn, Word
from online_indexer.output.log import to_line
from online_indexer.store.paragraphs import Paragraph
from online_indexer.store.stamps import Stamp
from online_indexer.store.transcripts import Transcript, Transcripts, TranscriptSpeaker

COMMAND = Path(sys.executable).with_name("online-indexer")
VOCABULARY, SPEAKERS = 50_000, 4
PARAGRAPHS, SENTENCES, WORDS = 200, 5, 10  # in an hour, in a paragraph, and in a sentence
WORD_SECONDS = 0.36


class Language:
    def __init__(self, thai: bool) -> None:
        self.rng, space = np.random.default_rng(0), "" if thai else " "
        letters = [chr(code) for code in (range(0x0E01, 0x0E2F) if thai else range(ord("a"), ord("z") + 1))]
        lengths = 2 + np.log(np.arange(1, VOCABULARY + 1)).astype(int) // 2
        self.words = np.array([space + "".join(self.rng.choice(letters, length)) for length in lengths], object)
        self._shares = np.cumsum(1 / np.arange(1, VOCABULARY + 1))
        self.rare = "".join(self.words[[0, 30_000, 1, 40_000]])

    def hour(self) -> np.ndarray:
        drawn = self.rng.uniform(0, self._shares[-1], (PARAGRAPHS, SENTENCES, WORDS))
        return self.words[np.searchsorted(self._shares, drawn)]


def made_up(language: Language, number: int) -> tuple[Transcript, list[TranscriptSpeaker]]:
    """An hour, as `index` would store it. Each person is in one hour of fifty."""
    words = language.hour()
    if number == 7:
        words[3, 2, 4] = language.rare
    times = Paragraph.of([[(WORD_SECONDS * n, WORD_SECONDS * (n + 1), "") for n in range(SENTENCES * WORDS)]]).times
    paragraphs = [Paragraph(18.0 * n, "\n".join(map("\t".join, own)), times) for n, own in enumerate(words.tolist())]
    speakers = [
        TranscriptSpeaker(f"S{seat + 1}", f"Person {number % 50}.{seat}", [(p.start, p.start + 18) for p in own], own)
        for seat, own in ((seat, paragraphs[seat::SPEAKERS]) for seat in range(SPEAKERS))
    ]
    return Transcript(Path(f"/logs/{number}.jsonl"), Stamp("", 0, 0), 3600.0, words.size), speakers


def write_log(path: Path, language: Language) -> Path:
    turns = [Turn(n, 18 * n, 18 * n + 18, f"S{n % SPEAKERS + 1}", None, 1.0) for n in range(PARAGRAPHS)]
    words = [Word(WORD_SECONDS * n, WORD_SECONDS * (n + 1), text) for n, text in enumerate(language.hour().ravel())]
    path.write_text("".join(map(to_line, [*turns, End(3600, 3600, SPEAKERS, PARAGRAPHS), *words])))
    return path


def command_seconds(*words: object) -> float:
    """The CPU time of a whole command."""
    with subprocess.Popen([COMMAND, *map(str, words)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        _, status, usage = os.wait4(run.pid, 0)
    if status:
        raise RuntimeError(f"{words} failed")
    return usage.ru_utime + usage.ru_stime


def call_seconds(call: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    call(*arguments)
    return time.process_time() - start


def measure(folder: Path, sizes: list[int], language: Language) -> Iterator[list]:
    library, stored, where = Library(folder / "library"), 0, ("--library", folder / "library")
    searches = {
        "a rare phrase": (language.rare, None),
        "a phrase that nobody said": (language.rare + language.words[20_000], None),
        "the commonest word": (language.words[0], None),
        "two common words": (language.words[0] + language.words[1], None),
        "the commonest word, by one person": (language.words[0], "Person 49.3"),
    }
    for hours in sizes:
        for first in range(stored, hours, 10):
            Transcripts(library.path).add(*(made_up(language, n) for n in range(first, min(first + 10, hours))))
        stored, megabytes = hours, round(library.path.stat().st_size / 1e6)
        for kind, (text, speaker) in searches.items():
            words = "search", text, *(("--speaker", speaker) if speaker else ()), *where
            whole = min(command_seconds(*words) for _ in range(3))
            alone = min(call_seconds(library.search, text, speaker) for _ in range(3))
            hits = len(library.search(text, speaker).hits)
            yield [hours, megabytes, f"search {kind}", hits, f"{whole:.2f}", 1000 * alone]
    log = write_log(folder / "log.jsonl", language)
    yield [stored, megabytes, "index a log of an hour", "", f"{command_seconds('index', log, *where):.2f}", ""]
    yield [stored, megabytes, "remove it", "", f"{command_seconds('recordings', 'remove', log, *where):.2f}", ""]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--thai", action="store_true")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        table(
            ["Hours", "MB", "Task", "Hits", "Whole command, CPU s", "Library.search, CPU ms"],
            measure(Path(folder), sorted(options.hours), Language(options.thai)),
        )


if __name__ == "__main__":
    main()
