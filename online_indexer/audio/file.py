"""Recordings, as people bring them."""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from io import FileIO
from pathlib import Path
from typing import BinaryIO, Self

import soundfile

from online_indexer.audio.blocks import Track, side_by_side
from online_indexer.audio.media import MediaDecoder
from online_indexer.audio.sndfile import SoundfileDecoder
from online_indexer.audio.source import BLOCK_SECONDS, Block, check_format, chosen_channels
from online_indexer.audio.streams import Choice, channel_numbers, choose_channels
from online_indexer.runtime.errors import IndexerError

TRUNCATED = "the audio stops before the end that its file states"
DAMAGED = "parts of the audio are damaged, and any speech there is missed"

_PLAIN_SUFFIXES = {
    *(".wav", ".wave", ".bwf", ".rf64", ".w64", ".flac", ".aif", ".aiff", ".aifc", ".au", ".snd", ".caf", ".sph"),
    *(".mp3", ".mp2", ".mpga", ".ogg", ".oga", ".opus"),
}
_MEDIA_SUFFIXES = {
    *(".m4a", ".m4b", ".m4r", ".aac", ".mka", ".weba", ".wma", ".amr", ".awb", ".3ga", ".ac3", ".eac3", ".dts"),
    *(".ape", ".wv", ".tta", ".spx", ".gsm", ".dss", ".ra"),
    *(".mp4", ".m4v", ".mov", ".qt", ".webm", ".mkv", ".avi", ".wmv", ".asf", ".flv", ".f4v", ".3gp", ".3g2", ".ogv"),
    *(".ts", ".mts", ".m2ts", ".m2t", ".mpg", ".mpeg", ".vob", ".mxf", ".dv", ".rm", ".rmvb", ".wtv"),
}
SUFFIXES = _PLAIN_SUFFIXES | _MEDIA_SUFFIXES


def audio_files(folder: Path | str) -> list[Path]:
    """The recordings at any depth under a folder, without the `._` twins that macOS leaves on other disks.

    A folder that may not be read is listed in place of what it holds, so that opening it says why.
    """
    errors: list[OSError] = []
    paths = [Path(parent, name) for parent, _, names in os.walk(folder, onerror=errors.append) for name in names]
    recordings = [path for path in paths if path.suffix.lower() in SUFFIXES and not path.name.startswith("._")]
    unread = [error for error in errors if not isinstance(error, FileNotFoundError | NotADirectoryError)]
    return sorted([*recordings, *(Path(error.filename) for error in unread)])


def channel_count(path: Path | str) -> int:
    """How many channels a file has in all of its audio streams."""
    with _decoder(Path(path)) as decoder:
        return sum(stream.channels for stream in decoder.streams)


class AudioFile:
    """A recording, decoded a little at a time. `duration` is what its header says, if anything.

    Its channels are those of all its audio streams, counted from 1, but for any that `left_out` tells of. With a
    `channel`, it is a mono recording of that channel alone. `heard` repeats the choice of an earlier reading.
    Without `centre_only`, surround sound is heard whole.
    """

    def __init__(
        self, path: Path | str, channel: int | None = None, heard: Sequence[int] | None = None, centre_only: bool = True
    ) -> None:
        self.path = Path(path)
        self.name = str(path)
        with ExitStack() as stack:
            first = stack.enter_context(_decoder(self.path))
            self.recorded_at = first.recorded_at
            self.source_channels = sum(stream.channels for stream in first.streams)
            if wanted := heard if channel is None else [channel]:
                for number in wanted:
                    chosen_channels(path, self.source_channels, number)
                choice = Choice(tuple(wanted), [])
            else:
                choice = choose_channels(first.streams, partial(_decoder, self.path), centre_only)
            self.heard, self.left_out = choice
            self._columns = {}  # that are heard of each decoder's chunks
            for index, numbers in enumerate(channel_numbers(first.streams)):
                if columns := [column for column, number in enumerate(numbers) if number in self.heard]:
                    decoder = first if index == first.index else stack.enter_context(_decoder(self.path, index))
                    self._columns[decoder] = columns
            self.sample_rate = max(decoder.sample_rate for decoder in self._columns)
            self.channels = sum(map(len, self._columns.values()))
            self.duration = longest([decoder.duration for decoder in self._columns])
            self.duration_is_guess = any(decoder.guessed for decoder in self._columns)
            check_format(path, self.sample_rate, self.channels)
            self._resources = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    @property
    def truncated(self) -> bool:
        """Whether the audio stopped before its stated end. Known once `blocks` is exhausted."""
        return any(decoder.truncated for decoder in self._columns)

    @property
    def damaged(self) -> bool:
        """Whether parts before the end could not be decoded. Known once `blocks` is exhausted."""
        return any(decoder.damaged for decoder in self._columns)

    @property
    def fault(self) -> str | None:
        """The cause for `End.cut_short`; None if the audio was whole. Known once `blocks` is exhausted."""
        causes = [cause for found, cause in ((self.truncated, TRUNCATED), (self.damaged, DAMAGED)) if found]
        return "; ".join(causes) or None

    def blocks(self, seconds: float = BLOCK_SECONDS) -> Iterator[Block]:
        """Yield the audio once, as (frames, channels). Only the last block may be shorter than `seconds`."""
        tracks = [
            Track(_chunks(decoder, columns), decoder.sample_rate, len(columns))
            for decoder, columns in self._columns.items()
        ]
        return side_by_side(tracks, self.sample_rate, seconds)


def longest(durations: Sequence[float | None]) -> float | None:
    """None if any is unknown."""
    return None if None in durations else max(duration or 0.0 for duration in durations)


def open_file(path: Path) -> FileIO:
    """A recording's bytes. A pipe is refused before it is opened, which would wait for its writer."""
    try:
        if not stat.S_ISFIFO(path.stat().st_mode):
            file = path.open("rb", buffering=0)
            if file.seekable():
                return file
            file.close()
    except OSError as error:
        remedy = "check its permissions" if isinstance(error, PermissionError) else "give the path of an audio file"
        raise IndexerError(f"cannot read {path} ({error.strerror}): {remedy}") from error
    raise IndexerError(f"{path} is a pipe or a device: give a file, or send it to the standard input of `replay -`")


def _chunks(decoder: SoundfileDecoder | MediaDecoder, columns: list[int]) -> Iterator[Block]:
    for chunk in decoder.chunks():
        yield chunk if len(columns) == decoder.channels else chunk[:, columns]


@contextmanager
def _decoder(path: Path, index: int | None = None) -> Iterator[SoundfileDecoder | MediaDecoder]:
    """Of one audio stream. Each reads the file by itself, so their interleaving costs no memory."""
    with open_file(path) as file, closing(_decoder_for(path, file, index)) as decoder:
        check_format(path, decoder.sample_rate, decoder.channels)
        yield decoder


def _decoder_for(path: Path, file: BinaryIO, index: int | None) -> SoundfileDecoder | MediaDecoder:
    if path.stat().st_size == 0:
        raise IndexerError(f"{path} is empty: check that the recording was saved")
    try:
        decoder = SoundfileDecoder(file)
    except soundfile.LibsndfileError:
        known = path.suffix.lower() in _MEDIA_SUFFIXES
        cause = "" if known else " is not readable as WAV, FLAC, MP3 or Ogg, and any other format"
        return MediaDecoder(path, file, f"{path}{cause}", index)
    if decoder.unfinished:
        cause = (
            f"has a header that says {'too short a length' if decoder.duration else 'zero length'}, and recovering it"
        )
    elif decoder.multiplexed:
        cause = "has several tracks, and reading them"
    else:
        return decoder
    decoder.close()
    return MediaDecoder(path, file, f"{path} {cause}", index)
