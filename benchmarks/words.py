"""Words that are lost, CPU time, and words that go to the wrong person, beside plain faster-whisper.

python -m benchmarks.words [--on scenes|discussions|clips] [--only NAME] [--asr-model NAME|FOLDER] [--live] [--reuse]
                           [ENGINE...]

Both sides use the same model, in int8 on one thread. Plain faster-whisper has its default options and word times, and
its results are kept in .cache. Our CPU time includes diarizing with the first engine.

The scenes are cut from the demo, so their words are known, and each that a transcript lacks counts as lost. The real
recordings have no transcript. There, the two transcripts are aligned, and wherever one has at least three words fewer
than the other, those count as lost.

For the wrong person, a word counts if the reference has exactly one speaker at its middle. Speakers are paired with the
reference's one to one, as for DER, and a word without a speaker is wrong. A wrong word is the fault of the turns if
its speaker has no turn within a second of it.
"""

import argparse
import time
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher

import numpy as np
from pyannote.metrics.diarization import DiarizationErrorRate

from benchmarks.material import Labelled, cached, index, load_engine, recordings, table
from online_indexer import Indexer, diarize
from online_indexer.events import Turn, Unrecognised, Word
from online_indexer.output.timeline import Timeline
from online_indexer.output.transcript import spoken_words
from online_indexer.runtime.clock import RATE
from online_indexer.streaming import Stream
from online_indexer.words import FILE_MODEL, WordOptions
from online_indexer.words.recogniser import Recogniser
from online_indexer.words.recording import transcribe_blocks
from online_indexer.words.streaming import STEP_SECONDS
from tests.support import scenes

LEAST_RUN = 3  # words; a smaller difference is usually one of spelling, as in "25" and "twenty five"
NEAR_SECONDS = 1.0
LOST = ["Lost", "Lost by faster-whisper", "Marked unrecognised, s", "CPU, s", "CPU of faster-whisper, s", "Ratio"]


@cached
def plain(samples: np.ndarray, model: str) -> tuple[str, float]:
    """The text, and the seconds of CPU."""
    import ctranslate2
    from faster_whisper import WhisperModel

    ctranslate2.set_random_seed(0)
    whisper, began = WhisperModel(model, "cpu", compute_type="int8", cpu_threads=1), time.process_time()
    segments, _ = whisper.transcribe(samples.mean(axis=1) if samples.ndim > 1 else samples, word_timestamps=True)
    return "".join(segment.text for segment in segments), time.process_time() - began


def from_file(samples: np.ndarray, recogniser: Recogniser, engine: str = "gmm") -> Timeline:
    timeline, blocks = diarize(samples, load_engine(engine)), np.array_split(samples, len(samples) // RATE)
    return Timeline([*timeline.turns, *transcribe_blocks(blocks, RATE, timeline, timeline.turns, recogniser)])


def live(samples: np.ndarray, recogniser: Recogniser, engine: str = "gmm") -> Timeline:
    """As on a machine that keeps up: each step's audio waits until the step before it has been decoded."""
    events, step = [], round(STEP_SECONDS * RATE)
    with Stream(Indexer(engine=load_engine(engine)), recogniser) as stream:
        for first in range(0, len(samples), step):
            while stream.transcriber.backlog > STEP_SECONDS / 2 and not stream.transcriber.failed:
                time.sleep(0.02)
            events += stream.push(samples[first : first + step])
        return Timeline(events + stream.finish() + stream.last_words(timeout=3600))


@cached
def ours(samples: np.ndarray, model: str, engine: str, streamed: bool) -> tuple[list[Word | Unrecognised], float]:
    """The events, and the seconds of CPU."""
    recogniser, _, began = Recogniser(WordOptions(model)), load_engine(engine), time.process_time()
    timeline = (live if streamed else from_file)(samples, recogniser, engine)
    return [*timeline.words, *timeline.unrecognised], time.process_time() - began


def absent(text: str, other: str) -> int:
    """How many of the other transcript's words this one has nothing for."""
    steps = SequenceMatcher(None, scenes.spelt(text), scenes.spelt(other), autojunk=False).get_opcodes()
    shortfalls = ((other_stop - other_start) - (stop - start) for _, start, stop, other_start, other_stop in steps)
    return sum(shortfall for shortfall in shortfalls if shortfall >= LEAST_RUN)


def compare(
    samples: np.ndarray, script: str | None, model: str, engine: str, streamed: bool
) -> tuple[list, np.ndarray]:
    """Our events, and the figures: the words in all, and those under `LOST` but for the ratio."""
    events, seconds = ours(samples, model, engine, streamed)
    text = "".join(event.text for event in events if isinstance(event, Word))
    marked = sum(event.end - event.start for event in events if isinstance(event, Unrecognised))
    other, other_seconds = plain(samples, model)
    if script:
        counts = len(scenes.spelt(script)), scenes.missing(text, script), scenes.missing(other, script)
    else:
        counts = len(scenes.spelt(text)), absent(text, other), absent(other, text)
    return events, np.array([*counts, marked, seconds, other_seconds])


def judge(timeline: Timeline, recording: Labelled) -> Counter[str]:
    """How many words count and how many are wrong: in all, through the turns' fault, and by the nearest turn alone."""
    reference = reference_of(recording)
    person = DiarizationErrorRate().optimal_mapping(reference.to_annotation(), timeline.to_annotation())
    turns, counts = timeline.turns, Counter()
    for word in spoken_words(timeline):
        middle = (word.start + word.end) / 2
        speakers = {turn.speaker for turn in reference.between(middle, middle)}
        if len(speakers) == 1 and (not recording.uem or any(start <= middle <= end for start, end in recording.uem)):
            nearest = min(turns, key=lambda turn: max(turn.start - middle, middle - turn.end), default=None)
            counts["words"] += 1
            counts["wrong"] += (wrong := person.get(word.speaker) not in speakers)
            near = timeline.between(middle - NEAR_SECONDS, middle + NEAR_SECONDS)
            counts["no turn"] += wrong and not any(person.get(turn.speaker) in speakers for turn in near)
            counts["nearest"] += person.get(nearest and nearest.speaker) not in speakers
    return counts


def reference_of(recording: Labelled) -> Timeline:
    return Timeline(Turn(id, *span, None, 1.0) for id, span in enumerate(recording.reference))


def attribution_rows(material: list[Labelled], found: dict[str, list], engines: list[str]) -> Iterator[list]:
    """The same words under each engine's turns and, to show what is left to the words' own times, the reference's."""
    sources = {"the reference": reference_of}
    for engine in engines:
        sources[f"{engine}, diarize"] = lambda each, engine=engine: diarize(each.samples, load_engine(engine))
        sources[f"{engine}, live"] = lambda each, engine=engine: Timeline(index(each, engine=engine))
    for name, source in sources.items():
        timelines = ((Timeline([*source(each).turns, *found[each.name]]), each) for each in material)
        counts = sum((judge(*pair) for pair in timelines), Counter())
        shares = (f"{100 * counts[key] / max(counts['words'], 1):.2f}" for key in ("wrong", "no turn", "nearest"))
        yield [name, counts["words"], *shares]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("engines", nargs="*", metavar="ENGINE", default=["gmm"])
    parser.add_argument("--on", choices=["scenes", "discussions", "clips"], default="discussions")
    parser.add_argument("--only", metavar="NAME", default="", help="recordings whose names hold this")
    parser.add_argument("--asr-model", default=FILE_MODEL)
    parser.add_argument("--live", action="store_true", help="transcribe a live stream, in place of a file")
    parser.add_argument("--reuse", action="store_true", help="keep our words from the last run, to judge new turns")
    arguments = parser.parse_args()
    if not arguments.reuse:
        ours.clear(warn=False)
    found = {}
    if arguments.on == "scenes":
        built = {build.__name__: build() for build in (scenes.roll_call, scenes.quiet_talker, scenes.crosstalk)}
        material, cases = [], [(name, scene.samples, scene.script()) for name, scene in built.items()]
    else:
        material = [recording for recording in recordings(arguments.on) if arguments.only in recording.name]
        cases = [(recording.name, recording.samples, None) for recording in material]

    def row(name: str, figures: np.ndarray) -> list:
        return [name, *map(int, figures[:3]), *figures[3:], f"{figures[-2] / figures[-1]:.2f}"]

    def rows() -> Iterator[list]:
        total = np.zeros(6)
        for name, samples, script in cases:
            found[name], figures = compare(samples, script, arguments.asr_model, arguments.engines[0], arguments.live)
            total += figures
            yield row(name, figures)
        yield row("all", total)

    table(["Recording", "Words", *LOST], rows())
    if material:
        header = ["Turns of", "Words", "Wrong person, %", "Through the turns' fault, %", "By the nearest turn alone, %"]
        table(header, attribution_rows(material, found, arguments.engines))


if __name__ == "__main__":
    main()
