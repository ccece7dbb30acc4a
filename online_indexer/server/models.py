"""What a worker loads once, for all its streams, and what they cost to run."""

import asyncio
import time
from typing import TYPE_CHECKING

import numpy as np

from online_indexer.audio.file import AudioFile
from online_indexer.engine import Engine
from online_indexer.indexer import Indexer
from online_indexer.roster.known_voices import KnownVoices
from online_indexer.runtime.bundled import bundled
from online_indexer.runtime.clock import RATE
from online_indexer.runtime.settings import Settings
from online_indexer.server.formats import AudioFormat
from online_indexer.server.options import Options
from online_indexer.store.known import known_voices
from online_indexer.store.people import People
from online_indexer.store.stamps import Stamp
from online_indexer.words import WordOptions

if TYPE_CHECKING:
    from online_indexer.words.recogniser import Recogniser

TRIAL_SECONDS = 12
WIDE_TRIAL = AudioFormat(rate=96_000, channels=8)  # a second of it shows what mere samples cost
FURTHER_SIGNAL = 0.6  # of the first signal's cost; people on separate channels mostly take turns


class Models:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.engine = Engine.of(options.settings)
        self._library_stamp = self._stamp_library()
        self._known: KnownVoices | None = None
        self._people_version: object = None
        self._read_library()
        self._updating = asyncio.Lock()
        self.recogniser: Recogniser | None = None
        if options.words:
            self.recogniser = _recogniser(options.words, options)
        self.speech_load = self._time_speech()
        self._sample_load = self._time_samples()

    async def update_library(self) -> None:
        """Read the library again if it has changed. Only the streams that are starting wait for that."""
        async with self._updating:
            if (stamp := self._stamp_library()) != self._library_stamp:
                await asyncio.to_thread(self._read_library)
                self._library_stamp = stamp

    def indexer(self, sample_rate: int, settings: Settings) -> Indexer:
        return Indexer(sample_rate, engine=self.engine, library=self._known, **settings.stream_options)

    def restore(self, snapshot: bytes) -> Indexer:
        return Indexer.restore(snapshot, engine=self.engine, library=self._known)

    def expected_load(self, audio: AudioFormat, settings: Settings) -> float:
        """The share of a core that such a stream needs while people speak."""
        signals = 1 + FURTHER_SIGNAL * (audio.signals(settings.channel_mode) - 1)
        return signals * self.speech_load + max(0, audio.samples_per_second - RATE) * self._sample_load

    def _read_library(self) -> None:
        """The file also changes when recordings are indexed, which leaves the people as they were."""
        if (path := self.options.library) and (version := People(path.expanduser()).version()) != self._people_version:
            self._known, self._people_version = known_voices(path, self.engine.voices), version

    def _stamp_library(self) -> Stamp | None:
        path = self.options.library and self.options.library.expanduser()
        return Stamp.of(path, self.engine.fingerprint) if path and path.exists() else None

    def _time_speech(self) -> float:
        """Seconds of CPU per second of the demo's speech. The first half only warms the engine up."""
        with AudioFile(bundled("demos/discussion.opus")) as audio:
            indexer, half = self.indexer(audio.sample_rate, self.options.settings), audio.blocks(TRIAL_SECONDS / 2)
            indexer.push(next(half))
            return _cpu_seconds(indexer, next(half)) / (TRIAL_SECONDS / 2)

    def _time_samples(self) -> float:
        """Seconds of CPU for each sample, to check, mix and resample it."""
        indexer = Indexer(WIDE_TRIAL.rate, engine=self.engine)
        noise = np.random.default_rng(0).random((WIDE_TRIAL.rate, WIDE_TRIAL.channels), np.float32) - 0.5
        return max(0.0, _cpu_seconds(indexer, noise) - self.speech_load) / WIDE_TRIAL.samples_per_second


def _cpu_seconds(indexer: Indexer, block: np.ndarray) -> float:
    before = time.thread_time()
    indexer.push(block)
    return time.thread_time() - before


def _recogniser(words: WordOptions, options: Options) -> "Recogniser":
    """A window is decoded on two cores where a worker has them. That nearly halves the wait, for little more CPU."""
    from joblib import cpu_count

    from online_indexer.words.recogniser import Recogniser

    cores = max(cpu_count() // options.workers, 1)
    threads = min(cores, 2)
    return Recogniser(words, threads, workers=min(options.stream_limit, cores // threads))
