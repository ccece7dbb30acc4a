"""Decoding with PyAV, which comes with the media extra."""

from collections.abc import Iterator
from itertools import combinations
from operator import eq
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from online_indexer.audio.converter import Converter
from online_indexer.audio.dates import date_in_tags
from online_indexer.audio.lengths import falls_short
from online_indexer.audio.source import Block
from online_indexer.audio.streams import Stream, Surround
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.extras import import_extra

_OPTIONS = {
    "protocol_whitelist": "none",  # so that a playlist cannot open other files, or the network
    "ignore_length": "1",  # a WAV comes here because its header is wrong
}
_BARE_FORMATS = ("aac", "ac3", "amr", "eac3", "mp3")  # FFmpeg makes their timestamps up, and guesses their length
_ONE_LENGTH_FORMATS = ("asf",)  # FFmpeg gives each of their streams the length of the longest
_NO_LANGUAGE = ("und", "unk", "mis", "mul", "zxx")
_LOSSLESS_CODECS = ("pcm", "flac", "alac", "wavpack")
_DEFAULT_DISPOSITION = 1
_JITTER_SECONDS = 0.05  # timestamps are this inexact
_LONGEST_OVERLAP = 0.25  # seconds; a longer step back is a clock that starts again
_LONGEST_HOLE = 6 * 3600.0  # seconds; a longer step forward is one too


class MediaDecoder:
    """One audio stream of M4A, MP4, WebM or whatever else FFmpeg reads, through PyAV.

    Times are those that a player shows: silence stands in for a late start, a hole or a packet that is damaged.
    """

    def __init__(self, path: Path, file: BinaryIO, purpose: str, index: int | None = None) -> None:
        """`index` is among the audio `streams`; by default it is the first that can be decoded."""
        self._av = import_extra("av", "media", purpose)
        file.seek(0)
        lenient = {"metadata_errors": "replace"} if int(self._av.__version__.split(".")[0]) < 19 else {}
        try:
            self._container = self._av.open(file, options=dict(_OPTIONS), **lenient)
        except (self._av.FFmpegError, OSError) as error:
            raise IndexerError(f"{path} is not audio, or is too damaged to decode: check that it plays") from error
        self.streams = [_described(stream) for stream in self._container.streams.audio]
        if not (decodable := [place for place, stream in enumerate(self.streams) if stream.channels]):
            self.close()
            raise IndexerError(f"{path} has no audio track: give a recording with sound")
        self.index = decodable[0] if index is None else index
        self._stream = self._container.streams.audio[self.index]
        self.recorded_at = date_in_tags(self._stream.metadata | self._container.metadata)
        self.sample_rate: int = self._stream.codec_context.sample_rate
        self.channels: int = self._stream.codec_context.layout.nb_channels
        self._origin = (self._container.start_time or 0) / self._av.time_base  # the timestamp of time zero
        self.duration: float | None = None
        if self._stream.duration:
            start = self._stream.start_time
            lead = 0.0 if start is None else max(0.0, float(start * self._stream.time_base) - self._origin)
            self.duration = lead + float(self._stream.duration * self._stream.time_base)
        elif self._container.duration:
            self.duration = self._container.duration / self._av.time_base
        self._bare = self.guessed = self._container.format.name in _BARE_FORMATS
        self._own_length = bool(self._stream.duration) and self._container.format.name not in _ONE_LENGTH_FORMATS
        self._reached = 0.0  # the latest timestamp of any stream, if `duration` is that of the longest
        self.truncated = self.damaged = self._skipped = False

    def chunks(self) -> Iterator[Block]:
        converter, seconds = Converter(self.sample_rate, self.channels), 0.0
        for samples, rate, stamp in self._decoded():
            late = round(self._lateness(stamp, seconds) * rate)
            for start in range(0, late, rate):
                yield converter.convert(np.zeros((min(rate, late - start), self.channels), np.float32), rate)
            samples = samples[max(0, -late) :]
            seconds += (max(0, late) + len(samples)) / rate
            yield converter.convert(samples, rate)
        yield converter.flush()
        self.truncated |= not self._bare and falls_short(max(seconds, self._reached), self.duration)

    def twins(self) -> dict[int, int]:
        """The streams that have the same packets as an earlier one, each with that one's index. It uses the file up."""
        streams = self._container.streams.audio
        places = {stream.index: place for place, stream in enumerate(streams)}
        hashes: list[list[int]] = [[] for _ in streams]
        pairs = list(combinations(range(len(streams)), 2))  # that are alike so far
        try:
            for count, packet in enumerate(self._container.demux(*streams), start=1):
                if packet.size:
                    hashes[places[packet.stream.index]].append(hash((packet.pts, bytes(packet))))
                if count.bit_count() == 1:  # at each power of two
                    pairs = [(first, later) for first, later in pairs if all(map(eq, hashes[first], hashes[later]))]
                if not pairs:
                    break
        except (self._av.FFmpegError, IndexError):
            return {}
        return {later: first for first, later in reversed(pairs) if hashes[first] == hashes[later]}

    def _lateness(self, stamp: float | None, seconds: float) -> float:
        """Seconds by which a frame with this timestamp begins after the `seconds` of audio so far."""
        late = 0.0 if stamp is None else stamp - self._origin - seconds
        trusted, self._skipped = self._skipped or not self._bare, False
        if not (trusted and -_LONGEST_OVERLAP < late < _LONGEST_HOLE):
            self._origin += late
            return 0.0
        return late if abs(late) > _JITTER_SECONDS else 0.0

    def _decoded(self) -> Iterator[tuple[Block, int, float | None]]:
        """Each frame's samples, rate and timestamp in seconds."""
        form, to_floats = None, None
        for frame in self._frames():
            if to_floats is None or form != (frame.format.name, frame.layout.name, frame.rate):
                form, to_floats = (frame.format.name, frame.layout.name, frame.rate), self._av.AudioResampler("flt")
            stamp = frame.time
            for floats in to_floats.resample(frame):
                yield np.reshape(floats.to_ndarray(), (floats.samples, -1)), floats.rate, stamp

    def _frames(self) -> Iterator[Any]:
        try:
            for packet in self._container.demux(self._stream) if self._own_length else self._container.demux():
                if not self._own_length and packet.pts is not None:
                    self._reached = max(self._reached, float((packet.pts + (packet.duration or 0)) * packet.time_base))
                try:
                    yield from packet.decode() if packet.stream.index == self._stream.index else ()
                except self._av.FFmpegError:
                    self.damaged = self._skipped = True
        except (self._av.FFmpegError, IndexError):  # PyAV cannot index a stream that begins in mid-file
            self.truncated = True

    def close(self) -> None:
        self._container.close()


def _described(stream: Any) -> Stream:
    codec = stream.codec_context
    if codec is None or not codec.sample_rate:
        return Stream(0)
    names, surround = [channel.name for channel in codec.layout.channels], None
    doubtful = codec.name.startswith(_LOSSLESS_CODECS)
    if "FC" in names and ("LFE" in names or (len(names) >= 5 and not doubtful)):
        surround = Surround(names.index("FC"), names.index("LFE") if "LFE" in names else None, doubtful)
    language = (stream.language or "").lower()
    stated = language if language.isalpha() and language not in _NO_LANGUAGE else None
    return Stream(codec.layout.nb_channels, stated, bool(stream.disposition.value & _DEFAULT_DISPOSITION), surround)
