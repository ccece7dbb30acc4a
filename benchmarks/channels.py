"""Separate channels: calls, microphones that bleed into each other, and channels with several people.

python -m benchmarks.channels [--engine NAME] [--scenes WORD] [FILE...]; each FILE has its .rttm beside it.
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import soundfile
import soxr
from scipy import signal

from benchmarks.material import AUDIO, load_engine, table
from online_indexer import Engine, Indexer, diarize
from online_indexer.evaluation.rttm import Span
from online_indexer.evaluation.score import score, score_events
from online_indexer.runtime.clock import FRAME, RATE
from online_indexer.runtime.settings import CHANNEL_MODES
from online_indexer.segmentation.vad import runs
from online_indexer.training.acoustics import Surroundings, decibels
from online_indexer.training.corpus import read_talker, speaker_folders

Scene = tuple[str, np.ndarray, int, list[Span]]
COLUMNS = ["Scene", "DER %: live / final / diarize", "Confusion %", "Overlap found", "Speakers: final / diarize"]
SECONDS = 45
SEATINGS = {  # each person's gain in dB in each channel, and whether they share a room
    "call": ([[0, -90], [-90, 0]], False),
    "call, one side 20 dB quieter": ([[0, -90], [-110, -20]], False),
    "room, bleed at -20 dB": ([[0, -20], [-20, 0]], True),
    "room, bleed at -12 dB": ([[0, -12], [-12, 0]], True),
    "room, bleed at -15 dB, gains 8 dB apart": ([[0, -23], [-15, -8]], True),
    "room, four microphones, bleed at -15 dB": (-15 * (1 - np.eye(4)), True),
    "call, two people on one side": ([[0, -90], [-90, 0], [-90, 0]], False),
    "call, a third person in the centre": ([[0, -90], [-90, 0], [-3, -3]], False),
    "room, a third person with no microphone": ([[0, -15], [-15, 0], [-10, -10]], True),
    "room, ordinary stereo": ([[0, -4], [-4, 0]], True),
}


def reference_of(path: Path) -> list[Span]:
    rows = [line.split() for line in path.with_suffix(".rttm").read_text().splitlines()]
    return [Span(float(row[3]), float(row[3]) + float(row[4]), row[7]) for row in rows]


def split_by_speaker(path: Path) -> Scene:
    """A person per channel, at 8 kHz."""
    (samples, rate), reference = soundfile.read(path, dtype="float32"), reference_of(path)
    names = sorted({span.speaker for span in reference})
    channels = np.zeros((len(samples), len(names)), np.float32)
    for span in reference:
        part = slice(round(span.start * rate), round(span.end * rate))
        channels[part, names.index(span.speaker)] = samples[part]
    return f"{path.stem}, split", soxr.resample(channels, rate, 8000), 8000, reference


def conversation(rng: np.random.Generator, people: int) -> tuple[np.ndarray, list[Span]]:
    """Each person's dry speech, (people, samples), and its reference.

    People take turns of 2 to 5 s, and every third turn begins a second before the last one ends.
    """
    folders = [folder for folder in speaker_folders(AUDIO / "voices" / "test") if "librispeech" in folder.name]
    talkers = [read_talker(folders[place]) for place in rng.choice(len(folders), people, replace=False)]
    voices, reference = np.zeros((len(talkers), (SECONDS + 6) * RATE), np.float32), []
    now, used = 50, [0] * len(talkers)
    while now < SECONDS * 100:
        who = len(reference) % len(talkers)
        frames = (used[who] + np.arange(rng.integers(200, 500))) % len(talkers[who].speech)
        voices[who, now * FRAME :][: len(frames) * FRAME] = talkers[who].samples.reshape(-1, FRAME)[frames].ravel()
        spoken = runs(talkers[who].speech[frames])
        reference.append(Span((now + spoken[0][0]) / 100, (now + spoken[-1][1]) / 100, talkers[who].name))
        used[who] += len(frames)
        now += len(frames) + (-100 if len(reference) % 3 == 0 else 20)
    return voices, reference


def simulated(name: str, seed: int) -> Scene:
    rng, (gains, room) = np.random.default_rng(seed), SEATINGS[name]
    voices, reference = conversation(rng, len(gains))
    return name, recorded(rng, voices, gains, room), RATE, reference


def recorded(rng: np.random.Generator, voices: np.ndarray, gains: Sequence, room: bool) -> np.ndarray:
    """The (samples, channels) that people with these gains make, as in SEATINGS."""
    channels = rng.normal(0, decibels(-55), (voices.shape[1], len(gains[0])))
    for (who, channel), gain in np.ndenumerate(gains):
        heard = decibels(gain) * voices[who]
        if room:  # half of the bleed is reverberation, which the person's own microphone hears as well
            tail = Surroundings().reverberation(rng) * decibels(min(gain, -12) - 3)
            heard = np.roll(heard, round(-4 * gain)) * decibels(-3 * (gain < max(gains[who])))
            heard += signal.oaconvolve(voices[who], tail)[: len(heard)]
        channels[:, channel] += heard
    return (0.05 * channels).astype(np.float32)


def scenes(files: Sequence[Path], word: str, seed: int) -> Iterator[Scene]:
    for path in files:
        yield path.stem, *soundfile.read(path, dtype="float32"), reference_of(path)
    if word in "voxconverse_willh, split":
        yield split_by_speaker(AUDIO / "discussions" / "voxconverse_willh.flac")
    yield from (simulated(name, seed + place) for place, name in enumerate(SEATINGS) if word in name)


def overlapped(speech: Sequence) -> np.ndarray:
    """Whether two people speak, every 10 ms of the first hour."""
    voices = np.zeros(360_000, int)
    for span in speech:
        voices[round(span.start * 100) : round(span.end * 100)] += 1
    return voices > 1


def row(scene: Scene, engine: Engine, mode: str) -> list:
    name, samples, rate, reference = scene
    indexer = Indexer(rate, engine, channel_mode=mode)
    result = score_events(indexer.push(samples) + indexer.finish(), reference)
    turns = diarize(samples, engine, sample_rate=rate, channel_mode=mode).turns
    errors, overlap = [result.live, result.final, score(reference, turns)], overlapped(reference)
    return [
        name,
        " / ".join(f"{each.der:.1f}" for each in errors),
        " / ".join(f"{each.percent(each.confusion):.1f}" for each in errors),
        f"{overlapped(turns)[overlap].mean():.0%} of {overlap.sum() / 100:.1f} s" if overlap.any() else "",
        f"{result.found_speakers} / {len({turn.speaker for turn in turns})} of {result.true_speakers}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--engine", default="gmm")
    parser.add_argument("--scenes", default="", help="only the built-in scenes with this in their name")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--mode", default="auto", choices=CHANNEL_MODES)
    options = parser.parse_args()
    engine = load_engine(options.engine)
    table(
        COLUMNS,
        (row(scene, engine, options.mode) for scene in scenes(options.files, options.scenes, options.seed)),
    )


if __name__ == "__main__":
    main()
