"""Running the indexer over a folder of labelled recordings."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed

from online_indexer import Indexer
from online_indexer.audio.file import AudioFile
from online_indexer.evaluation.corpus import Recording, find_recordings
from online_indexer.evaluation.score import STRICT, Result, Rules, pyannote, score_events
from online_indexer.events import Event
from online_indexer.output import exports, files
from online_indexer.output.timeline import Timeline
from online_indexer.runtime.errors import IndexerError


def evaluate_folder(folder: Path | str, jobs: int = 1, rules: Rules = STRICT, **options: Any) -> dict[str, Result]:
    """Index and score each labelled recording. `options` are the keyword arguments of `Indexer`."""
    recordings, _ = find_recordings(Path(folder))
    return dict(evaluate_recordings(recordings, jobs, rules, **options))


def evaluate_recordings(
    recordings: list[Recording], jobs: int = 1, rules: Rules = STRICT, save: Path | None = None, **options: Any
) -> Iterator[tuple[str, Result]]:
    """Yield each recording's name and result, in order. Its final turns go to an RTTM under `save`, if given."""
    pyannote("metrics")  # a missing extra shows before the work, not after it
    places = _places(recordings, save) if save else {}
    work = (delayed(_evaluate)(recording, rules, places.get(recording.name), options) for recording in recordings)
    return Parallel(n_jobs=min(jobs, len(recordings)), return_as="generator")(work)


def index_file(path: Path, **options: Any) -> list[Event]:
    """Everything that the indexer says about a recording."""
    with AudioFile(path) as audio:
        return _index(audio, options)


def _index(audio: AudioFile, options: dict[str, Any]) -> list[Event]:
    indexer = Indexer(sample_rate=audio.sample_rate, **options)
    return [event for block in audio.blocks() for event in indexer.push(block)] + indexer.finish()


def _places(recordings: list[Recording], folder: Path) -> dict[str, Path]:
    """A new RTTM's path for each recording's name, in folders that now exist."""
    names: dict[Path, str] = {}
    for recording in recordings:
        path = (folder / recording.name).with_suffix(".rttm")
        if names.setdefault(path, recording.name) != recording.name:
            raise IndexerError(f"{names[path]} and {recording.name} would both be saved as {path}: rename one")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise IndexerError(f"cannot write to {folder} ({error.strerror}): choose another folder") from error
        files.create(path).close()  # what cannot be written shows before the work
        path.unlink()
    return {name: path for path, name in names.items()}


def _evaluate(recording: Recording, rules: Rules, save: Path | None, options: dict[str, Any]) -> tuple[str, Result]:
    with AudioFile(recording.audio) as audio:
        events = _index(audio, options)
        if save:
            files.write(save, [exports.rttm(Timeline(events), recording.audio.stem)])
        result = score_events(events, recording.reference, recording.uem, rules)
        return recording.name, replace(result, truncated=int(audio.truncated), damaged=int(audio.damaged))
