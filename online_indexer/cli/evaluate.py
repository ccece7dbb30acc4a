"""`online-indexer evaluate`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from online_indexer.cli.notes import note
from online_indexer.cli.options import Embedder, Engine, Latency, MaxSpeakers, Model, Segmenter, Speakers
from online_indexer.runtime.settings import Settings


def evaluate(
    folder: Annotated[
        Path, Argument(metavar="FOLDER", help="Recordings, each with an RTTM and perhaps a UEM of the same name.")
    ],
    as_json: Annotated[bool, Option("--json", help="Print JSON instead of a table.")] = False,
    jobs: Annotated[int, Option("--jobs", metavar="N", min=1, help="Index this many recordings at once.")] = 1,
    engine: Engine = Settings.engine,
    latency: Latency = Settings.latency,
    speakers: Speakers = None,
    max_speakers: MaxSpeakers = None,
    model: Model = None,
    segmenter: Segmenter = None,
    embedder: Embedder = None,
) -> None:
    """Score the indexer on recordings that have reference labels."""
    from rich.console import Console
    from rich.progress import track

    from online_indexer.evaluation.folder import evaluate_recordings, find_recordings
    from online_indexer.evaluation.scoreboard import as_record, as_table

    settings = Settings(engine, latency, speakers, max_speakers, model, segmenter, embedder)
    recordings, unlabelled = find_recordings(folder)
    for audio in unlabelled:
        note(f"{audio} is left out: it has no RTTM")
    for recording in recordings:
        if not recording.reference:
            note(f"{recording.audio} is scored as silence: its RTTM holds no speech")
    work = evaluate_recordings(recordings, jobs, **vars(settings))
    screen = Console(stderr=True)
    results = dict(
        track(work, "Evaluating", len(recordings), console=screen, transient=True, disable=not screen.is_terminal)
    )
    for name, result in results.items():
        if result.truncated:
            note(f"{name} is cut short: the speech after the cut counts as missed")
    if as_json:
        print(json.dumps(as_record(results), indent=2))
    else:
        Console().print(as_table(results))
