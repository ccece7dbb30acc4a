"""The enrolled people as a stream needs them."""

import os
from pathlib import Path

from online_indexer.embedding.voice_model import VoiceModel
from online_indexer.roster.known_voices import KnownVoices

LibrarySource = os.PathLike[str] | str | KnownVoices | None  # a library's path, or its people if they were read before


def known_voices(library: LibrarySource, voices: VoiceModel) -> KnownVoices | None:
    """Read a library's people. The result is read-only, so any number of streams with this voice model can share it."""
    if not library:
        return None
    if isinstance(library, KnownVoices):
        return library
    from online_indexer.store.people import People  # SQLite and libsndfile are slow to import

    return KnownVoices.of(voices, People(Path(library).expanduser()).voiceprints(voices)) or None
