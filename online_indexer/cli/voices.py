"""`voices`: list, rename and forget the enrolled people."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Typer

from online_indexer.cli.display import counted, print_table
from online_indexer.cli.notes import note
from online_indexer.cli.options import Embedder, Engine, LibraryPath, Model
from online_indexer.runtime.settings import Settings

if TYPE_CHECKING:
    from online_indexer.library.people import People

Name = Annotated[str, Argument(metavar="NAME")]

voices = Typer(name="voices", subcommand_metavar="[rename|forget|refresh]")


@voices.callback(invoke_without_command=True)
def _list(context: Context, library: LibraryPath = None) -> None:
    """List, rename or forget the enrolled people."""
    context.obj = library
    if context.invoked_subcommand is None:
        people = _people(context, library)
        if listed := people.listed() if library or people.path.exists() else []:
            print_table(
                ["Speech", "Enrolments", "Name"], ((f"{p.seconds:.0f} s", p.enrolments, p.name) for p in listed)
            )
        else:
            note(f"nobody is enrolled in {people.path}: add someone with `online-indexer enroll NAME`")


@voices.command()
def rename(
    context: Context, name: Name, new_name: Annotated[str, Argument(metavar="NEW_NAME")], library: LibraryPath = None
) -> None:
    """Change a person's name."""
    _people(context, library).rename(name, new_name)
    print(f"Renamed {name} to {new_name}")


@voices.command()
def forget(context: Context, name: Name, library: LibraryPath = None) -> None:
    """Erase a person's name, speech and voiceprints from the library."""
    from online_indexer.library.archive import Archive

    people = _people(context, library)
    people.forget(name)
    print(f"Erased {name} from {people.path}")
    if Archive(people.path).usual_engine():
        note("indexed recordings keep their speakers' nameless voiceprints: `recordings remove` erases those")


@voices.command()
def refresh(
    context: Context,
    library: LibraryPath = None,
    engine: Engine = Settings.engine,
    model: Model = None,
    embedder: Embedder = None,
) -> None:
    """Store everyone's voiceprints for another engine or model, so that it starts faster."""
    from online_indexer.engine import load_voices

    made = _people(context, library).refresh(load_voices(Settings(engine, model=model, embedder=embedder)))
    print(f"Made {counted(made, 'voiceprint')}")


def _people(context: Context, library: Path | None) -> "People":
    from online_indexer.library.database import library_path
    from online_indexer.library.people import People

    return People(library_path(library or context.obj))
