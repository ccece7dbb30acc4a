"""What a worker loads once, for all its streams."""

import os
import time
from typing import TYPE_CHECKING, Any

from online_indexer.audio.file import AudioFile
from online_indexer.engine import Engine
from online_indexer.indexer import Indexer
from online_indexer.runtime.bundled import bundled
from online_indexer.server.options import Options

if TYPE_CHECKING:
    from online_indexer.words.recogniser import Recogniser

STREAM_SETTINGS = ("latency", "speakers", "max_speakers")  # that a client may choose
TRIAL_SECONDS = 12


class Models:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.engine = Engine.of(options.settings)
        self.recogniser: Recogniser | None = None
        if options.words:
            from online_indexer.words import recogniser

            at_once = min(options.stream_limit, os.cpu_count() or 1)
            self.recogniser = recogniser.Recogniser(options.words, workers=max(1, at_once // options.workers))

    def indexer(self, sample_rate: int, **chosen: Any) -> Indexer:
        """The server's own settings stand for those that are not `chosen`."""
        settings = self.options.settings.stream_options | chosen
        return Indexer(sample_rate, engine=self.engine, library=self.options.library, **settings)

    def restore(self, snapshot: bytes) -> Indexer:
        return Indexer.restore(snapshot, engine=self.engine, library=self.options.library)

    def speech_load(self) -> float:
        """Seconds of CPU per second of the demo's speech. The first half only warms the engine up."""
        with AudioFile(bundled("demos/discussion.opus")) as audio:
            indexer, half = self.indexer(audio.sample_rate), audio.blocks(TRIAL_SECONDS / 2)
            indexer.push(next(half))
            speech, start = next(half), time.thread_time()
        indexer.push(speech)
        return (time.thread_time() - start) / (TRIAL_SECONDS / 2)
