"""A file or a pipe as a source, at a chosen pace."""

import time
from collections.abc import Generator, Iterator

from online_indexer.audio.file import TRUNCATED, AudioFile
from online_indexer.audio.pipe import AudioPipe
from online_indexer.audio.player import Player
from online_indexer.audio.source import BLOCK_SECONDS, PAUSED, Block, Kind, Loss

_SKIPPING_SPEED = 1.1  # a paused pipe keeps up with a live writer, and does not race through a file


class Replay:
    """Audio at `speed` times real time, or as fast as it comes if that is None.

    A pause holds a file. A pipe may be live, and cannot be held: what it sends meanwhile is dropped.
    """

    def __init__(self, audio: AudioFile | AudioPipe, speed: float | None, player: Player | None = None) -> None:
        self._audio, self._speed, self._player = audio, speed, player
        self.name = audio.name
        self.kind: Kind = "pipe" if isinstance(audio, AudioPipe) else "file"
        self.sample_rate, self.channels, self.duration = audio.sample_rate, audio.channels, audio.duration
        self.paused = self.stopped = False
        self.parts = ()
        self.backlog = 0.0
        self.trouble: str | None = None
        self._due = 0.0

    @property
    def fault(self) -> str | None:
        """Why some of the audio could not be read."""
        if isinstance(self._audio, AudioFile):
            return self._audio.fault
        return TRUNCATED if self._audio.truncated else None

    def stream(self) -> Generator[Block | Loss | None]:
        frames = 0
        self._due = time.monotonic()
        for block in self._audio.blocks():
            if block is None:
                self._due = time.monotonic()
                yield None
            else:
                frames += len(block)
                yield from self._paced(block)
            if self.stopped:
                return
        if self._audio.truncated:
            self.trouble = f"{self.name} is truncated or damaged: read the first {frames / self.sample_rate:.1f} s"
        elif isinstance(self._audio, AudioFile) and self._audio.damaged:
            self.trouble = f"{self.name} is damaged in places: read all that can be decoded"
        for _ in self._player.play_out() if self._player else ():
            yield None
            if self.stopped:
                return

    def _paced(self, block: Block) -> Iterator[Block | Loss | None]:
        seconds = len(block) / self.sample_rate
        if self.paused and self.kind == "pipe":
            self._rest(seconds / _SKIPPING_SPEED)
            yield Loss(len(block), PAUSED)
            return
        while self.paused and not self.stopped:
            self._rest(BLOCK_SECONDS)
            yield None
        if self._player:
            self._player.play(block)
        elif self._speed:
            self._due += seconds / self._speed
            while (early := self._due - time.monotonic()) > BLOCK_SECONDS and not self.stopped:
                time.sleep(BLOCK_SECONDS)
                yield None
            time.sleep(min(max(0.0, early), BLOCK_SECONDS))
            self.backlog = max(0.0, -early) * self._speed
        yield block

    def _rest(self, seconds: float) -> None:
        time.sleep(seconds)
        self._due = time.monotonic()
