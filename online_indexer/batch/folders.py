"""What lies under a folder, also through links to other folders."""

import os
from collections.abc import Sequence
from pathlib import Path

from online_indexer.audio.file import SUFFIXES, audio_files
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.files import real_path

_KNOWN_SUFFIXES = SUFFIXES | {
    *(".jsonl", ".checkpoint", ".rttm", ".uem", ".json", ".srt", ".vtt", ".textgrid", ".eaf", ".csv", ".tsv"),
    *(".txt", ".md", ".html", ".docx", ".pdf", ".xml", ".jpg", ".jpeg", ".png"),
}


def given_paths(given: Sequence[Path | str]) -> list[Path]:
    """An empty string, as from an unset variable, would mean the current folder."""
    if not all(map(os.fspath, given)):
        raise IndexerError("a path is empty: name a recording or a folder, or . for the current one")
    return [Path(path) for path in given]


def recordings_under(folder: Path) -> list[Path]:
    return _once_each([path for root in _roots(folder) for path in audio_files(root)])


def passed_over(folder: Path) -> list[Path]:
    """The files that are not taken for recordings, but for hidden ones, and the text and pictures that go with some."""
    paths = (path for root in _roots(folder) for path in root.rglob("*"))
    visible = (path for path in paths if not any(part.startswith(".") for part in path.relative_to(folder).parts))
    return _once_each([path for path in visible if path.suffix.lower() not in _KNOWN_SUFFIXES and path.is_file()])


def files_under(folder: Path, suffix: str) -> list[Path]:
    """Those with the suffix in any case, without the `._` twins that macOS leaves on other disks."""
    paths = (path for root in _roots(folder) for path in root.rglob("*") if path.suffix.lower() == suffix)
    return _once_each([path for path in paths if path.is_file() and not path.name.startswith("._")])


def _roots(folder: Path) -> list[Path]:
    """The folder, and each linked folder that leads somewhere new. A link back up the tree does not."""
    roots, top = [folder], real_path(folder)
    for root in roots:
        for link in sorted(path for path in root.rglob("*") if path.is_symlink() and path.is_dir()):
            target = real_path(link)
            if not top.is_relative_to(target) and not any(target.is_relative_to(real_path(seen)) for seen in roots):
                roots.append(link)
    return roots


def _once_each(paths: list[Path]) -> list[Path]:
    return sorted({real_path(path.parent) / path.name: path for path in reversed(paths)}.values())
