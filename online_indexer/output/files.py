"""Text files: written only when new, for their owner alone, and read as editors save them."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TextIO

from online_indexer.runtime.errors import IndexerError

MAX_LINE = 65_536  # characters
_COMMENTS = ("#", ";", "//")


def create(path: Path | str) -> TextIO:
    """Open a new file for writing, which only its owner can read. One that exists is left as it is."""
    try:
        return open(path, "x", encoding="utf-8", errors="replace", newline="", opener=partial(os.open, mode=0o600))
    except FileExistsError:
        raise IndexerError(f"{path} already exists: choose another name, or remove it first") from None
    except OSError as error:
        raise _unwritable(path, error) from error


def write(path: Path | str, parts: Iterable[str]) -> None:
    """Write a new file whole, or leave none. The name is claimed before the first part is asked for."""
    file = create(path)
    with ExitStack() as undo:
        undo.callback(Path(path).unlink)
        try:
            with file:
                file.writelines(parts)
        except OSError as error:
            raise _unwritable(path, error) from error
        undo.pop_all()


def read_lines(path: Path | str) -> Iterator[tuple[str, str]]:
    """Yield each line that is neither blank nor a comment, after its place: ("a.rttm, line 3", "SPEAKER ...")."""
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE + 1), ""), start=1):
                place = f"{path}, line {number}"
                if len(line.removesuffix("\n")) > MAX_LINE:
                    raise IndexerError(f"{place}: longer than {MAX_LINE:,} characters; is this the right file?")
                if (text := line.strip()) and not text.startswith(_COMMENTS):
                    yield place, text
    except UnicodeDecodeError:
        raise IndexerError(f"{path} is not UTF-8 text: check that it is the right file, and save it as UTF-8") from None
    except OSError as error:
        raise IndexerError(f"cannot read {path} ({error.strerror}): check the path") from error


def _unwritable(path: Path | str, error: OSError) -> IndexerError:
    return IndexerError(f"cannot write {path} ({error.strerror}): choose another place")
