"""Names in a live stream, with 20 voices enrolled and half of those present strangers.

python -m benchmarks.recognition [ENGINE...]

Spliced: two enrolled test voices and two strangers, each on their own microphone, in recordings other than the one
they were enrolled from. Simulated room: the same people through one room, noise and equalised microphone, all unlike
their enrolment's. Real room: ami_ES2004a_0750 with each two of its four people enrolled from ami_ES2004a_0948, and 18
test voices. Real strangers: the other discussions and the clips, with those four enrolled, and 16 or 46 test voices.
"""

import sys
import time
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.material import Labelled, index, recordings, surroundings, table
from benchmarks.search_material import mask, participants, spliced, voices_of, volunteers
from online_indexer.evaluation.rttm import Span
from online_indexer.events import Event, Label
from online_indexer.library.speech import Speech
from online_indexer.output.timeline import Timeline
from online_indexer.runtime.clock import FRAME, RATE
from online_indexer.store.people import LEAST, People
from online_indexer.training.simulator import converse

ENROLLED = 20
Trial = tuple[str, dict[str, Speech], list[Labelled]]


def trials(draws: int) -> Iterator[Trial]:
    rng, people, place = np.random.default_rng(0), volunteers(), surroundings()
    for _ in range(draws):
        drawn = [people[seat] for seat in rng.permutation(len(people))]
        known = {person.name: person.enrolment for person in drawn[:ENROLLED]}
        parties = [[drawn[first + seat].talker for seat in (0, 1, 20, 21)] for first in range(0, ENROLLED, 2)]
        yield "Spliced", known, [spliced(rng, party) for party in parties]
        talks = [converse(rng, party, place, uneven=False) for party in parties]
        yield "Simulated room", known, [Labelled("", t.samples, [Span(*turn) for turn in t.turns]) for t in talks]
    colleagues, real = participants(), recordings("discussions") + recordings("clips")
    for pair in combinations(colleagues, 2):
        enrolled = dict(list(known.items())[2:]) | {name: colleagues[name] for name in pair}
        yield "Real room", enrolled, [each for each in real if each.name == "ami_ES2004a_0750"]
    others = [each for each in real if "ES2004a" not in each.name]
    for count in ENROLLED, 50:
        strangers = {person.name: person.enrolment for person in drawn[len(colleagues) : count]}
        yield f"Real strangers, {count} enrolled", strangers | colleagues, others


def named_frames(events: list[Event], recording: Labelled, enrolled: list[str]) -> np.ndarray:
    """Speech, enrolled people's speech, and then right and wrong names: in the final turns, and in the live labels."""
    frames, timeline = len(recording.samples) // FRAME, Timeline(events)
    live = [(event.start, event.end, event.name) for event in events if isinstance(event, Label)]

    def by_name(spans) -> np.ndarray:
        return np.array([mask([span for span in spans if span[2] == name], frames) for name in enrolled])

    speech, said = mask(recording.reference, frames), by_name(recording.reference)
    counts = [speech.sum(), said.any(axis=0).sum()]
    for claimed in map(by_name, ([(turn.start, turn.end, turn.name) for turn in timeline.turns], live)):
        counts += [(claimed & said).any(axis=0).sum(), ((claimed & ~said).any(axis=0) & speech).sum()]
    return np.array(counts)


def measure(engine: str, folder: Path) -> Iterator[list]:
    model, totals, libraries = voices_of(engine), {}, {}
    for condition, enrolled, meetings in trials(draws=3 if engine == "gmm" else 1):
        library = libraries.setdefault(tuple(enrolled), folder / f"{engine}-{len(libraries)}")
        for name, speech in () if library.exists() else enrolled.items():
            if speech.seconds >= LEAST:
                People(library).enrol(name, [speech], model)
        for meeting in meetings:
            counts = named_frames(index(meeting, engine=engine, library=library), meeting, list(enrolled))
            totals[condition] = totals.get(condition, 0) + counts
    for condition, (speech, known, *counts) in totals.items():
        shares = [
            100 * count / whole if whole else "" for count, whole in zip(counts, (known, speech) * 2, strict=True)
        ]
        yield [engine, condition, speech / 6000, *shares]
    if engine == "gmm":
        print_cost(max(meetings, key=lambda meeting: len(meeting.samples)), library)


def print_cost(meeting: Labelled, library: Path) -> None:
    def cost(**options) -> float:
        start = time.process_time()
        index(meeting, **options)
        return 1000 * (time.process_time() - start) / (len(meeting.samples) / RATE)

    without, with_library = np.min([(cost(), cost(library=library)) for _ in range(3)], axis=0)
    print(f"CPU per second of audio: {without:.2f} ms, and {with_library:.2f} ms with a library", file=sys.stderr)


def main(engines: list[str]) -> None:
    with TemporaryDirectory() as folder:
        table(
            ["Engine", "Meetings", "Speech, min", "Right, %", "Wrong, %", "Right live, %", "Wrong live, %"],
            (row for engine in engines for row in measure(engine, Path(folder))),
        )


if __name__ == "__main__":
    main(sys.argv[1:] or ["gmm", "neural"])
