"""The share of recognised words that go to the wrong person.

python -m benchmarks.words [--on discussions|clips] [--only NAME] [--asr-model NAME|FOLDER] [ENGINE...]

A word counts if the reference has exactly one speaker at its middle. Speakers are paired with the reference's one to
one, as for DER, and a word without a speaker is wrong. The words do not depend on the engine, and are kept in .cache.
"""

import argparse
from collections import Counter

import numpy as np
from pyannote.metrics.diarization import DiarizationErrorRate

from benchmarks.material import Labelled, cached, index, recordings, table
from online_indexer.events import End, Turn, Word
from online_indexer.output.timeline import Timeline
from online_indexer.output.transcript import spoken_words
from online_indexer.runtime.clock import RATE
from online_indexer.runtime.settings import ENGINES
from online_indexer.words import FILE_MODEL
from online_indexer.words.recogniser import Recogniser
from online_indexer.words.recording import transcribe_blocks


@cached
def recognised(samples: np.ndarray, model: str) -> list[tuple[float, float, str]]:
    whole = Timeline([End(len(samples) / RATE, 0, 0, 0)])
    return [(word.start, word.end, word.text) for word in transcribe_blocks([samples], whole, Recogniser(model))]


def judge(timeline: Timeline, recording: Labelled) -> Counter[str]:
    """How many words count, how many go to the wrong person, and how many would if each went to its nearest turn."""
    reference = Timeline(Turn(id, *span, None, 1.0) for id, span in enumerate(recording.reference))
    truth, found = reference.to_annotation(), timeline.to_annotation()
    person = DiarizationErrorRate().optimal_mapping(truth, found)
    turns, counts = timeline.turns, Counter()
    for word in spoken_words(timeline):
        middle = (word.start + word.end) / 2
        speakers = {turn.speaker for turn in reference.between(middle, middle)}
        if len(speakers) == 1 and (not recording.uem or any(start <= middle <= end for start, end in recording.uem)):
            nearest = min(turns, key=lambda turn: max(turn.start - middle, middle - turn.end), default=None)
            counts["words"] += 1
            counts["wrong"] += person.get(word.speaker) not in speakers
            counts["nearest"] += person.get(nearest and nearest.speaker) not in speakers
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("engines", nargs="*", metavar="ENGINE", default=ENGINES)
    parser.add_argument("--on", choices=["discussions", "clips"], default="discussions")
    parser.add_argument("--only", metavar="NAME", default="", help="recordings whose names hold this")
    parser.add_argument("--asr-model", default=FILE_MODEL)
    arguments = parser.parse_args()
    material = [recording for recording in recordings(arguments.on) if arguments.only in recording.name]

    def row(engine: str, name: str, counts: Counter[str]) -> list:
        shares = (100 * counts[key] / max(counts["words"], 1) for key in ("wrong", "nearest"))
        return [engine, name, counts["words"], *shares]

    def rows():
        for engine in arguments.engines:
            total = Counter()
            for recording in material:
                words = [Word(*word) for word in recognised(recording.samples, arguments.asr_model)]
                total += (counts := judge(Timeline([*index(recording, engine=engine), *words]), recording))
                yield row(engine, recording.name, counts)
            yield row(engine, "all", total)

    table(["Engine", "Recording", "Words", "Wrong, %", "Wrong by the nearest turn alone, %"], rows())


if __name__ == "__main__":
    main()
