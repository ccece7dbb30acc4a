"""The reported situations that are about words, and the transcripts in other programs' forms.

python -m benchmarks.word_cases [--asr-model NAME|FOLDER] [--only NAME] FOLDER...

Each FOLDER holds one seed of ../shared/cases/reports.py. `client_falls_silent` is sent to a real server in real time,
and its figures are wall time, so run it on a machine that has a free core.
"""

import argparse
import json
import runpy
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from benchmarks import SHARED
from benchmarks.material import table
from benchmarks.words import from_file, live
from online_indexer.evaluation.rttm import read_rttm
from online_indexer.events import Word
from online_indexer.output import subtitles
from online_indexer.output.timeline import Timeline
from online_indexer.output.transcript import spoken_words, text_of
from online_indexer.runtime.clock import RATE
from online_indexer.words import FILE_MODEL, WordOptions
from online_indexer.words.importing import read_transcript
from online_indexer.words.recogniser import Recogniser
from online_indexer.words.timing import middle
from tests.server.serving import encoded, read, say, serving
from tests.support.scenes import missing, spelt

FRAME = RATE // 10  # samples that a client sends at a time
SILENCE_SECONDS = 10.0  # that it then waits


def samples_of(path: Path) -> np.ndarray:
    return soundfile.read(path, dtype="float32")[0]


def roll_call(path: Path, recogniser: Recogniser) -> str:
    text = text_of(spoken_words(from_file(samples_of(path), recogniser)))
    return f"{len(spelt(text))} of 72 words, and {spelt(text).count('vote')} of 6 votes"


def crosstalk_words(path: Path, recogniser: Recogniser) -> str:
    """A word must be found under a speaker of its own channel."""
    samples, matched, total = samples_of(path), 0, 0
    timeline = from_file(samples, recogniser)
    for channel, side in enumerate(samples.T, start=1):
        speakers = {turn.speaker for turn in timeline.turns if turn.channel == channel}
        text = text_of(word for word in spoken_words(timeline) if word.speaker in speakers)
        alone = text_of(spoken_words(from_file(side, recogniser)))
        matched, total = matched + len(spelt(alone)) - missing(text, alone), total + len(spelt(alone))
    return f"{matched / total:.0%} of the {total} words that each channel gives alone"


def language_changes(path: Path, recogniser: Recogniser) -> str:
    guest = read_rttm(path.with_suffix(".rttm"))[-1]

    def share_right(words: list[Word]) -> str:
        right = sum(word.language == ("fr" if middle(word) > guest.start - 0.5 else "en") for word in words)
        return f"{right} of {len(words)}"

    finished, streamed = (share_right(way(samples_of(path), recogniser).words) for way in (from_file, live))
    return f"{finished} words are in their speaker's language, and {streamed} live"


def french_elisions(path: Path, recogniser: Recogniser) -> str:
    timeline = from_file(samples_of(path), recogniser)
    texts = [word.text.strip() for word in timeline.words]
    whole = sum("'" in text[1:-1] for text in texts)
    broken = sum(part.startswith("'") or part.endswith("'") for part in [*texts, *subtitles.srt(timeline).split("\n")])
    return f"{whole} elisions are whole; {broken} words or subtitle lines break at one"


def client_falls_silent(path: Path, recogniser: Recogniser) -> str:
    samples, waits = samples_of(path), {"turn": np.inf, "word": np.inf}
    options = "--transcribe", "--asr-model", recogniser.options.model
    with serving(*options) as server, server.socket(f"/v1/listen?rate={RATE}") as socket:
        began = time.monotonic()
        for first in range(0, len(samples), FRAME):
            time.sleep(max(began + (first + FRAME) / RATE - time.monotonic(), 0))
            socket.send(encoded(samples[first : first + FRAME]))
        stopped = time.monotonic()
        try:
            while True:
                event = json.loads(socket.recv(stopped + SILENCE_SECONDS - time.monotonic()))
                waits[event["type"]] = time.monotonic() - stopped
        except TimeoutError:
            say(socket, "finish")
        left = sum(event["type"] == "word" for event in read(socket))
    return f"the last turn after {waits['turn']:.1f} s, the last word after {waits['word']:.1f} s; {left} at the finish"


def transcripts() -> str:
    cases, right = runpy.run_path(str(SHARED / "cases" / "transcripts.py"))["TRANSCRIPTS"], 0
    with tempfile.TemporaryDirectory() as folder:
        for name, (content, spoken, *bounds) in cases.items():
            (path := Path(folder, name)).write_text(content, "utf-8")
            words = spoken_words(Timeline(read_transcript(path).words))
            starts = {word.text.strip(): word.start for word in words}
            right += text_of(words) == spoken and all(starts[word] >= least for word, least in bounds)
    return f"{right} of {len(cases)} are read rightly"


def rows(folders: list[Path], recogniser: Recogniser, only: str) -> Iterator[list]:
    for case in (roll_call, crosstalk_words, language_changes, french_elisions, client_falls_silent):
        for folder in folders if only in case.__name__ else []:
            yield [case.__name__, folder.name, case(folder / f"{case.__name__}.flac", recogniser)]
    yield ["transcripts", "", transcripts()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", metavar="FOLDER", type=Path)
    parser.add_argument("--only", metavar="NAME", default="", help="situations whose names hold this")
    parser.add_argument("--asr-model", default=FILE_MODEL)
    arguments = parser.parse_args()
    recogniser = Recogniser(WordOptions(arguments.asr_model))
    table(["Situation", "Seed", "Result"], rows(arguments.folders, recogniser, arguments.only))


if __name__ == "__main__":
    main()
