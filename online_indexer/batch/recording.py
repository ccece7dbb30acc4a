"""The one reader of finished recordings: which files, and which of their channels. A log states this for later use."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple, Self

from online_indexer.audio.blocks import Track, side_by_side
from online_indexer.audio.file import AudioFile, channel_count, longest
from online_indexer.audio.source import BLOCK_SECONDS, Block, check_format, chosen_channels
from online_indexer.batch.digests import digests_agree, source_digest
from online_indexer.events import Start
from online_indexer.frontend.conditioning import Conditioner
from online_indexer.output.origin import logged_channel, logged_files
from online_indexer.runtime.errors import IndexerError

_MIXING_SECONDS = 0.25


class AudioFiles:
    """Files that start together, as the channels of one recording. It is read like an `AudioFile`.

    Each file is mixed to mono. The recording has the highest of their rates, and is as long as the longest.
    """

    def __init__(self, paths: Sequence[Path], heard: Sequence[int] | None = None) -> None:
        self.name = " + ".join(map(str, paths))
        self.source_channels = len(paths)
        self.heard = tuple(heard or range(1, len(paths) + 1))
        for number in self.heard:
            chosen_channels(self.name, len(paths), number)
        with ExitStack() as stack:
            self.files = [stack.enter_context(AudioFile(paths[number - 1])) for number in self.heard]
            self.sample_rate, self.channels = max(file.sample_rate for file in self.files), len(self.files)
            check_format("the recording", self.sample_rate, self.channels)
            self._resources = stack.pop_all()
        self.duration = longest([file.duration for file in self.files])
        self.duration_is_guess = any(file.duration_is_guess for file in self.files)
        self.recorded_at = next(filter(None, (file.recorded_at for file in self.files)), None)
        self.left_out = [f"in {file.path.name}, {remark}" for file in self.files for remark in file.left_out]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    @property
    def fault(self) -> str | None:
        return "; ".join(f"in {file.path.name}, {file.fault}" for file in self.files if file.fault) or None

    def blocks(self, seconds: float = BLOCK_SECONDS) -> Iterator[Block]:
        return side_by_side([Track(_mono(file), file.sample_rate, 1) for file in self.files], self.sample_rate, seconds)


def _mono(file: AudioFile) -> Iterator[Block]:
    """Each file gets its own full scale, and loses its spikes before resampling can smear them."""
    conditioner = Conditioner(file.sample_rate, _MIXING_SECONDS)
    for block in file.blocks(1):
        for hop in conditioner.cut(block):
            yield conditioner.mono(hop)[:, None] if file.channels > 1 else hop
    if len(rest := conditioner.rest()):
        yield conditioner.mono(rest)[:, None] if file.channels > 1 else rest


Audio = AudioFile | AudioFiles


def fault_message(audio: Audio) -> str | None:
    """Which of the files could not be read whole, and why. Known once `blocks` is exhausted."""
    files = audio.files if isinstance(audio, AudioFiles) else [audio]
    return "; ".join(f"{file.name} could not be read whole: {file.fault}" for file in files if file.fault) or None


class AudioInput(NamedTuple):
    """Where a recording's audio is, and which of it to hear."""

    source: Path | tuple[Path, ...]  # a file, or files that are a channel each
    channel: int | None = None  # the user's choice
    heard: tuple[int, ...] | None = None  # the channels that a log was made of; by default they are chosen anew
    centre_only: bool = True  # whether only the dialogue of surround sound is chosen then

    @classmethod
    def of_log(cls, start: Start | None, paths: Sequence[Path], channel: int | None = None) -> Self:
        """The files as a log heard them.

        A file with another number of channels than the log's source is taken as it is, because it is a mix, or the
        recording of a run, which holds only what was heard.
        """
        settings = start.settings if start else {}
        source = _in_logged_order(paths, settings)
        count = len(source) if isinstance(source, tuple) else channel_count(source)
        same_layout, stated = settings.get("source_channels", count) == count, settings.get("heard_channels")
        heard: tuple[int, ...] | None
        if (chosen := logged_channel(settings)) and count > 1:
            heard = (chosen,) if same_layout or not channel else None
        elif same_layout and isinstance(stated, list) and all(type(number) is int for number in stated):
            heard = tuple(stated)
        else:
            heard = tuple(range(1, count + 1)) if count == settings.get("channels") else None
        return cls(source, channel, heard)

    @property
    def paths(self) -> tuple[Path, ...]:
        return self.source if isinstance(self.source, tuple) else (self.source,)

    @property
    def name(self) -> str:
        return " + ".join(map(str, self.paths))

    @property
    def logged_channel(self) -> int | None:
        """The chosen channel as the log's turns count it, which is among those that were heard."""
        return self.heard.index(self.channel) + 1 if self.heard and self.channel in self.heard else self.channel

    def only(self, logged_channel: int | None) -> Self:
        """One of the channels that the log's turns are on, if the files have those and the user chose no other."""
        if self.channel or not (self.heard and logged_channel and logged_channel <= len(self.heard)):
            return self
        return self._replace(channel=self.heard[logged_channel - 1])

    def open(self) -> Audio:
        if isinstance(self.source, tuple):
            return AudioFiles(self.source, [self.channel] if self.channel else self.heard)
        return AudioFile(self.source, self.channel, self.heard, self.centre_only)

    def facts(self, audio: Audio) -> dict[str, object]:
        """What a log's `start` says was heard, once this is open as `audio`."""
        facts: dict[str, object] = {
            "channel": self.channel,
            "source_channels": audio.source_channels,
            "heard_channels": list(audio.heard),
            "left_out": audio.left_out,
            "recorded_at": audio.recorded_at,
        }
        if isinstance(self.source, tuple):
            return facts | {
                "source_files": [{"name": each.name, "digest": source_digest(each)} for each in self.source]
            }
        return facts | {"source_digest": source_digest(self.source)}


def _in_logged_order(paths: Sequence[Path], settings: Mapping[str, Any]) -> Path | tuple[Path, ...]:
    """Files are known by their content or, once they have been converted, by their names. Otherwise the order stays."""
    logged = logged_files(settings)
    names = [name for name, _ in logged]
    if not logged:
        if len(paths) not in (1, settings.get("channels")):
            raise IndexerError(f"the log was made of one recording, not of {len(paths)} files: give that one")
        return paths[0] if len(paths) == 1 else tuple(paths)
    digests = {path: source_digest(path) for path in paths}
    by_content = [[path for path in digests if digests_agree(digests[path], digest)] for _, digest in logged]
    by_name = [[path for path in digests if path.stem == Path(name).stem] for name in names]
    if len(paths) == len(digests) == len(logged):
        return _placed(paths, by_content, by_name)
    if len(paths) == 1 and not any(by_content + by_name):
        return paths[0]  # the files have been mixed or joined into one
    raise IndexerError(f"the log was made of {len(logged)} files together: give all of {', '.join(names)}")


def _placed(paths: Sequence[Path], *clues: Sequence[Sequence[Path]]) -> tuple[Path, ...]:
    """Each clue has the files that may be on each channel. Files that no clue places fill the rest in their order."""
    placed: dict[int, Path] = {}
    for clue in clues:
        free = {
            channel: set(found) - set(placed.values()) for channel, found in enumerate(clue) if channel not in placed
        }
        claims = Counter(path for found in free.values() for path in found)
        for channel, found in free.items():
            if len(found) == 1 and claims[path := found.pop()] == 1:
                placed[channel] = path
    rest = (path for path in paths if path not in placed.values())
    return tuple(placed.get(channel) or next(rest) for channel in range(len(paths)))
