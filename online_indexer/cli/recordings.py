"""`recordings`: list the indexed recordings, or remove some."""

from typing import Annotated

from typer import Argument, Context, Typer

from online_indexer.cli.display import counted, print_table, timestamp
from online_indexer.cli.notes import note
from online_indexer.cli.options import LibraryPath

recordings = Typer(name="recordings", subcommand_metavar="[remove]")


@recordings.callback(invoke_without_command=True)
def _list(context: Context, library: LibraryPath = None) -> None:
    """List the indexed recordings, or remove some."""
    from online_indexer.library.library import Library

    context.obj = library
    if context.invoked_subcommand is None:
        archive = Library(library)
        if listed := archive.recordings() if library or archive.path.exists() else []:
            rows = ((timestamp(e.duration), e.speakers, e.engine, marked(e.path, e.file)) for e in listed)
            print_table(["Length", "Speakers", "Engine", "Recording"], rows)
        else:
            note(f"nothing is indexed in {archive.path}: add recordings with `online-indexer index PATH`")


@recordings.command()
def remove(
    context: Context,
    paths: Annotated[list[str], Argument(metavar="PATH...", help="Recordings or folders, which need not exist.")],
    library: LibraryPath = None,
) -> None:
    """Erase recordings' indexes from the library. The audio is not touched."""
    from online_indexer.library.library import Library

    print(f"Removed {counted(Library(library or context.obj).remove(*paths), 'recording')}")


def marked(recording: object, state: str) -> str:
    """A recording's path, with a mark if its file is no longer the one that was indexed."""
    return f"{recording}" if state == "unchanged" else f"{recording} ({state})"
