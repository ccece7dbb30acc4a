"""Write the simulated conversations as labelled recordings, for `tune` and `evaluate`.

python -m benchmarks.simulate FOLDER
"""

import sys
from pathlib import Path

import soundfile

from benchmarks.material import simulated
from online_indexer.runtime.clock import RATE


def main(folder: Path) -> None:
    folder.mkdir(parents=True)
    for name, samples, reference, _ in simulated():
        soundfile.write(folder / f"{name}.flac", samples / max(abs(samples).max(), 1), RATE)
        lines = (f"SPEAKER {name} 1 {a:.2f} {b - a:.2f} <NA> <NA> {who} <NA> <NA>\n" for a, b, who in reference)
        (folder / f"{name}.rttm").write_text("".join(lines))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
