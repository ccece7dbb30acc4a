"""Final DER on the discussions, for each form in which people bring audio. Needs ffmpeg.

python -m benchmarks.formats [--engine ENGINE] [--jobs N] [FORM...]
"""

import argparse
import shutil
import subprocess
import tempfile
from pathlib import Path

from benchmarks.material import AUDIO, load_engine
from online_indexer.audio.file import audio_files
from online_indexer.evaluation.folder import evaluate_folder
from online_indexer.evaluation.score import Result
from online_indexer.runtime.settings import ENGINES

DISCUSSIONS = AUDIO / "discussions"

FORMS = {  # the suffix, and ffmpeg's options
    "clean": (".wav", ""),
    "8-bit": (".wav", "-c:a pcm_u8"),
    "24-bit": (".wav", "-c:a pcm_s24le"),
    "float": (".wav", "-c:a pcm_f32le"),
    "mu-law": (".wav", "-c:a pcm_mulaw"),
    "8kHz": (".wav", "-ar 8000"),
    "44.1kHz": (".flac", "-ar 44100"),
    "96kHz": (".wav", "-ar 96000"),
    "mp3-24k": (".mp3", "-b:a 24k"),
    "vorbis": (".ogg", "-c:a libvorbis"),
    "opus-24k": (".opus", "-b:a 24k"),
    "opus-8k": (".opus", "-b:a 8k"),
    "gsm-phone": (".wav", "-af highpass=300,lowpass=3400 -ar 8000 -c:a gsm_ms"),
    "m4a": (".m4a", "-ar 44100 -b:a 64k"),
    "webm": (".webm", "-ar 48000"),
    "silent-channel": (".wav", "-af pan=stereo|c0=0*c0|c1=c0"),
    "inverted-channel": (".wav", "-af pan=stereo|c0=c0|c1=-1*c0"),
    "24dB-quieter": (".wav", "-af volume=-24dB"),
    "clipped": (".wav", "-af volume=18dB"),
    "dc-offset": (".wav", "-af dcshift=0.2"),
}


def convert(source: Path, folder: Path, form: str) -> None:
    """Fill a folder with the recordings of `source` in one form, and their labels."""
    suffix, options = FORMS[form]
    for audio in audio_files(source):
        converted = folder / f"{audio.stem}{suffix}"
        subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-i", audio, *options.split(), converted], check=True)
        for labels in (audio.with_suffix(".rttm"), audio.with_suffix(".uem")):
            if labels.exists():
                shutil.copy(labels, folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("forms", nargs="*", metavar="FORM", help=f"all by default: {' '.join(FORMS)}")
    parser.add_argument("--engine", choices=ENGINES, default="gmm")
    parser.add_argument("--folder", type=Path, default=DISCUSSIONS)
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    if unknown := set(arguments.forms) - set(FORMS):
        parser.error(f"no such form: {', '.join(sorted(unknown))}")

    print("| Form | Final DER % | Against clean |\n|---|---|---|")
    scores = {}
    for form in dict.fromkeys(["clean", *(arguments.forms or FORMS)]):
        with tempfile.TemporaryDirectory() as folder:
            convert(arguments.folder, Path(folder), form)
            results = evaluate_folder(folder, arguments.jobs, engine=load_engine(arguments.engine))
        scores[form] = sum(results.values(), Result()).final.der
        print(f"| {form} | {scores[form]:.1f} | {scores[form] - scores['clean']:+.1f} |", flush=True)


if __name__ == "__main__":
    main()
