"""The words of a live run, recognised beside the indexer."""

import time
from collections.abc import Iterator

from online_indexer.audio.source import BLOCK_SECONDS, Block, Source
from online_indexer.events import Event, Gap, Word
from online_indexer.frontend.conditioning import Conditioner
from online_indexer.output.text import clock
from online_indexer.runtime.errors import IndexerError
from online_indexer.words.recogniser import Recogniser
from online_indexer.words.streaming import STEP_SECONDS, StreamingTranscriber

_ECHO_SECONDS = 1.0  # a stop this soon after the audio's end is the same stop, passed on by a parent process


class Transcription(StreamingTranscriber):
    """A transcriber that takes a source's own blocks, and hears them as the indexer does."""

    def __init__(self, recogniser: Recogniser, language: str | None, sample_rate: int) -> None:
        self._conditioner = Conditioner(sample_rate, hop=0.25)
        self._warned = False
        self._waited_for = False
        self.failure: IndexerError | None = None  # why words are missing, once `catch_up` is over
        super().__init__(recogniser, language)

    def hear(self, block: Block) -> list[Word]:
        return [word for hop in self._conditioner.push(block) for word in self.push(hop)]

    def interrupt(self, start: float, end: float) -> list[Word]:
        """The audio stops at `start` for now, so its last words need not wait. Any more will be from `end`."""
        gap: list[Event] = [Gap(start, end, "")]
        return self.push(self._conditioner.flush(), gap)

    def warning(self) -> str | None:
        """Said once each time that the words fall behind, once if they must be waited for, and once if they fail."""
        news = (self.failed or self.behind) and not self._warned
        self._warned = news or (self._warned and (self.failed or self.backlog > STEP_SECONDS))
        if not news:
            return None
        if self.failed:
            return "Speech recognition has failed, so there will be no more words"
        if self._waited_for:
            return f"Catching up on the words of the last {clock(self.backlog)}; Ctrl-C gives them up"
        return "The words are falling behind; they will catch up"

    def catch_up(self, source: Source) -> Iterator[list[Word]]:
        """The last words, in short waits, unless the source is told once more to stop."""
        self._waited_for, self._warned = True, self.failed
        began, cause = time.monotonic(), "as asked"
        try:
            while not self.finished:
                if time.monotonic() - began < _ECHO_SECONDS:
                    source.stopped = False
                elif source.stopped:
                    break
                yield self.finish(timeout=BLOCK_SECONDS)
            else:
                return
        except KeyboardInterrupt:
            pass
        except Exception as error:  # CTranslate2's and onnxruntime's errors have no common base
            cause = f"as recognition failed ({error})"
        yield self.push()
        self.failure = IndexerError(
            f"the last words are missing, {cause}; the turns are complete, "
            "and `transcribe --replace` gets all the words from a recording"
        )
