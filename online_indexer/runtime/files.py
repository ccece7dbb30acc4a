"""Files: written only when new, for their owner alone, and read as editors save them."""

import hashlib
import io
import os
from collections.abc import Iterable, Iterator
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
        raise taken(path) from None
    except OSError as error:
        raise _unwritable(path, error) from error


def check_new(path: Path | str) -> None:
    """Raise now if a new file could not be written there, rather than after the work that fills it."""
    create(path).close()
    Path(path).unlink()


def write(path: Path | str, content: Iterable[str] | bytes, overwrite: bool = False) -> None:
    """Write a private file. It gets its name only once it is on the disk, so not even a kill leaves a part of it.

    A file that exists is refused, before any of the content is asked for, unless it is to be overwritten.
    """
    path = Path(path)
    if not overwrite:
        check_new(path)
    try:
        part = path.with_name(f".{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]}.part")
        part.unlink(missing_ok=True)  # a kill may have left it
        try:
            with open(part, "xb", opener=_open_private) as file:
                file.writelines([content] if isinstance(content, bytes) else map(_encoded, content))
                file.flush()
                os.fsync(file.fileno())
            if not overwrite and os.path.lexists(path):
                raise taken(path)
            part.replace(path)
        finally:
            part.unlink(missing_ok=True)
    except OSError as error:
        raise _unwritable(path, error) from error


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


def real_path(path: Path) -> Path:
    """One name for a file, however it is reached. Unlike `Path.resolve`, it does not raise on a loop of links."""
    return Path(os.path.realpath(path))


def taken(path: Path | str) -> IndexerError:
    return IndexerError(f"{path} already exists: choose another name, or remove it first")


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_APPEND, 0o600)  # a running log must not overwrite an edit that was added to it


def _unwritable(path: Path | str, error: OSError) -> IndexerError:
    return IndexerError(f"cannot write {path} ({error.strerror}): choose another place")
