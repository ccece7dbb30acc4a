"""From recordings to their indexes, on one core, on many, or on a Dask cluster."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path

from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits

from online_indexer.archive.speakers import speakers_of
from online_indexer.audio.file import AudioFile
from online_indexer.engine import Engine
from online_indexer.frontend.conditioning import conditioned
from online_indexer.library.archive import Index, IndexedSpeaker, Stamp, index_fingerprint
from online_indexer.offline import diarize_blocks
from online_indexer.output.timeline import Timeline
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.extras import import_extra
from online_indexer.runtime.settings import Settings

CONNECTING = 5  # seconds


def index_recording(path: Path, engine: Engine) -> Index:
    """Two passes: one says who speaks when, and then each speaker is heard as a whole."""
    voices = engine.voices
    stamp = Stamp.of(path, index_fingerprint(engine.settings, voices.fingerprint))
    with AudioFile(path) as audio:
        timeline = Timeline(diarize_blocks(audio.blocks(1), audio.sample_rate, engine)[0])
        truncated = audio.truncated
    with AudioFile(path) as audio:
        voiced = speakers_of(voices, timeline.turns, conditioned(audio.blocks(1), audio.sample_rate))
        speakers = [IndexedSpeaker(voices.voiceprint(*heard), turns, heard.evidence) for heard, turns in voiced]
    return Index(path, engine.name, stamp, timeline.duration, speakers, truncated)


def index_recordings(
    paths: Sequence[Path], settings: Settings, fingerprint: str, jobs: int = 1, scheduler: str | None = None
) -> Iterator[Index | IndexerError]:
    """Each recording's index, or why it has none, as soon as it is known. Workers never touch the library."""
    with _workers(min(jobs, len(paths)) or 1, scheduler):
        work = (delayed(_attempt)(path, settings, fingerprint) for path in paths)
        yield from Parallel(return_as="generator_unordered", batch_size=1)(work)


@contextmanager
def _workers(jobs: int, scheduler: str | None) -> Iterator[None]:
    with ExitStack() as stack:
        if scheduler:
            distributed = import_extra("distributed", "cluster", "--scheduler")
            try:
                client = stack.enter_context(distributed.Client(scheduler, timeout=CONNECTING))
                client.wait_for_workers(1, timeout=CONNECTING)
            except (OSError, ValueError) as error:
                raise IndexerError(
                    f"no Dask scheduler with a worker answers at {scheduler}: give its address as tcp://HOST:PORT"
                ) from error
        with parallel_config("dask", n_jobs=-1) if scheduler else parallel_config(n_jobs=jobs):
            yield


@lru_cache(maxsize=1)
def _engine(settings: Settings, fingerprint: str) -> Engine:
    engine = Engine.of(settings)
    if engine.voices.fingerprint != fingerprint:
        raise IndexerError("a worker has another model than this machine: give them all the same version and files")
    return engine


def _attempt(path: Path, settings: Settings, fingerprint: str) -> Index | IndexerError:
    try:
        with threadpool_limits(1):  # so that every machine adds up in the same order
            return index_recording(path, _engine(settings, fingerprint))
    except IndexerError as error:
        return error
