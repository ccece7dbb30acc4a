"""What a terminal run says and does about words that are late or have failed."""

import time
from collections.abc import Iterator

from online_indexer.audio.source import BLOCK_SECONDS, Source
from online_indexer.events import Event
from online_indexer.output.text import clock
from online_indexer.runtime.errors import IndexerError
from online_indexer.streaming import Stream
from online_indexer.words.streaming import STEP_SECONDS

_ECHO_SECONDS = 1.0  # a stop this soon after the audio's end is the same stop, passed on by a parent process


class WordWatch:
    def __init__(self, stream: Stream) -> None:
        assert stream.transcriber
        self._stream, self.transcriber = stream, stream.transcriber
        self._warned = False
        self._waited_for = False
        self.failure: IndexerError | None = None  # why words are missing, once `catch_up` is over

    def warning(self) -> str | None:
        """Said once each time that the words fall behind, once if they must be waited for, and once if they fail."""
        news = (self.transcriber.failed or self.transcriber.behind) and not self._warned
        self._warned = news or (self._warned and (self.transcriber.failed or self.transcriber.backlog > STEP_SECONDS))
        if not news:
            return None
        if self.transcriber.failed:
            return "Speech recognition has failed, so there will be no more words"
        if self._waited_for:
            return f"Catching up on the words of the last {clock(self.transcriber.backlog)}; Ctrl-C gives them up"
        return "The words are falling behind; they will catch up"

    def catch_up(self, source: Source) -> Iterator[list[Event]]:
        """The last words, in short waits, unless the source is told once more to stop."""
        self._waited_for, self._warned = True, self.transcriber.failed
        began, cause = time.monotonic(), "as asked"
        try:
            while not self._stream.done:
                if time.monotonic() - began < _ECHO_SECONDS:
                    source.stopped = False
                elif source.stopped:
                    break
                yield self._stream.last_words(timeout=BLOCK_SECONDS)
            else:
                return
        except KeyboardInterrupt:
            pass
        except Exception as error:  # CTranslate2's and onnxruntime's errors have no common base
            cause = f"as recognition failed ({error})"
        yield self._stream.give_up_words()
        self.failure = IndexerError(
            f"the last words are missing, {cause}; the turns are complete, "
            "and `transcribe --replace` gets all the words from a recording"
        )
