"""`find`: every time that someone spoke in the archive."""

import json
import math
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from online_indexer.cli.display import counted, print_table, timestamp
from online_indexer.cli.enroll import From, To, stretch
from online_indexer.cli.index import ArchiveEngine
from online_indexer.cli.notes import note
from online_indexer.cli.options import Embedder, LibraryPath, Model
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.settings import Settings

LEAST = 2.0  # seconds of speech to search with


def find(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="An enrolled person.")] = None,
    like: Annotated[Path | None, Option(metavar="AUDIO", help="A clip of the person instead. It is not kept.")] = None,
    start: From = None,
    end: To = None,
    as_json: Annotated[bool, Option("--json", help="Print a line of JSON for each hit.")] = False,
    metric: Annotated[
        str, Option(metavar="NAME", help="voiceprint, or the less accurate correlation, angle, euclidean or gmm-ubm.")
    ] = "voiceprint",
    threshold: Annotated[float | None, Option(metavar="SCORE", help="The lowest score to list.")] = None,
    library: LibraryPath = None,
    engine: ArchiveEngine = None,
    model: Model = None,
    embedder: Embedder = None,
) -> None:
    """List a person's turns in the indexed recordings, best first."""
    from online_indexer.archive.scoring import scorer
    from online_indexer.archive.search import search
    from online_indexer.engine import load_voices
    from online_indexer.library.archive import Archive
    from online_indexer.library.database import library_path
    from online_indexer.library.hearing import hear_clip
    from online_indexer.library.people import People
    from online_indexer.library.speech import read_speech

    if (name is None) == (like is None):
        raise IndexerError("say whom to find: either a NAME, or --like AUDIO")
    if not like and (start, end) != (None, None):
        raise IndexerError("--start and --end take part of the --like clip: leave them out")
    if threshold is not None and math.isnan(threshold):
        raise IndexerError("--threshold must be a number")
    path = library_path(library)
    if (usual := Archive(path).usual_engine()) is None:
        raise IndexerError(f"nothing is indexed in {path}: add recordings with `online-indexer index PATH`")
    engine = engine or usual
    voices = load_voices(Settings(engine, model=model, embedder=embedder))
    if like:
        target = hear_clip(voices, read_speech(like, stretch(start, end)).samples)
        if target.seconds < LEAST:
            raise IndexerError(
                f"{like} has only {target.seconds:.1f} s of speech: give a clip with {LEAST:g} s or more"
            )
    else:
        (target,) = People(path).heard(voices, name).values()

    scoring = scorer(voices, target, metric)
    hits, searched, left_out = search(path, engine, voices.fingerprint, scoring, threshold)
    if left_out:
        stale = (
            f"{counted(left_out, 'recording')} indexed by another engine or model cannot be searched: "
            f"run `online-indexer index --engine {engine}` with this model"
        )
        if not searched:
            raise IndexerError(stale)
        note(stale)
    if as_json:
        print("".join(json.dumps(hit._asdict()) + "\n" for hit in hits), end="")
    elif hits:
        rows = ((f"{hit.score:.2f}", timestamp(hit.start), timestamp(hit.end), hit.recording) for hit in hits)
        print_table(["Score", "Start", "End", "Recording"], rows)
    else:
        bar = scoring.threshold if threshold is None else threshold
        note(f"no hits in {counted(searched, 'recording')} with a score of {bar:g} or more")
