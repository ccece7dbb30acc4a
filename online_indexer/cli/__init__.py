"""The `online-indexer` command."""

import errno
import os
import signal
import sys
from importlib import import_module
from typing import Annotated, NoReturn

import typer
from typer.core import TyperArgument, TyperOption

from online_indexer.cli.notes import note
from online_indexer.cli.streams import discard, prepare_streams
from online_indexer.runtime.errors import IndexerError

PROGRAM = "online-indexer"
LIVE_COMMANDS = ("demo", "listen", "devices", "replay")
COMMANDS = (
    *LIVE_COMMANDS,
    *("diarize", "serve"),
    *("transcribe", "edit", "export", "report", "tracks"),
    *("enroll", "index", "search", "find", "recurring", "voices", "recordings"),
    *("evaluate", "tune", "train"),
)


def main() -> NoReturn:
    """Run a command. Whatever the user can mend ends as one line on standard error."""
    # Our matrices are small, so more threads only spin. OpenBLAS reads this once, when NumPy is imported.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    prepare_streams()
    # So that workers, half-written files and the terminal are cleaned up, as after Ctrl-C.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        try:
            # Left to read the arguments itself, Typer expands * and ~ on Windows, whose shells do not.
            word, words = (sys.argv[1], None) if sys.argv[1:] else ("--help", ["--help"])
            sys.exit(_app(word)(words, prog_name=PROGRAM, standalone_mode=False))
        finally:
            sys.stdout.flush()
    except OSError as error:
        discard(1)  # or Python would try its buffer again on the way out
        if isinstance(error, BrokenPipeError):
            sys.exit(1)
        unwritable = error.errno in (errno.ENOSPC, errno.EFBIG, errno.EBADF) and not error.filename
        _fail(f"cannot write the output ({error.strerror}): send it elsewhere" if unwritable else str(error), 1)
    except IndexerError as error:
        _fail(str(error), 1)
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        _fail(f"{error.format_message()} (see {context.command_path if context else PROGRAM} --help)", error.exit_code)
    except (typer.Abort, KeyboardInterrupt):
        sys.exit(130)


def _app(word: str) -> typer.Typer:
    """Only the command that `word` names is imported, if it names one; and only now, after `main` has set NumPy up."""
    _hide_python_types()
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    for name in [word] if word in COMMANDS else COMMANDS:
        module = f"{__name__}.{'live' if name in LIVE_COMMANDS else name}"
        command = getattr(import_module(module), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command)
        else:
            app.command()(command)
    return app


def _hide_python_types() -> None:
    """Typer has no setting for this. It would show `<bool>` beside a flag, and `<list[str]>` beside an argument."""
    setattr(TyperOption, "display_type_rich", lambda option, ctx: option.metavar)  # noqa: B010
    setattr(TyperArgument, "display_type_rich", lambda argument, ctx: None)  # noqa: B010
    setattr(TyperArgument, "get_usage_pieces", lambda argument, ctx: [argument.metavar])  # noqa: B010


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
