"""Real people for the tests of the library."""

import numpy as np
import soundfile

from online_indexer.engine import load_voices
from online_indexer.library.speech import read_speech
from online_indexer.runtime.clock import RATE
from online_indexer.runtime.settings import Settings
from online_indexer.store.people import People
from online_indexer.training.corpus import read_samples

ADA, BO, CY = "librispeech-1088", "commonvoice-009", "commonvoice-017"


def recording(shared, person, number):
    return shared / "audio" / "voices" / "test" / person / f"{number}.opus"


def clip(shared, person, seconds, start=0):
    """Speech from another recording than the one that they are enrolled from."""
    return read_samples([recording(shared, person, 2)], start + seconds)[start * RATE :]


def talk(shared, path, *turns):
    """Write a recording of turns, each (person, seconds) or (person, seconds, start)."""
    soundfile.write(path, np.concatenate([clip(shared, *turn) for turn in turns]), RATE, "PCM_16")
    return path


def enrol(shared, library, **people):
    voices = load_voices(Settings())
    for name, person in people.items():
        People(library).enrol(name, [read_speech(recording(shared, person, 1), [(0, 20)])], voices)
    return library
