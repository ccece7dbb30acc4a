"""How often `enroll` refuses honest speech, and how often it takes the wrong speech.

python -m benchmarks.enrolment [ENGINE...]
"""

import sys

import numpy as np

from benchmarks.material import AUDIO, recordings, surroundings, table
from benchmarks.search_material import participants, voices_of
from online_indexer.library.speech import speech_in
from online_indexer.library.vetting import ACROSS_RECORDINGS, shortfall, widest_shortfall, within_recording
from online_indexer.pipeline.clips import clip_statistics
from online_indexer.runtime.clock import RATE
from online_indexer.training.acoustics import record, rms
from online_indexer.training.corpus import read_samples, speaker_folders


def shortfalls(engine: str, every: int) -> dict[str, list[float]]:
    """The shortfall in each trial of each kind, with one in `every` of the test voices."""
    voices, rng, place = voices_of(engine), np.random.default_rng(0), surroundings()
    folders = speaker_folders(AUDIO / "voices" / "test")[::every]
    first = [speech_in(read_samples([folder / "1.opus"], 40)).samples for folder in folders]
    second = [read_samples([folder / "2.opus"], 20) for folder in folders]
    elsewhere = [speech_in(record(rng, clip / rms(clip), place).astype(np.float32)).samples for clip in second]
    known, again, moved = (
        [clip_statistics(voices, c[: 20 * RATE]) for c in clips] for clips in (first, second, elsewhere)
    )
    pairs = [np.concatenate([second[n - 1], clip[: 15 * RATE]]) for n, clip in enumerate(first)]
    meetings = [speech_in(each.samples[: 120 * RATE]).samples for each in recordings("discussions")]
    lively = [
        speech.samples[: 60 * RATE]
        for path in sorted(AUDIO.glob("discussions/*.flac"))
        for speech in participants(path).values()
        if speech.seconds >= 10
    ]
    several = {
        "One person": first,
        "One person, simulated room": elsewhere,
        "One person of a real discussion": lively[::every],
        "Two, spliced": pairs,
        "Meeting": meetings,
    }
    return {
        **{kind: [widest_shortfall(voices, clip) for clip in clips] for kind, clips in several.items()},
        "Own name, another recording": [shortfall(voices, *pair) for pair in zip(again, known, strict=True)],
        "Own name, simulated room": [shortfall(voices, *pair) for pair in zip(moved, known, strict=True)],
        "Another's name": [shortfall(voices, a, b) for m, a in enumerate(again) for n, b in enumerate(known) if m != n],
    }


def main(engines: list[str]) -> None:
    for engine in engines:
        rows, every = [], 3 if engine == "neural" else 1
        for kind, found in shortfalls(engine, every).items():
            limit = ACROSS_RECORDINGS if "name" in kind else within_recording(voices_of(engine))
            rows.append([kind, f"{sum(each > limit for each in found)} of {len(found)}"])
        table(["Speech", f"Refused by {engine}"], rows)


if __name__ == "__main__":
    main(sys.argv[1:] or ["gmm", "neural"])
