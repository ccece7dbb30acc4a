"""Words with their times, as the library stores them."""

import struct
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from online_indexer.store.terms import composed


class Paragraph(NamedTuple):
    """A run of one speaker's words."""

    start: float
    words: str  # tabs part the words, and line breaks the sentences; a word begins with a space if it has one
    times: bytes  # each word's start and end, in seconds after `start`, as 32-bit floats

    @classmethod
    def of(cls, sentences: Sequence[Sequence[tuple[float, float, str]]]) -> "Paragraph":
        """From the start, end and text of each word of each sentence. No text holds a tab or a line break."""
        start = sentences[0][0][0]
        words = "\n".join("\t".join(word[2] for word in sentence) for sentence in sentences)
        times = [time - start for word in chain(*sentences) for time in word[:2]]
        return cls(start, composed(words), struct.pack(f"<{len(times)}f", *times))

    @property
    def text(self) -> str:
        return self.words.replace("\t", "").replace("\n", "")

    @property
    def word_texts(self) -> list[str]:
        return self.words.replace("\n", "\t").split("\t")

    @property
    def middles(self) -> list[float]:
        return [self.start + (start + end) / 2 for start, end in struct.iter_unpack("<2f", self.times)]

    def span_of(self, word: int) -> tuple[float, float]:
        start, end = struct.unpack_from("<2f", self.times, 8 * word)
        return round(self.start + start, 3), round(self.start + end, 3)
