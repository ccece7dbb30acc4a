"""Which of a corpus's RTTM or UEM files speaks of which recording."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Generic, NamedTuple

from online_indexer.evaluation.rttm import Item
from online_indexer.runtime.errors import IndexerError


class _Source(NamedTuple, Generic[Item]):
    file: Path
    items: list[Item]


class Labels(Generic[Item]):
    """A file of one recording is known by its own name, and failing that, as any other, by the names in its lines."""

    def __init__(
        self, files: Iterable[Path], read: Callable[[Path], dict[str, list[Item]]], audio: Collection[Path], option: str
    ) -> None:
        """A file of one recording that lies beside `audio` of its name serves no other. `option` chooses files."""
        self.names: dict[str, Path] = {}  # of all the recordings, each with a file that speaks of it
        self._option = option
        self._beside: dict[Path, list[Item]] = {}
        self._by_file: dict[str, list[_Source[Item]]] = defaultdict(list)
        self._by_line: dict[str, list[_Source[Item]]] = defaultdict(list)
        stems = {path.with_suffix("") for path in audio}
        for file in files:
            recordings = read(file)
            self.names |= dict.fromkeys(recordings if len(recordings) > 1 else [file.stem], file)
            if len(recordings) <= 1:
                items = next(iter(recordings.values()), [])
                if file.with_suffix("") in stems:
                    self._beside[file.with_suffix("")] = items
                    continue
                self._by_file[file.stem].append(_Source(file, items))
            for name, items in recordings.items():
                self._by_line[name].append(_Source(file, items))

    def of(self, audio: Path) -> list[Item] | None:
        """The labels of `X.Mix-Headset.wav` are those of that name, or else of `X`."""
        if audio.with_suffix("") in self._beside:
            return self._beside[audio.with_suffix("")]
        parts = audio.stem.split(".")
        for name in (".".join(parts[:count]) for count in range(len(parts), 0, -1)):
            if sources := self._by_file.get(name) or self._by_line.get(name.replace(" ", "_")):
                return self._nearest(audio, sources)
        return None

    def _nearest(self, audio: Path, sources: list[_Source[Item]]) -> list[Item]:
        """Those whose path shares the most folder names with the audio's, as rttm/dev does with audio/dev."""
        shared = [len(set(source.file.parent.parts) & set(audio.parent.parts)) for source in sources]
        first, *others = (source for source, count in zip(sources, shared, strict=True) if count == max(shared))
        for other in others:
            if other.items != first.items:
                raise IndexerError(
                    f"{first.file} and {other.file} disagree on {audio.name}: choose with {self._option}"
                )
        return first.items
