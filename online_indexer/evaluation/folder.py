"""Running the indexer over a folder of labelled recordings."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from joblib import effective_n_jobs

from online_indexer import Indexer
from online_indexer.audio.file import AudioFile
from online_indexer.batch.workers import attempts, until_failure
from online_indexer.engine import Engine, as_engine
from online_indexer.evaluation.corpus import Recording, find_recordings
from online_indexer.evaluation.score import STRICT, Result, Rules, pyannote, score_events, score_turns
from online_indexer.events import Event
from online_indexer.offline import diarize_blocks
from online_indexer.output import exports
from online_indexer.output.timeline import Timeline
from online_indexer.runtime import files
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.settings import MODEL_FILES, ModelFiles, Settings


def evaluate_folder(
    folder: Path | str, jobs: int = 1, rules: Rules = STRICT, *, offline: bool = False, **options: Any
) -> dict[str, Result]:
    """Index and score each labelled recording. `options` are those of `Indexer` or, if `offline`, of `diarize`."""
    recordings, _ = find_recordings(Path(folder))
    return dict(evaluate_recordings(recordings, jobs, rules, offline=offline, **options))


def evaluate_recordings(
    recordings: list[Recording],
    jobs: int = 1,
    rules: Rules = STRICT,
    save: Path | None = None,
    offline: bool = False,
    **options: Any,
) -> Iterator[tuple[str, Result]]:
    """Yield each recording's name and result, in order. Its final turns go to an RTTM under `save`, if given."""
    pyannote("metrics")  # a missing extra shows before the work, not after it
    own_files = ModelFiles(**{name: options.pop(name, None) for name in MODEL_FILES})
    engine = as_engine(options.pop("engine", Settings.engine), own_files)
    places = _places(recordings, save) if save else {}
    if offline:
        options.pop("latency", None)
    task = partial(_evaluate, rules=rules, offline=offline, options=options)
    work = [(recording, places.get(recording.name)) for recording in recordings]
    return until_failure(attempts(task, work, engine, jobs if jobs > 0 else effective_n_jobs(jobs), in_order=True))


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
        files.check_new(path)
    return {name: path for path, name in names.items()}


def _evaluate(
    work: tuple[Recording, Path | None], engine: Engine, rules: Rules, offline: bool, options: dict[str, Any]
) -> tuple[str, Result]:
    recording, save = work
    with AudioFile(recording.audio) as audio:
        if offline:
            choices = {name: value for name, value in options.items() if name != "library"}
            settings = replace(engine.settings, **choices)
            events, _ = diarize_blocks(audio.blocks(1), audio.sample_rate, engine, settings, options.get("library"))
            result = score_turns(Timeline(events).turns, recording.reference, recording.uem, rules)
        else:
            events = _index(audio, options | {"engine": engine})
            result = score_events(events, recording.reference, recording.uem, rules)
        if save:
            files.write(save, [exports.rttm(Timeline(events), recording.audio.stem)])
        return recording.name, replace(result, truncated=int(audio.truncated), damaged=int(audio.damaged))
