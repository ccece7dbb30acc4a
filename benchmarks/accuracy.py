"""DER and its parts for each engine, what `confidence` is worth, and what knowing the number of speakers is.

python -m benchmarks.accuracy [--on discussions|clips|FOLDER] [--offline] [--told] [--each] [ENGINE...]
"""

import argparse

import numpy as np

from benchmarks.confidence import share_right, sure_speech
from benchmarks.material import Labelled, index, load_engine, recordings, table
from online_indexer import Timeline, diarize
from online_indexer.evaluation.score import Result, score_events, score_turns
from online_indexer.events import Label
from online_indexer.runtime.settings import ENGINES

BANDS = {"Below 0.6": (0, 0.6), "0.6 to 0.9": (0.6, 0.905), "Above 0.9": (0.905, 2)}


def answer(recording: Labelled, engine: str, offline: bool, told: bool) -> tuple[Result, Timeline, list[Label]]:
    speakers = len({span.speaker for span in recording.reference}) if told else None
    if offline:
        timeline = diarize(recording.samples, load_engine(engine), speakers=speakers)
        return score_turns(timeline.turns, recording.reference, recording.uem), timeline, []
    events = index(recording, engine, speakers=speakers)
    return (
        score_events(events, recording.reference, recording.uem),
        Timeline(events),
        [each for each in events if isinstance(each, Label)],
    )


def row(name: str, result: Result) -> list:
    final = result.final
    parts = (final.percent(part) for part in (final.missed, final.false_alarm, final.confusion))
    counts = f"{result.count_error:.2f}", f"{result.found_speakers} of {result.true_speakers}"
    return [name, "" if result.final_only else result.live.der, final.der, *parts, *counts]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("engines", nargs="*", metavar="ENGINE", default=ENGINES)
    parser.add_argument("--on", default="discussions")
    parser.add_argument("--offline", action="store_true", help="score `diarize`")
    parser.add_argument("--told", action="store_true", help="give the true number of speakers")
    parser.add_argument("--each", action="store_true", help="add a row for each recording")
    arguments = parser.parse_args()
    material, errors, confidences = recordings(arguments.on), [], []
    for engine in arguments.engines:
        total, judged, frames = Result(), [], np.zeros(3)
        for recording in material:
            result, timeline, labels = answer(recording, engine, arguments.offline, arguments.told)
            total += result
            frames += sure_speech(labels, recording.reference, recording.uem)
            judged += share_right(timeline.turns, recording.reference, recording.uem)
            errors += [row(recording.name, result)] * arguments.each
        errors.append(row(engine, total))
        bands = ([share for turn, share in judged if low <= turn.confidence < high] for low, high in BANDS.values())
        confidences.append([engine, *(f"{sum(share > 0.5 for share in band)} of {len(band)}" for band in bands)])
        confidences[-1] += (100 * frames[1:] / np.maximum(frames[:-1], 1)).tolist()
    table(["", "Live DER", "Final DER", "Missed", "False alarm", "Confusion", "Count off by", "Speakers"], errors)
    table(["Turns that are right, by confidence", *BANDS, "Speech with a sure label, %", "Of that, wrong"], confidences)


if __name__ == "__main__":
    main()
