"""`recordings`: list the indexed recordings and logs, or remove some."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Typer

from online_indexer.cli.display import counted_files, marked, print_table, timestamp
from online_indexer.cli.notes import note
from online_indexer.cli.options import LibraryPath

if TYPE_CHECKING:
    from online_indexer.store.transcripts import Transcript

recordings = Typer(name="recordings", subcommand_metavar="[remove]")


@recordings.callback(invoke_without_command=True)
def _list(context: Context, library: LibraryPath = None) -> None:
    """List the indexed recordings and logs, or remove some."""
    from online_indexer.library.library import Library

    context.obj = library
    if context.invoked_subcommand is None:
        archive = Library(library)
        exists = library or archive.path.exists()
        entries, transcripts = (archive.recordings(), archive.transcripts()) if exists else ([], [])
        if entries:
            rows = ((timestamp(e.duration), e.speakers, e.engine, marked(e.path, e.file)) for e in entries)
            print_table(["Length", "Speakers", "Engine", "Recording"], rows)
        if transcripts:
            print(end="\n" * bool(entries))
            words = ((timestamp(t.duration), f"{t.words:,}", _linked(t), marked(t.path, t.file)) for t in transcripts)
            print_table(["Length", "Words", "Linked", "Words from"], words)
        if not (entries or transcripts):
            note(f"nothing is indexed in {archive.path}: add recordings with `online-indexer index PATH`")


def _linked(transcript: "Transcript") -> str:
    tracks = [track.recording for track in transcript.tracks]
    if any(tracks) and not all(tracks):
        return f"{sum(map(bool, tracks))} of {len(tracks)}"
    return "yes" if transcript.recordings else "no"


@recordings.command()
def remove(
    context: Context,
    paths: Annotated[list[str], Argument(metavar="PATH...", help="Recordings, logs or folders, which need not exist.")],
    library: LibraryPath = None,
) -> None:
    """Erase the voices and words of recordings and logs from the library. The files are not touched."""
    from online_indexer.batch.folders import given_paths
    from online_indexer.store.database import library_path
    from online_indexer.store.recordings import Archive

    print(f"Removed {counted_files(*Archive(library_path(library or context.obj)).remove(given_paths(paths)))}")
