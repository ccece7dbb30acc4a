"""Recordings, as people bring them."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import BinaryIO, Self

import numpy as np
import soundfile

from online_indexer.audio.media import MediaDecoder
from online_indexer.audio.sndfile import SoundfileDecoder
from online_indexer.audio.source import BLOCK_SECONDS, Block, check_format, chosen_channels
from online_indexer.runtime.errors import IndexerError

_PLAIN_SUFFIXES = {".wav", ".rf64", ".w64", ".flac", ".aif", ".aiff", ".au", ".caf", ".mp3", ".ogg", ".oga", ".opus"}
_MEDIA_SUFFIXES = {".m4a", ".m4b", ".aac", ".mp4", ".mov", ".webm", ".mkv", ".mka", ".wma", ".amr", ".3gp"}


def audio_files(folder: Path | str) -> list[Path]:
    """The recordings at any depth under a folder, without the `._` twins that macOS leaves on other disks.

    A folder that may not be read is listed in place of what it holds, so that opening it says why.
    """
    errors: list[OSError] = []
    paths = [Path(parent, name) for parent, _, names in os.walk(folder, onerror=errors.append) for name in names]
    suffixes = _PLAIN_SUFFIXES | _MEDIA_SUFFIXES
    recordings = [path for path in paths if path.suffix.lower() in suffixes and not path.name.startswith("._")]
    unread = [error for error in errors if not isinstance(error, FileNotFoundError | NotADirectoryError)]
    return sorted([*recordings, *(Path(error.filename) for error in unread)])


class AudioFile:
    """A recording, decoded a little at a time. `duration` is what its header says, if anything.

    With a `channel`, counted from 1, it is a mono recording of that channel alone.
    """

    def __init__(self, path: Path | str, channel: int | None = None) -> None:
        self.path = Path(path)
        self.name = str(path)
        with ExitStack() as stack:
            try:
                file = stack.enter_context(self.path.open("rb", buffering=0))
            except OSError as error:
                remedy = (
                    "check its permissions" if isinstance(error, PermissionError) else "give the path of an audio file"
                )
                raise IndexerError(f"cannot read {path} ({error.strerror}): {remedy}") from error
            self._decoder = stack.enter_context(closing(self._decoder_for(file)))
            self.sample_rate = self._decoder.sample_rate
            self.channels = self._decoder.channels if channel is None else 1
            self.duration = self._decoder.duration
            check_format(path, self.sample_rate, self._decoder.channels)
            self._chosen = chosen_channels(path, self._decoder.channels, channel)
            self._resources = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    @property
    def truncated(self) -> bool:
        """Whether the audio stopped before its stated end. Known once `blocks` is exhausted."""
        return self._decoder.truncated

    @property
    def damaged(self) -> bool:
        """Whether parts before the end could not be decoded. Known once `blocks` is exhausted."""
        return self._decoder.damaged

    def blocks(self, seconds: float = BLOCK_SECONDS) -> Iterator[Block]:
        """Yield the audio once, as (frames, channels). Only the last block may be shorter than `seconds`."""
        size = max(1, round(seconds * self.sample_rate))
        held: list[Block] = []
        frames = 0
        for chunk in self._decoder.chunks():
            held.append(chunk[:, self._chosen])
            frames += len(chunk)
            if frames >= size:
                joined = np.concatenate(held)
                whole = frames - frames % size
                yield from (joined[start : start + size] for start in range(0, whole, size))
                held, frames = [joined[whole:]], frames - whole
        if frames:
            yield np.concatenate(held)

    def _decoder_for(self, file: BinaryIO) -> SoundfileDecoder | MediaDecoder:
        if not file.seekable():
            raise IndexerError(f"{self.path} is a pipe or a device: send it to standard input, and give - as the file")
        if self.path.stat().st_size == 0:
            raise IndexerError(f"{self.path} is empty: check that the recording was saved")
        try:
            decoder = SoundfileDecoder(file)
        except soundfile.LibsndfileError:
            known = self.path.suffix.lower() in _MEDIA_SUFFIXES
            cause = "" if known else " is not readable as WAV, FLAC, MP3 or Ogg, and any other format"
            return MediaDecoder(self.path, file, f"{self.path}{cause}")
        if decoder.unfinished:
            decoder.close()
            length = "too short a length" if decoder.duration else "zero length"
            return MediaDecoder(self.path, file, f"{self.path} has a header that says {length}, and recovering it")
        return decoder
