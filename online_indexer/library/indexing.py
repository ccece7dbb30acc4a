"""From a recording to its index."""

import hashlib
from pathlib import Path

from online_indexer.audio.file import AudioFile
from online_indexer.engine import Engine
from online_indexer.frontend.networks import bundled_networks
from online_indexer.frontend.routing import mixed
from online_indexer.library.speakers import speakers_of
from online_indexer.offline import diarize_blocks
from online_indexer.output.timeline import Timeline
from online_indexer.store.recordings import Index, IndexedSpeaker, Stamp, index_fingerprint


def stamp_fingerprint(engine: Engine) -> str:
    """What makes an index stale. The user's own tuning or networks place other turns, so each digest follows a +."""
    parts = [index_fingerprint(engine.settings, engine.voices.fingerprint)]
    if engine.settings.tuning:
        parts.append(hashlib.sha256(repr(engine.tuning).encode()).hexdigest()[:16])
    if engine.networks.fingerprint != bundled_networks().fingerprint:
        parts.append(engine.networks.fingerprint)
    return "+".join(parts)


def index_recording(path: Path, engine: Engine) -> Index:
    """Two passes: one says who speaks when, and then each speaker is heard as a whole. It opens no library."""
    voices = engine.voices
    stamp = Stamp.of(path, stamp_fingerprint(engine))
    with AudioFile(path) as audio:
        timeline = Timeline(diarize_blocks(audio.blocks(1), audio.sample_rate, engine)[0])
        truncated = audio.truncated
    with AudioFile(path) as audio:
        voiced = speakers_of(voices, timeline.turns, mixed(audio.blocks(1), audio.sample_rate))
        speakers = [IndexedSpeaker(voices.voiceprint(*heard), turns, heard.sums) for heard, turns in voiced]
    return Index(path, engine.name, stamp, timeline.duration, speakers, truncated)
