import pytest
import soundfile

from online_indexer.audio.file import audio_files
from online_indexer.runtime.clock import RATE
from online_indexer.training.corpus import read_samples


@pytest.fixture(scope="session")
def corpus(shared, tmp_path_factory):
    """A dozen speakers, for 12 s each."""
    folder = tmp_path_factory.mktemp("voices")
    for speaker in sorted((shared / "audio" / "voices" / "train").glob("librispeech-*"))[:12]:
        (folder / speaker.name).mkdir()
        soundfile.write(folder / speaker.name / "1.wav", read_samples(audio_files(speaker), 12), RATE)
    return folder
