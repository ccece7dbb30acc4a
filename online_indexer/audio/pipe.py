"""WAV or raw PCM on standard input.

libsndfile would block where Ctrl-C cannot reach it, and stop at the 2 or 4 GB that a piped header claims.
So the bytes are read here.
"""

import math
import os
import select
import struct
import sys
from collections.abc import Iterator

from online_indexer.audio.lengths import is_open_ended
from online_indexer.audio.pcm import PcmDecoder
from online_indexer.audio.source import BLOCK_SECONDS, Block, check_format, chosen_channels
from online_indexer.runtime.errors import IndexerError

_ENCODINGS = {  # by WAV format tag and bits
    (1, 8): "u8",
    (1, 16): "s16le",
    (1, 24): "s24le",
    (1, 32): "s32le",
    (3, 32): "f32le",
    (3, 64): "f64le",
    (6, 8): "alaw",
    (7, 8): "mulaw",
}
_EXTENSIBLE = 0xFFFE
_WAV_MAGIC = (b"RIFF", b"RF64")
_MAX_CHUNK_BYTES = 2**24
_REMEDY = "pipe it through ffmpeg -nostdin -i FILE -f wav -"


class AudioPipe:
    """Audio from a descriptor: WAV, or raw PCM if `rate` is given. A `channel`, counted from 1, is read alone."""

    name = "standard input"

    def __init__(
        self,
        descriptor: int = 0,
        rate: int | None = None,
        channels: int | None = None,
        encoding: str | None = None,
        channel: int | None = None,
    ) -> None:
        if os.isatty(descriptor):
            raise IndexerError(f"standard input is a terminal, not audio: give a file, or {_REMEDY}")
        self._descriptor = descriptor
        self._encoding = "s16le" if encoding is None else encoding
        self._remaining = math.inf
        self.duration: float | None = None
        self.truncated = False
        self._held = self._read_exactly(12)
        is_wav = self._held.startswith(_WAV_MAGIC)
        if not self._held:
            raise IndexerError("standard input is empty: check the command that feeds it")
        if is_wav and (rate, channels, encoding) != (None, None, None):
            raise IndexerError(
                "standard input is WAV, which states its own format: leave out --rate, --channels and --encoding"
            )
        if is_wav:
            self._read_header()
        elif rate is None:
            raise IndexerError(f"standard input is not WAV: give --rate if it is raw PCM, or {_REMEDY}")
        else:
            self.sample_rate, self.channels = rate, 1 if channels is None else channels
        check_format(self.name, self.sample_rate, self.channels)
        self._decoder = PcmDecoder(self._encoding, self.channels)
        self._chosen = chosen_channels(self.name, self.channels, channel)
        self.channels = self.channels if channel is None else 1
        if self._remaining < math.inf:
            self.duration = self._remaining / (self._decoder.frame_bytes * self.sample_rate)

    def blocks(self) -> Iterator[Block | None]:
        """Yield audio as it arrives, and None while there is none."""
        frame_bytes = self._decoder.frame_bytes
        block_bytes = frame_bytes * round(BLOCK_SECONDS * self.sample_rate)
        while self._remaining:
            if sys.platform != "win32" and not select.select([self._descriptor], [], [], BLOCK_SECONDS)[0]:
                yield None
                continue
            arrived = os.read(self._descriptor, int(min(block_bytes - len(self._held), self._remaining)))
            if not arrived:
                self.truncated = self._remaining < math.inf
                break
            self._remaining -= len(arrived)
            self._held += arrived
            if len(self._held) == block_bytes:
                yield self._decode_held()
        if len(self._held) >= frame_bytes:
            yield self._decode_held()

    def _decode_held(self) -> Block:
        held, self._held = self._held, b""
        return self._decoder.decode(held)[:, self._chosen]

    def _read_header(self) -> None:
        self._held = description = b""
        try:
            while True:
                kind, size = struct.unpack("<4sI", self._read_exactly(8))
                if kind == b"data":
                    break
                if size > _MAX_CHUNK_BYTES:
                    raise struct.error
                body = self._read_exactly(size + size % 2)
                if kind == b"fmt ":
                    description = body
            tag, self.channels, self.sample_rate, bits = struct.unpack_from("<HHI6xH", description)
            if tag == _EXTENSIBLE:
                (tag,) = struct.unpack_from("<H", description, 24)
        except struct.error:
            raise IndexerError(f"standard input has a damaged WAV header: {_REMEDY}") from None
        if (tag, bits) not in _ENCODINGS:
            raise IndexerError(f"standard input is a compressed WAV: {_REMEDY}")
        self._encoding = _ENCODINGS[tag, bits]
        if not is_open_ended(size):
            self._remaining = size

    def _read_exactly(self, count: int) -> bytes:
        """Fewer bytes come only at the end of the input."""
        found = b""
        while len(found) < count and (arrived := os.read(self._descriptor, count - len(found))):
            found += arrived
        return found
