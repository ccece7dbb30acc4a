"""Online calls and multi-track recordings: the reported cases, a loudspeaker's echo, and clocks that drift.

python -m benchmarks.calls [--engine NAME] [--only cases|sources|drift] [FOLDER...]

Each FOLDER holds one seed of ../shared/cases/reports.py. A case passes with the right count and a DER under 12.
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy import signal

from benchmarks.channels import COLUMNS, SEATINGS, Scene, conversation, recorded, reference_of, row
from benchmarks.material import load_engine, surroundings, table
from online_indexer import Engine, Indexer, diarize
from online_indexer.audio.file import AudioFile
from online_indexer.evaluation.rttm import Span
from online_indexer.evaluation.score import score, score_events
from online_indexer.runtime.clock import RATE
from online_indexer.training.acoustics import decibels
from tests.support import clocks

CASES = ("two_audio_tracks.mkv", "moves_between_channels.flac", "loudspeaker_bleed.flac")
WORST_DER = 12
LOUDSPEAKERS = {  # the echo's level against the computer's sound in dB; in seconds, its delay and when it is there
    "headphones": (-90, 0.05, (0, 60)),
    "loudspeaker at -20 dB": (-20, 0.05, (0, 60)),
    "loudspeaker at -3 dB": (-3, 0.05, (0, 60)),
    "loudspeaker at +10 dB": (10, 0.05, (0, 60)),
    "loudspeaker at -10 dB, 300 ms late": (-10, 0.3, (0, 60)),
    "loudspeaker at -10 dB, from 20 s on": (-10, 0.05, (20, 60)),
    "loudspeaker at -10 dB, until 20 s": (-10, 0.05, (0, 20)),
}
DRIFTS_PPM = (50, 350, 1000)  # of each of two clocks, in opposite directions
DRIFT_SECONDS = 7200


def case_rows(folders: Sequence[Path], engine: Engine) -> Iterator[list]:
    for case in CASES:
        results = np.array([_case_result(folder / case, engine) for folder in folders])  # (seeds, ways, 3)
        for way, (ders, found, true) in zip(("final turns", "diarize"), results.transpose(1, 2, 0), strict=True):
            passed = np.count_nonzero((found == true) & (ders < WORST_DER))
            counts = f"{' '.join(f'{count:.0f}' for count in found)} of {true[0]:.0f}"
            yield [Path(case).stem, way, f"{passed} of {len(folders)}", counts, f"{ders.min():.1f} to {ders.max():.1f}"]


def _case_result(path: Path, engine: Engine) -> list[tuple[float, int, int]]:
    """The DER and the found and true numbers of speakers, of a live run and of `diarize`."""
    reference = reference_of(path)
    with AudioFile(path) as file:
        indexer = Indexer(file.sample_rate, engine)
        events = [event for block in file.blocks(1) for event in indexer.push(block)] + indexer.finish()
    live, turns = score_events(events, reference), diarize(path, engine).turns
    return [
        (live.final.der, live.found_speakers, live.true_speakers),
        (score(reference, turns).der, len({turn.speaker for turn in turns}), live.true_speakers),
    ]


def call(name: str, seed: int) -> Scene:
    """The microphone and the computer's sound, as `listen --call` hears them. The far end speaks first."""
    rng, (level_db, delay, (start, end)) = np.random.default_rng(seed), LOUDSPEAKERS[name]
    (far, near), reference = conversation(rng, 2)
    rooms = surroundings().rooms
    room = rooms[rng.integers(len(rooms))]
    echo = signal.oaconvolve(far, np.pad(room[np.abs(room).argmax() :], (round(delay * RATE), 0)))[: len(far)]
    echo *= decibels(level_db) * far.std() / echo.std()
    echo[: start * RATE] = echo[end * RATE :] = 0
    channels = np.column_stack([near + echo + rng.normal(0, decibels(-55), len(far)), far])
    return name, (0.05 * channels).astype(np.float32), RATE, reference


def both_at_once(seating: str, seed: int) -> Scene:
    """Two people who begin together, and speak at the same time for much of their turns."""
    rng = np.random.default_rng(seed)
    (first, _), first_reference = conversation(rng, 2)
    (second, _), second_reference = conversation(rng, 2)
    reference = [Span(span.start, span.end, "first") for span in first_reference[::2]]
    reference += [Span(span.start, span.end, "second") for span in second_reference[::2]]
    return f"both at once: {seating}", recorded(rng, np.stack([first, second]), *SEATINGS[seating]), RATE, reference


def drift_rows() -> Iterator[list]:
    for ppm in DRIFTS_PPM:
        cards = clocks.card(0, DRIFT_SECONDS, ppm, block=0.25), clocks.card(1, DRIFT_SECONDS, -ppm, 882, block=0.25)
        given = clocks.aligned(*cards)
        apart = np.abs(clocks.clicks(given, 1) - clocks.clicks(given, 2))
        yield [f"±{ppm}", 2e-6 * ppm * DRIFT_SECONDS, round(1000 * apart.max()), round(1000 * apart[-1])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--engine", default="gmm")
    parser.add_argument("--only", choices=("cases", "sources", "drift"))
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    engine = load_engine(options.engine)
    if options.only in (None, "cases") and options.folders:
        table(["Case", "Answer", "Passed", "Speakers found", "DER %"], case_rows(options.folders, engine))
    if options.only in (None, "sources"):
        scenes = [call(name, options.seed) for name in LOUDSPEAKERS]
        scenes += [both_at_once(seating, options.seed) for seating in ("call", "room, bleed at -20 dB")]
        table(COLUMNS, (row(scene, engine, "separate") for scene in scenes))
    if options.only in (None, "drift"):
        table(["Drift, ppm", "Seconds apart if left alone", "Most ms apart", "After two hours"], drift_rows())


if __name__ == "__main__":
    main()
