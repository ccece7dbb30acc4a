"""What to index by: the paper's segments, the indexer's turns or its speakers; draws docs/search-segments.png.

python -m benchmarks.search_segments

Two archives: the test voices spliced into talks of five, and the real discussions of `search_meetings`. F is by time,
at the best threshold.
"""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

from benchmarks.breakpoints import segments
from benchmarks.material import Labelled, index, recordings, save_plot, table
from benchmarks.search_material import ENROLLED_IN, Curve, mask, participants, scores_of, spliced, voices_of, volunteers
from online_indexer.frontend.features import CEPSTRA, features
from online_indexer.frontend.routing import mixed
from online_indexer.library.speech import Speech
from online_indexer.output.timeline import Timeline
from online_indexer.pipeline.clips import clip_statistics, sole_speakers, statistics_by_speaker
from online_indexer.runtime.clock import FRAME, RATE, to_seconds
from online_indexer.segmentation.vad import speech_frames

MEAN_LENGTHS = (2, 4, 10, 20)
METRICS = ("voiceprint", "correlation")


def cuttings(recording: Labelled) -> Iterator[tuple[str, np.ndarray]]:
    """Each way to cut a recording, as the number of the unit that each frame is in."""
    speech = np.flatnonzero(speech_frames(recording.samples))
    cepstra = features(recording.samples)[speech, CEPSTRA][:, :12]
    for seconds in MEAN_LENGTHS:
        times = [(speech[first], speech[last - 1] + 1) for first, last in segments(cepstra, seconds)]
        spans = [(to_seconds(start), to_seconds(end), number) for number, (start, end) in enumerate(times)]
        yield f"GLR, mean {seconds} s", sole_speakers(spans)
    turns = Timeline(index(recording)).turns
    yield "Indexer's turns", sole_speakers([(turn.start, turn.end, turn.id) for turn in turns])
    yield "Indexer's speakers", sole_speakers([(turn.start, turn.end, int(turn.speaker[1:])) for turn in turns])


def curves(archive: list[Labelled], people: dict[str, Speech]) -> dict[tuple[str, str], Curve]:
    """Only frames in which the reference has speech count, as the paper's segments run through pauses."""
    model, wanted, units = voices_of("gmm"), 0, {}
    targets = [clip_statistics(model, speech.samples) for speech in people.values()]
    for recording in archive:
        frames = len(recording.samples) // FRAME
        said = np.array([mask([s for s in recording.reference if s.speaker == name], frames) for name in people])
        spoken, wanted = mask(recording.reference, frames), wanted + said.sum()
        for cutting, owners in cuttings(recording):
            for unit, heard in statistics_by_speaker(model, mixed([recording.samples], RATE), owners).items():
                own = np.flatnonzero(owners[:frames] == unit)
                units.setdefault(cutting, []).append((heard, said[:, own].sum(axis=1), [spoken[own].sum() + 1e-9]))
    results = {}
    for cutting, rows in units.items():
        heard, right, claimed = zip(*rows, strict=True)
        for metric in METRICS:
            scores, _ = scores_of(model, list(heard), targets, metric)
            results[cutting, metric] = Curve.of(scores, np.array(right), np.array(claimed), wanted)
    return results


def main() -> None:
    rng, people = np.random.default_rng(0), volunteers()
    talks = [spliced(rng, [people[seat].talker for seat in seats]) for seats in rng.permutation(50).reshape(-1, 5)]
    discussions = [each for each in recordings("discussions") if each.name != ENROLLED_IN.stem]
    archives = {
        "Spliced": curves(talks, {person.name: person.enrolment for person in people}),
        "Real": curves(discussions, participants()),
    }
    ways = list(dict.fromkeys(cutting for cutting, _ in archives["Real"]))
    columns = [(archive, metric) for archive in archives for metric in METRICS]
    table(
        ["Indexed by", *map(", ".join, columns)],
        ([way, *(archives[archive][way, metric].f.max() for archive, metric in columns)] for way in ways),
    )
    figure = Figure(figsize=(10, 4.2))
    for axes, metric in zip(figure.subplots(1, 2), METRICS, strict=True):
        for way in ways:
            archives["Spliced"][way, metric].draw(axes, way)
        axes.set(title=f"Spliced talks: {metric}")
    save_plot(figure, "search-segments.png")


if __name__ == "__main__":
    main()
