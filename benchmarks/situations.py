"""Situations that users of diarizers report, and monologues, a return after half an hour, and large meetings.

python -m benchmarks.situations [--engine ENGINE] FOLDER...

Each FOLDER holds one seed of ../shared/cases. A situation passes with the right count and a final DER of at most 20.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from scipy import signal

from benchmarks.confidence import share_right
from benchmarks.material import AUDIO, Labelled, index, recordings, surroundings, table
from online_indexer import Timeline
from online_indexer.evaluation.rttm import Span
from online_indexer.evaluation.score import score_events
from online_indexer.events import Turn
from online_indexer.runtime.clock import FRAME, RATE, to_frames
from online_indexer.training.acoustics import decibels
from online_indexer.training.corpus import read_samples, read_talker, speaker_folders
from online_indexer.training.simulator import Talker

WORST_DER = 20


def label_of(turns: list[Turn], span: Span) -> str | None:
    """The label that covers most of a span."""
    seconds: dict[str, float] = defaultdict(float)
    for turn in turns:
        seconds[turn.speaker] += max(min(turn.end, span.end) - max(turn.start, span.start), 0)
    return max(seconds, key=seconds.__getitem__) if any(seconds.values()) else None


def cases(folders: list[str], engine: str) -> Iterator[list]:
    results, replies = defaultdict(list), []
    for recording in (each for folder in folders for each in recordings(folder)):
        events = index(recording, engine)
        results[recording.name].append(score_events(events, recording.reference))
        if recording.name == "short_replies":
            turns, (host, guest, *rest) = Timeline(events).turns, recording.reference
            own = label_of(turns, guest)
            replies += [label_of(turns, reply) == own != label_of(turns, host) for reply in rest[1::2]]
    for name, seeds in results.items():
        passed = sum(not each.miscounted and each.final.der <= WORST_DER for each in seeds)
        found = " ".join(str(each.found_speakers) for each in seeds)
        ders = " ".join(f"{each.final.der:.0f}" for each in seeds)
        yield [name, f"{passed} of {len(seeds)}", f"{found} of {seeds[0].true_speakers}", ders]
    yield ["Short replies that get their speaker", f"{sum(replies)} of {len(replies)}", "", ""]


def conversation(script: list[tuple[Talker, float]]) -> Labelled:
    """Each talker goes on for so many seconds where they left off, on their own microphone."""
    parts, reference, now, said = [], [], 0.0, defaultdict(int)
    for talker, seconds in script:
        frames = np.flatnonzero(talker.speech).take(said[talker.name] + np.arange(to_frames(seconds)), mode="wrap")
        parts += [0.03 * talker.samples.reshape(-1, FRAME)[frames].ravel().astype(np.float32), np.zeros(RATE // 2)]
        reference.append(Span(now, now + seconds, talker.name))
        said[talker.name] += len(frames)
        now += seconds + 0.5
    samples = np.concatenate(parts)
    return Labelled("", samples + np.random.default_rng(0).normal(0, 2e-4, len(samples)), reference)


def walking_away(people: list[Talker], seed: int) -> Labelled:
    """Two people take turns. One walks off until they are 15 dB quieter and mostly echo, and stays there."""
    rng = np.random.default_rng(seed)
    pair = [people[seat] for seat in rng.choice(len(people), 2, replace=False)]
    talk = conversation([(talker, rng.uniform(4, 7)) for talker in pair * 8])
    own = np.zeros(len(talk.samples), bool)
    for start, end, _ in talk.reference[::2]:
        own[round(start * RATE) : round(end * RATE)] = True
    voice, distance = talk.samples * own, np.interp(np.linspace(0, 1, len(own)), [0.2, 0.6], [0, 1])
    echo = signal.oaconvolve(voice, surroundings().reverberation(rng))[: len(voice)]
    return talk._replace(samples=talk.samples + voice * (decibels(-20 * distance) - 1) + 0.15 * distance * echo)


def long_meeting(people: list[Talker], seed: int) -> Labelled:
    """Sixteen people speak for twenty minutes, in a new order each round."""
    rng = np.random.default_rng(seed)
    party = rng.choice(len(people), 16, replace=False)
    return conversation([(people[seat], rng.uniform(4, 10)) for _ in range(10) for seat in rng.permutation(party)])


def long_ones(engine: str) -> Iterator[list]:
    people = list(map(read_talker, speaker_folders(AUDIO / "voices" / "test")))
    people = [people[seat] for seat in np.random.default_rng(0).permutation(len(people))]
    readings = (read_samples([path]) for path in sorted(AUDIO.glob("voices/test/librispeech-*/1.opus")))
    counts = [index(Labelled("", samples, []), engine)[-1].speakers for samples in readings]
    yield ["Audiobook readings of about 100 s that are one speaker", f"{counts.count(1)} of {len(counts)}"]
    readers = [talker for talker in people if talker.name.startswith("librispeech")]
    for name, scene, seeds in ("One of two walks away", walking_away, 5), ("Sixteen for 20 minutes", long_meeting, 2):
        yield [
            f"{name}: found",
            " ".join(str(index(scene(readers, seed), engine)[-1].speakers) for seed in range(seeds)),
        ]
    early, others = [(talker, 7.0) for talker in people[:5]], [(talker, 14.5) for talker in people[5:8]]
    meeting = conversation([*(turn for own in early for turn in (own, others[0])), *others * 40, *early])
    turns = Timeline(index(meeting, engine)).turns
    right = {turn.speaker for turn, share in share_right(turns, meeting.reference) if share > 0.5}
    pairs = [[label_of(turns, span) for span in meeting.reference if span.speaker == own.name] for own, _ in early]
    shared = {label_of(turns, span) for span in meeting.reference[10:-5]}
    yield ["Keep their label after 7 s, and 30 minutes away", f"{sum(a == b in right - shared for a, b in pairs)} of 5"]
    crowd = conversation([(talker, 10.0) for talker in people[:40] + people[:40:2] + people[1:40:2]])
    result = score_events(index(crowd, engine), crowd.reference)
    yield ["Forty speakers with two turns of 10 s: found", result.found_speakers]
    yield ["Their speech that is confused, %", result.final.percent(result.final.confusion)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="*", metavar="FOLDER")
    parser.add_argument("--engine", default="gmm")
    arguments = parser.parse_args()
    table(["Situation", "Passed", "Speakers found", "Final DER"], cases(arguments.folders, arguments.engine))
    table(["", ""], long_ones(arguments.engine))


if __name__ == "__main__":
    main()
