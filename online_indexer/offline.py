"""The pipeline for a finished recording: the live one's front end and speaker model, with hindsight."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from online_indexer.audio.file import AudioFile
from online_indexer.engine import Engine, as_engine
from online_indexer.events import Event
from online_indexer.output.timeline import Timeline
from online_indexer.roster.hindsight import Recording
from online_indexer.roster.stream_embedder import StreamEmbedder, for_sides
from online_indexer.roster.tracker import SpeakerTracker
from online_indexer.runtime.clock import RATE
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.settings import MAX_LATENCY, Settings

MAX_HOURS = 24


def diarize(
    audio: Path | str | np.ndarray,
    engine: Engine | str = "gmm",
    *,
    sample_rate: int | None = None,
    speakers: int | None = None,
    max_speakers: int | None = None,
    library: Path | str | None = None,
) -> Timeline:
    """Who speaks when in a file, or in an array like those of `Indexer.push` at `sample_rate` (16 kHz by default)."""
    loaded = as_engine(engine)
    if not isinstance(audio, str | Path):
        events, embeddings = diarize_blocks([audio], sample_rate or RATE, loaded, speakers, max_speakers, library)
    elif sample_rate is not None:
        raise IndexerError("sample_rate is for an array: a file states its own")
    else:
        with AudioFile(audio) as file:
            events, embeddings = diarize_blocks(
                file.blocks(1), file.sample_rate, loaded, speakers, max_speakers, library
            )
    timeline = Timeline(events)
    timeline.embeddings.update(embeddings)
    return timeline


def diarize_blocks(
    blocks: Iterable[np.ndarray],
    sample_rate: int,
    engine: Engine,
    speakers: int | None = None,
    max_speakers: int | None = None,
    library: Path | str | None = None,
) -> tuple[list[Event], Mapping[str, np.ndarray]]:
    """The events of a log, but for its `start`, with each turn once; and each speaker's embedding."""
    Settings(speakers=speakers, max_speakers=max_speakers)
    people = engine.enrolled(library)
    stream, recording = StreamEmbedder(engine, sample_rate, MAX_LATENCY, live=False), Recording(bool(people))

    for observation, _ in (hop for block in blocks for hop in stream.push(block)):
        if stream.time > MAX_HOURS * 3600:
            raise IndexerError(f"the recording is over {MAX_HOURS} hours long: cut it up, or use replay")
        recording.add(observation, stream.frame_embeddings)
    recording.add(stream.flush()[0], stream.frame_embeddings)

    tuning = for_sides(engine.tuning) if stream.separate else engine.tuning
    tracker = SpeakerTracker(engine.voices.views, tuning, speakers, max_speakers)
    tracker.recognise(engine.voices, people)
    events = [*tracker.settle(recording), tracker.turns.end(stream.time)]
    stream.unmark(tracker.roster.clustering.embeddings)
    return events, tracker.embeddings()
