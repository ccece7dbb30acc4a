"""DER and its parts for each engine, and what `confidence` is worth.

python -m benchmarks.accuracy [--on discussions|clips|simulated] [ENGINE...]
"""

import argparse

from benchmarks.confidence import share_right
from benchmarks.material import index, recordings, table
from online_indexer.evaluation.score import Result, score_events
from online_indexer.output.timeline import Timeline
from online_indexer.runtime.settings import ENGINES

BANDS = {"Below 0.6": (0, 0.6), "0.6 to 0.9": (0.6, 0.905), "Above 0.9": (0.905, 2)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("engines", nargs="*", metavar="ENGINE", default=ENGINES)
    parser.add_argument("--on", choices=["discussions", "clips", "simulated"], default="discussions")
    arguments = parser.parse_args()
    material, errors, confidences = recordings(arguments.on), [], []
    for engine in arguments.engines:
        total, judged = Result(), []
        for recording in material:
            events = index(recording, engine=engine)
            total += score_events(events, recording.reference, recording.uem)
            judged += share_right(Timeline(events).turns, recording.reference)
        parts = (
            total.final.percent(part) for part in (total.final.missed, total.final.false_alarm, total.final.confusion)
        )
        errors.append([engine, total.live.der, total.final.der, *parts, f"{total.count_error:.2f}"])
        bands = ([share for turn, share in judged if low <= turn.confidence < high] for low, high in BANDS.values())
        confidences.append([engine, *(f"{sum(share > 0.5 for share in band)} of {len(band)}" for band in bands)])
    table(["Engine", "Live DER", "Final DER", "Missed", "False alarm", "Confusion", "Count off by"], errors)
    table(["Turns that are right, by confidence", *BANDS], confidences)


if __name__ == "__main__":
    main()
