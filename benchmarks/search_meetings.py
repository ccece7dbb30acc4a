"""Search in real meetings, through the library itself.

python -m benchmarks.search_meetings [ENGINE...]

The people of ami_ES2004a_0948 are enrolled, and looked for in the six other discussions: they speak in one. The clips
add other AMI meetings, some in the same rooms, in which they do not. Precision and recall are by time.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.material import AUDIO, load_engine, table
from benchmarks.search_material import ENROLLED_IN, mask, participants, voices_of
from online_indexer.batch.recording import AudioInput
from online_indexer.evaluation.rttm import read_rttm
from online_indexer.library.finding import find
from online_indexer.library.indexing import index_recording
from online_indexer.library.scoring import DEFAULT, METRICS, scorer
from online_indexer.runtime.clock import FRAME_RATE, to_frames
from online_indexer.store.people import LEAST, People
from online_indexer.store.recordings import Archive

FRAMES = to_frames(3600)


def measure(engine: str, library: Path) -> list[list]:
    model, people = voices_of(engine), People(library)
    for name, speech in participants().items():
        if speech.seconds >= LEAST:
            people.enrol(name, [speech], model)
        else:
            print(f"{name} has too little speech to enrol, and counts as missed", file=sys.stderr)
    discussions = sorted(set(AUDIO.glob("discussions/*.flac")) - {ENROLLED_IN})
    for path in [*discussions, *AUDIO.glob("clips/*.flac")]:
        Archive(library).add(index_recording(AudioInput(path), load_engine(engine)).stored)
    names = {span.speaker for span in read_rttm(ENROLLED_IN.with_suffix(".rttm"))}
    references = {path: read_rttm(path.with_suffix(".rttm")) for path in discussions}
    rows = []
    for metric in (DEFAULT,) if engine == "neural" else METRICS:
        found = {
            name: find(library, engine, model, scorer(model, heard, metric)).hits
            for name, heard in people.statistics(model).items()
        }
        seconds = np.zeros(4)
        for path, reference in references.items():
            for name in names:
                said = mask([span for span in reference if span.speaker == name], FRAMES)
                claimed = mask([hit[1:] for hit in found.get(name, []) if hit.recording == str(path)], FRAMES)
                elsewhere = claimed.sum() * ("ES2004a" not in path.name)
                seconds += np.array([(said & claimed).sum(), claimed.sum(), said.sum(), elsewhere]) / FRAME_RATE
        right, claimed, said, elsewhere = seconds
        in_clips = sum(hit.end - hit.start for hits in found.values() for hit in hits if "clips" in hit.recording)
        shares = 200 * right / (claimed + said), 100 * right / max(claimed, 1e-9), 100 * right / said
        rows.append([engine, metric, *shares, elsewhere, float(in_clips)])
    return rows


def main(engines: list[str]) -> None:
    with TemporaryDirectory() as folder:
        table(
            ["Engine", "Metric", "F", "Precision", "Recall", "False hits in the other five, s", "In the clips, s"],
            (row for engine in engines for row in measure(engine, Path(folder) / engine)),
        )


if __name__ == "__main__":
    main(sys.argv[1:] or ["gmm", "neural"])
