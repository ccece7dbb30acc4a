"""The pipeline for a finished recording: the live one's front end and speaker model, with hindsight."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from online_indexer.audio.file import AudioFile
from online_indexer.engine import Engine, as_engine
from online_indexer.events import Event
from online_indexer.frontend.conditioning import Conditioner
from online_indexer.frontend.tdnn import STEP
from online_indexer.output.timeline import Timeline
from online_indexer.roster.hindsight import Recording
from online_indexer.roster.tracker import SpeakerTracker
from online_indexer.runtime.clock import RATE, to_frames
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
    front_end, recording = engine.front_end(MAX_LATENCY), Recording(keep_evidence=bool(people))
    conditioner = Conditioner(sample_rate, front_end.segmenter.offline_hop)

    def frames_of(start: int, end: int) -> np.ndarray:
        return front_end.buffer.embeddings(np.arange(start // STEP, end // STEP))

    for block in blocks:
        for hop in conditioner.push(block):
            if conditioner.seconds > MAX_HOURS * 3600:
                raise IndexerError(f"the recording is over {MAX_HOURS} hours long: cut it up, or use replay")
            recording.add(front_end.step(hop, to_frames(conditioner.seconds), open_before=-1), frames_of)
    samples, end = conditioner.flush(), to_frames(conditioner.seconds)
    recording.add(front_end.flush(samples, end, end), frames_of)

    tracker = SpeakerTracker(engine.voices.views, engine.tuning, speakers, max_speakers)
    tracker.recognise(engine.voices, people)
    return [*tracker.settle(recording), tracker.turns.end(conditioner.seconds)], tracker.embeddings()
