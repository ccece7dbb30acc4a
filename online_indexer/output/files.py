"""Files: written only when new, for their owner alone, and read as editors save them."""

import io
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
        return open(path, "x", encoding="utf-8", errors="replace", newline="", opener=_open_private)
    except FileExistsError:
        raise IndexerError(f"{path} already exists: choose another name, or remove it first") from None
    except OSError as error:
        raise _unwritable(path, error) from error


def write(path: Path | str, parts: Iterable[str] | bytes) -> None:
    """Write a new file whole, or leave none. The name is claimed before the first part is asked for."""
    file = create(path)
    with ExitStack() as undo:
        undo.callback(Path(path).unlink)
        try:
            with file:
                if isinstance(parts, bytes):
                    file.buffer.write(parts)
                else:
                    file.writelines(parts)
        except OSError as error:
            raise _unwritable(path, error) from error
        undo.pop_all()


def replace(path: Path, content: bytes) -> None:
    """Put a private file in the place of any other. Whatever happens, one of the two is there whole. Raises OSError."""
    part = path.with_name(f"{path.name}.part")
    part.unlink(missing_ok=True)  # a kill may have left it
    try:
        with open(part, "xb", opener=_open_private) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        part.replace(path)
    finally:
        part.unlink(missing_ok=True)


def reopen(path: Path) -> TextIO:
    """Open a file that is not empty to add lines to it, on a new line. It becomes private."""
    append(path, "", private=True)
    return path.open("a", encoding="utf-8", errors="replace", newline="")


def append(path: Path | str, text: str, private: bool = False) -> None:
    """Add lines to a file that is not empty, whole or not at all. With `private`, others lose their access first."""
    try:
        with Path(path).open("a+b", buffering=0) as file:
            if private:
                Path(path).chmod(Path(path).stat().st_mode & 0o700)
            size = file.seek(-1, io.SEEK_END) + 1
            rest = (b"" if file.read(1) == b"\n" else b"\n") + text.encode()
            try:
                while rest:
                    rest = rest[file.write(rest) :]
                os.fsync(file.fileno())
            except BaseException:
                file.truncate(size)
                raise
    except OSError as error:
        raise IndexerError(f"cannot add to {path} ({error.strerror}): it is as it was") from error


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


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_APPEND, 0o600)  # a running log must not overwrite an edit that was added to it


def _unwritable(path: Path | str, error: OSError) -> IndexerError:
    return IndexerError(f"cannot write {path} ({error.strerror}): choose another place")
