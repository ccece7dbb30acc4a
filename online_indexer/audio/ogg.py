"""The links of a chained Ogg file: whole streams one after another, of which libsndfile reads only the first."""

import io
import os
import re
from itertools import pairwise

_FIRST_PAGE = re.compile(rb"OggS\x00\x02\x00{8}.{4}\x00{4}.{4}\x01(.)", re.DOTALL)  # its one segment's length
_HEADER_BYTES = 28
_READ_BYTES = 2**18


def links(path: str) -> list[tuple[int, int]]:
    """The range of bytes of each link. First pages in a row are tracks that play together, and so one link."""
    starts, header_end = [], None
    with io.FileIO(path) as file:
        size = file.seek(0, os.SEEK_END)
        for offset in range(0, size, _READ_BYTES):
            file.seek(offset)
            for page in _FIRST_PAGE.finditer(file.read(_READ_BYTES + _HEADER_BYTES - 1)):
                if offset + page.start() != header_end:
                    starts.append(offset + page.start())
                header_end = offset + page.end() + page[1][0]
    return list(pairwise([*starts, size]))


def has_several_tracks(header: bytes) -> bool:
    """Whether a file that begins so is Ogg with tracks that play together."""
    first = _FIRST_PAGE.match(header)
    return bool(first and _FIRST_PAGE.match(header, first.end() + first[1][0]))


class Link(io.FileIO):
    """A range of a file's bytes, as a file of its own."""

    def __init__(self, path: str, start: int, end: int) -> None:
        super().__init__(path)
        self._start, self._end = start, end
        self.seek(0)

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        origin = {os.SEEK_SET: self._start, os.SEEK_CUR: super().tell(), os.SEEK_END: self._end}[whence]
        return super().seek(origin + offset) - self._start

    def tell(self) -> int:
        return super().tell() - self._start

    def readinto(self, buffer: memoryview, /) -> int:  # type: ignore[override]
        return super().readinto(memoryview(buffer)[: max(0, self._end - super().tell())])
