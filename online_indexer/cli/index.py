"""`index`: add recordings to the archive."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from online_indexer.cli.display import counted, progress_bar
from online_indexer.cli.notes import note
from online_indexer.cli.options import Embedder, LibraryPath, Model, Segmenter
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.settings import ENGINES, Settings

if TYPE_CHECKING:
    from online_indexer.library.archive import Stamp

ArchiveEngine = Annotated[
    str | None,
    Option(
        metavar="|".join(ENGINES),
        help="By default, the engine that has indexed most of the library, or else gmm.",
        rich_help_panel="Indexing",
    ),
]


def index(
    paths: Annotated[
        list[Path] | None,
        Argument(metavar="[PATH]...", help="Recordings and folders; by default, those indexed before.", readable=False),
    ] = None,
    jobs: Annotated[int, Option("--jobs", metavar="N", min=1, help="Index this many recordings at once.")] = 1,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Do the work on this Dask cluster.")] = None,
    library: LibraryPath = None,
    engine: ArchiveEngine = None,
    model: Model = None,
    segmenter: Segmenter = None,
    embedder: Embedder = None,
) -> None:
    """Index recordings for find. What is indexed already, and has not changed, is skipped."""
    from online_indexer.archive.indexing import index_recordings
    from online_indexer.engine import load_engine
    from online_indexer.library.archive import Archive
    from online_indexer.library.database import library_path
    from online_indexer.library.people import People

    archive = Archive(library_path(library))
    entries = archive.listed() if archive.path.exists() else []
    engine = engine or (archive.usual_engine() if entries else None) or Settings.engine
    model, segmenter, embedder = (path and path.absolute() for path in (model, segmenter, embedder))
    settings = Settings(engine, model=model, segmenter=segmenter, embedder=embedder)
    wanted = _recordings(paths) if paths else list(dict.fromkeys(entry.path for entry in entries))
    if not wanted:
        raise IndexerError("there is nothing to index: give recordings, or a folder that holds some")
    voices = load_engine(settings).voices
    stamps = {entry.path: entry.stamp for entry in entries if entry.engine == engine}
    due = [path for path in wanted if not _is_fresh(path, stamps.get(path), voices.fingerprint)]

    failed = 0
    with progress_bar() as bar:
        outcomes = index_recordings(due, settings, voices.fingerprint, jobs, scheduler)
        for outcome in bar.track(outcomes, len(due), description="Indexing"):
            if isinstance(outcome, IndexerError):
                failed += 1
                note(str(outcome))
                continue
            archive.add(outcome)
            if outcome.truncated:
                note(f"{outcome.path} is cut short: its first {outcome.duration:.0f} s are indexed")
    if archive.path.exists():
        People(archive.path).refresh(voices)
    print(f"Indexed {counted(len(due) - failed, 'recording')}; {len(wanted) - len(due):,} unchanged, {failed:,} failed")
    if failed:
        raise Exit(1)


def _recordings(paths: list[Path]) -> list[Path]:
    from online_indexer.audio.file import audio_files
    from online_indexer.library.archive import real_path

    found = (file for path in paths for file in (audio_files(path) if path.is_dir() else [path]))
    return list(dict.fromkeys(map(real_path, found)))


def _is_fresh(path: Path, stamp: "Stamp | None", fingerprint: str) -> bool:
    with suppress(IndexerError):  # a file that is gone is reported along with the other failures
        return stamp is not None and stamp == stamp.of(path, fingerprint)
    return False
