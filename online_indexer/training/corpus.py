"""Reading what a model is trained on."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from online_indexer.audio.file import AudioFile, audio_files
from online_indexer.frontend.routing import mixed
from online_indexer.runtime.clock import RATE
from online_indexer.runtime.errors import IndexerError
from online_indexer.segmentation.vad import speech_frames
from online_indexer.training.acoustics import Surroundings
from online_indexer.training.simulator import Talker

LONGEST = 120  # seconds that are read of one speaker, room or noise
VOCAL = ("babble", "song", "cheer")  # noises with such a word in their name hold voices, and are left out


def read_samples(paths: list[Path], seconds: float = LONGEST) -> np.ndarray:
    """The first seconds of some recordings, end to end, at 16 kHz."""
    hops, wanted = [np.empty(0, np.float32)], round(seconds * RATE)
    for path in paths:
        with AudioFile(path) as audio:
            for hop in mixed(audio.blocks(), audio.sample_rate, hop_seconds=0.25):
                hops.append(hop[:wanted])
                wanted -= len(hops[-1])
                if not wanted:
                    return np.concatenate(hops)
    return np.concatenate(hops)


def speaker_folders(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise IndexerError(f"{folder} is not a folder: give one with a subfolder of recordings for each speaker")
    return sorted(path for path in folder.iterdir() if path.is_dir() and not path.name.startswith("."))


def read_talker(folder: Path, find_speech: Callable[[np.ndarray], np.ndarray] = speech_frames) -> Talker:
    samples = read_samples(audio_files(folder))
    return Talker.from_samples(folder.name, samples, find_speech(samples))


def read_surroundings(rooms: Path | None, noise: Path | None) -> Surroundings:
    def sounds(folder: Path | None) -> list[np.ndarray]:
        paths = audio_files(folder) if folder else []
        if folder and not paths:
            raise IndexerError(f"{folder} holds no audio: check the path")
        clips = (read_samples([path]) for path in paths if not any(word in path.name for word in VOCAL))
        return [clip for clip in clips if clip.any()]

    return Surroundings(sounds(rooms), sounds(noise))
