"""`index`: add recordings to the archive."""

from typing import Annotated

from typer import Argument, Exit, Option

from online_indexer.cli.display import counted, progress_bar
from online_indexer.cli.notes import note
from online_indexer.cli.options import LibraryPath, with_model_files
from online_indexer.runtime.settings import ENGINES, ModelFiles

ArchiveEngine = Annotated[
    str | None,
    Option(
        metavar="|".join(ENGINES),
        help="By default, the engine that has indexed most of the library, or else gmm.",
        rich_help_panel="Indexing",
    ),
]
Jobs = Annotated[int, Option("--jobs", metavar="N", min=1, help="Work on this many recordings at once.")]
Scheduler = Annotated[str | None, Option("--scheduler", metavar="ADDRESS", help="Do the work on this Dask cluster.")]


@with_model_files
def index(
    paths: Annotated[
        list[str] | None,
        Argument(metavar="[PATH]...", help="Recordings and folders; by default, those indexed before."),
    ] = None,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    library: LibraryPath = None,
    engine: ArchiveEngine = None,
    *,
    own: ModelFiles,
) -> None:
    """Index recordings for find. What is indexed already, and has not changed, is skipped."""
    from online_indexer.library.library import Indexed, Library

    archive, told = Library(library, engine, **own.files), 0
    with progress_bar() as bar:
        task = bar.add_task("Indexing", total=None)

        def show(so_far: Indexed, due: int) -> None:
            nonlocal told
            bar.update(task, total=due, advance=1)
            for error in so_far.failed[told:]:
                note(str(error))
            told = len(so_far.failed)

        indexed, unchanged, failed, truncated = archive.index(
            *paths or [], jobs=jobs, scheduler=scheduler, progress=show
        )
    for path, seconds in truncated.items():
        note(f"{path} is cut short: its first {seconds:.0f} s are indexed")
    print(f"Indexed {counted(len(indexed), 'recording')}; {len(unchanged):,} unchanged, {len(failed):,} failed")
    if failed:
        raise Exit(1)
