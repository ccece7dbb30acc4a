"""Running the indexer over a folder of labelled recordings."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed

from online_indexer import Indexer
from online_indexer.audio.file import AudioFile, audio_files
from online_indexer.evaluation.rttm import Span, read_rttm, read_uem
from online_indexer.evaluation.score import Result, pyannote, score_events
from online_indexer.events import Event
from online_indexer.runtime.errors import IndexerError


@dataclass(frozen=True)
class Recording:
    """Audio with its reference labels. `name` is its path within the folder."""

    name: str
    audio: Path
    reference: list[Span]
    uem: list[tuple[float, float]] | None


def evaluate_folder(folder: Path | str, jobs: int = 1, **options: Any) -> dict[str, Result]:
    """Index and score each labelled recording. `options` are the keyword arguments of `Indexer`."""
    recordings, _ = find_recordings(Path(folder))
    return dict(evaluate_recordings(recordings, jobs, **options))


def find_recordings(folder: Path) -> tuple[list[Recording], list[Path]]:
    """The recordings that have an RTTM beside them, and the audio files that have none."""
    if not folder.is_dir():
        raise IndexerError(f"{folder} is not a folder: give one that holds recordings, each with an RTTM")
    beside = {(path.with_suffix(""), path.suffix.lower()): path for path in folder.rglob("*")}
    recordings, unlabelled = [], []
    for audio in audio_files(folder):
        rttm, uem = (beside.get((audio.with_suffix(""), suffix)) for suffix in (".rttm", ".uem"))
        if rttm:
            name = audio.relative_to(folder).as_posix()
            recordings.append(Recording(name, audio, read_rttm(rttm), read_uem(uem) if uem else None))
        else:
            unlabelled.append(audio)
    if not recordings:
        raise IndexerError(f"{folder} holds no labelled recording: put talk.rttm beside talk.wav")
    return recordings, unlabelled


def evaluate_recordings(recordings: list[Recording], jobs: int = 1, **options: Any) -> Iterator[tuple[str, Result]]:
    """Yield each recording's name and result, in order."""
    pyannote("metrics")  # a missing extra shows before the work, not after it
    work = (delayed(_evaluate)(recording, options) for recording in recordings)
    return Parallel(n_jobs=min(jobs, len(recordings)), return_as="generator")(work)


def index_file(path: Path, **options: Any) -> list[Event]:
    """Everything that the indexer says about a recording."""
    with AudioFile(path) as audio:
        return _index(audio, options)


def _index(audio: AudioFile, options: dict[str, Any]) -> list[Event]:
    indexer = Indexer(sample_rate=audio.sample_rate, **options)
    return [event for block in audio.blocks() for event in indexer.push(block)] + indexer.finish()


def _evaluate(recording: Recording, options: dict[str, Any]) -> tuple[str, Result]:
    with AudioFile(recording.audio) as audio:
        result = score_events(_index(audio, options), recording.reference, recording.uem)
        return recording.name, replace(result, truncated=int(audio.truncated))
