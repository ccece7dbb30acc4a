"""Decoding with libsndfile, and what it takes to get all of a file out of it."""

import io
import os
import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import ExitStack, nullcontext, suppress
from typing import BinaryIO

import numpy as np
import soundfile

from online_indexer.audio.converter import Converter
from online_indexer.audio.dates import broadcast_date, date_in_tags
from online_indexer.audio.lengths import falls_short, is_open_ended
from online_indexer.audio.ogg import Link, has_several_tracks, links
from online_indexer.audio.quiet import muted_stderr
from online_indexer.audio.source import Block
from online_indexer.audio.streams import Stream, Surround

_READ_FRAMES = 4096
_UNKNOWN_FRAMES = 2**62
_HEADER_BYTES = 2**16
_SLACK_BYTES = 2048  # more than a header, or a frame of MP3
_MOST_DAMAGED_BYTES = 2**22  # of MP3, that are searched for the next frame
_MP3_SYNC = re.compile(rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb]")


class _ForwardSoundFile(soundfile.SoundFile):
    """soundfile seeks after each read of a seekable file, which corrupts MP3 and fails on an unfinished FLAC."""

    def seekable(self) -> bool:
        return False

    def close(self) -> None:
        super().close()
        if isinstance(self.name, io.FileIO):
            self.name.close()


class _EndlessFile(io.FileIO):
    """A file that claims to be huge, so that no length guessed from its size is too short."""

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        return super().seek(2**34) if (offset, whence) == (0, os.SEEK_END) else super().seek(offset, whence)


class SoundfileDecoder:
    """WAV, FLAC, AIFF, MP3, Vorbis and Opus, through libsndfile."""

    index = 0  # of the only stream
    guessed = False  # a length that libsndfile has guessed is not given as `duration`

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._links = links(file.name) if self._peek(0, 4) == b"OggS" else []
        chained = len(self._links) > 1
        self._sound = _open(Link(file.name, *self._links[0]) if chained else os.dup(file.fileno()))
        self._first_byte = self._decoded_bytes = file.tell()  # of the audio, and the end of what has been read well
        self.sample_rate: int = self._sound.samplerate
        self.channels: int = self._sound.channels
        self._prints_faults = self._sound.subtype.startswith("MPEG")  # libmpg123 does
        self._is_mp3 = self._sound.format == "MP3"
        self._guessed = self._is_mp3 and not self._has_length_tag()
        known = self._sound.frames < _UNKNOWN_FRAMES and not self._guessed
        self.duration: float | None = self._sound.frames / self.sample_rate if known else None
        if chained:
            self.duration = sum(map(self._link_seconds, self._links[1:]), self.duration or 0.0)
        self.unfinished = self._sound.format in ("WAV", "WAVEX") and self._outruns_header()
        self.truncated = self.damaged = False
        self.streams = [Stream(self.channels, surround=self._surround())]
        header = self._peek(-file.tell(), _HEADER_BYTES)
        self.recorded_at = broadcast_date(header) or date_in_tags({"date": self._sound.date})
        self.multiplexed = has_several_tracks(header)  # libsndfile reads only the first

    def chunks(self) -> Iterator[Block]:
        converter, seconds = Converter(self.sample_rate, self.channels), 0.0
        for _ in self._parts():
            for chunk in self._chunks_of_part():
                seconds += len(chunk) / self._sound.samplerate
                yield converter.convert(chunk, self._sound.samplerate)
            self.truncated |= self._was_cut()
        yield converter.flush()
        if falls_short(seconds, self.duration):
            if self._sound.format == "OGG":  # its length is read from its last page, so pages before that were lost
                self.damaged = True
            else:
                self.truncated = True

    def twins(self) -> dict[int, int]:
        return {}

    def close(self) -> None:
        self._sound.close()

    def _surround(self) -> Surround | None:
        """A WAV states its layout, and FLAC and Ogg have one for each number of channels."""
        if self.channels not in (6, 7, 8):
            return None
        if self._sound.format == "OGG":
            return Surround(1, self.channels - 1, doubtful=True)
        stated = self._sound.format == "FLAC" or "(L, R, C, LFE" in self._sound.extra_info
        return Surround(2, 3, doubtful=True) if stated else None

    def _parts(self) -> Iterator[None]:
        """Yield with the file open, and again with each further link of a chained Ogg."""
        yield None
        for link in self._links[1:]:
            try:
                following = _open(Link(self._file.name, *link))
            except soundfile.LibsndfileError:
                self.damaged = True
                continue
            self._sound.close()
            self._sound = following
            self.damaged, self.truncated = self.damaged or self.truncated, False
            yield None

    def _chunks_of_part(self) -> Iterator[Block]:
        """Silence stands in for the damaged frames of a FLAC or MP3 file, so that later times stay true."""
        frames = 0
        while True:
            try:
                while len(chunk := self._read(_READ_FRAMES)) or len(chunk := self._more_mp3(frames)):
                    frames += len(chunk)
                    if self._is_mp3:
                        self._decoded_bytes = self._file.tell()
                    yield chunk
                return
            except soundfile.LibsndfileError:
                resumed = self._after_mp3_damage(frames) if self._is_mp3 else self._after_damage(frames)
            if not resumed:
                self.truncated = True
                self.damaged |= self._is_mp3 and self._unread_bytes() > _SLACK_BYTES
                return
            self._sound.close()
            (self._sound, intact), self.damaged = resumed, True
            for start in range(frames, intact, _READ_FRAMES):
                yield np.zeros((min(_READ_FRAMES, intact - start), self.channels), np.float32)
            frames = intact

    def _after_damage(self, failed: int) -> tuple[soundfile.SoundFile, int] | None:
        """A FLAC file, opened at the first frame that can be decoded after a read from `failed`; and that frame."""
        if self._sound.format != "FLAC" or self.duration is None:
            return None

        def is_intact(frame: int) -> bool:
            with suppress(soundfile.LibsndfileError), _open_at(self._file.name, frame):
                return True
            return False

        first, count = failed + _READ_FRAMES, _READ_FRAMES
        while frames := range(first, min(first + count, self._sound.frames)):  # stretches that double in length
            if is_intact(frames[-1]):
                intact = frames[bisect_left(frames, True, key=is_intact)]
                return _open_at(self._file.name, intact), intact
            first, count = frames.stop, 2 * count
        return None

    def _after_mp3_damage(self, failed: int) -> tuple[soundfile.SoundFile, int] | None:
        """The same for MP3. Its frames have no numbers, so the lost time is judged by the bit rate so far."""
        place = self._file.tell()
        for start in [place + sync.start() for sync in _MP3_SYNC.finditer(self._peek(0, _MOST_DAMAGED_BYTES))]:
            self._file.seek(start)
            with suppress(soundfile.LibsndfileError), _open(os.dup(self._file.fileno())) as trial, muted_stderr():
                if trial.samplerate == self.sample_rate and len(trial.read(_READ_FRAMES)) == _READ_FRAMES:
                    self._file.seek(start)
                    lost = failed * (start - self._decoded_bytes) // max(self._decoded_bytes - self._first_byte, 1)
                    self._guessed = False
                    return _open(os.dup(self._file.fileno())), failed + lost
        self._file.seek(place)
        return None

    def _link_seconds(self, link: tuple[int, int]) -> float:
        with suppress(soundfile.LibsndfileError), _open(Link(self._file.name, *link)) as sound:
            return sound.frames / sound.samplerate if sound.frames < _UNKNOWN_FRAMES else 0.0
        return 0.0

    def _read(self, frames: int) -> Block:
        with muted_stderr() if self._prints_faults else nullcontext():
            return self._sound.read(frames, dtype="float32", always_2d=True)

    def _unread_bytes(self) -> int:
        return os.fstat(self._file.fileno()).st_size - self._file.tell()

    def _peek(self, offset: int, count: int) -> bytes:
        """Bytes around the place that libsndfile has reached."""
        place = self._file.tell()
        self._file.seek(max(0, place + offset))
        found = self._file.read(count)
        self._file.seek(place)
        return found

    def _has_length_tag(self) -> bool:
        return bool(re.search(b"Xing|Info", self._peek(-_SLACK_BYTES, _SLACK_BYTES)))

    def _outruns_header(self) -> bool:
        """Whether samples, and not a chunk of tags, follow the stated end, as a crashed recorder leaves them."""
        stated = int.from_bytes(self._peek(-4, 4), "little")
        slack = 2 * self.sample_rate * self.channels if stated else _SLACK_BYTES
        chunk_follows = re.fullmatch(rb"[\w ]{4}|ID3.", self._peek(stated + stated % 2, 4))
        return self._unread_bytes() > stated + slack and not chunk_follows

    def _more_mp3(self, frames_read: int) -> Block:
        """libsndfile stops at an MP3's length, even if that was a low guess or other files were joined on."""
        nothing = np.empty((0, self.channels), np.float32)
        if not self._is_mp3 or self._unread_bytes() < _SLACK_BYTES:
            return nothing
        guessed, self._guessed = self._guessed, False
        try:
            rest = _open(_EndlessFile(self._file.name) if guessed else os.dup(self._file.fileno()))
        except soundfile.LibsndfileError:  # only tags follow
            return nothing
        self._sound.close()
        self._sound = rest
        if guessed:
            self._file.seek(0, os.SEEK_END)
            for start in range(0, frames_read, _READ_FRAMES):
                self._read(min(_READ_FRAMES, frames_read - start))
        return self._read(_READ_FRAMES)

    def _was_cut(self) -> bool:
        """libsndfile shortens the length of a cut WAV, AIFF or Ogg file to fit, and says so only in its log."""
        log = self._sound.extra_info
        sizes = re.findall(r"(?:data|SSND|riff) : (\d+) \(should be (\d+)\)", log)
        return "lacks an end-of-stream" in log or any(
            int(stated) > int(found) and not is_open_ended(int(stated)) for stated, found in sizes
        )


def _open(source: int | io.FileIO) -> soundfile.SoundFile:
    with muted_stderr():
        return _ForwardSoundFile(source)


def _open_at(path: str, frame: int) -> soundfile.SoundFile:
    """Opened anew, because a decoder whose seek or read has failed is of no more use."""
    with ExitStack() as stack:
        sound = stack.enter_context(_open(io.FileIO(path)))
        sound.seek(frame)
        stack.pop_all()
    return sound
