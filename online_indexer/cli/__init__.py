"""The `online-indexer` command."""

import os
import sys
from typing import Annotated, NoReturn

import typer

from online_indexer.cli.notes import note
from online_indexer.runtime.errors import IndexerError

PROGRAM = "online-indexer"


def main() -> NoReturn:
    """Run a command. Whatever the user can mend ends as one line on standard error."""
    # Our matrices are small, so more threads only spin. OpenBLAS reads this once, when NumPy is imported.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        sys.exit(_app()(sys.argv[1:] or ["--help"], prog_name=PROGRAM, standalone_mode=False))
    except IndexerError as error:
        _fail(str(error), 1)
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        _fail(f"{error.format_message()} (see {context.command_path if context else PROGRAM} --help)", error.exit_code)
    except (typer.Abort, KeyboardInterrupt):
        sys.exit(130)


def _app() -> typer.Typer:
    """The commands are imported here, so that `main` runs before any of them imports NumPy."""
    from online_indexer.cli.enroll import enroll
    from online_indexer.cli.evaluate import evaluate
    from online_indexer.cli.export import export
    from online_indexer.cli.find import find
    from online_indexer.cli.index import index
    from online_indexer.cli.live import demo, devices, listen, replay
    from online_indexer.cli.recordings import recordings
    from online_indexer.cli.report import report
    from online_indexer.cli.train import train
    from online_indexer.cli.voices import voices

    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    for command in (demo, listen, devices, replay, export, report, enroll, index, find, evaluate, train):
        app.command()(command)
    for group in (voices, recordings):
        app.add_typer(group)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(PROGRAM, version(PROGRAM))
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Who is speaking, live, on an ordinary CPU."""


def _fail(message: str, status: int) -> NoReturn:
    note(message)
    sys.exit(status)
