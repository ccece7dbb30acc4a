"""What `diarize` does with one recording, in whichever process."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from online_indexer.audio.file import AudioFile
from online_indexer.batch.results import Places, source_digest
from online_indexer.engine import Engine
from online_indexer.events import Event, Transcript
from online_indexer.offline import diarize_blocks
from online_indexer.output.origin import start_event
from online_indexer.output.timeline import Timeline
from online_indexer.runtime.settings import Settings

if TYPE_CHECKING:
    from online_indexer.words.recogniser import Recogniser

DIARIZING_SHARE = 0.1  # of the progress bar, if the words are recognised too


class Diarized(NamedTuple):
    places: Places
    events: list[Event]  # the whole log
    truncated: bool
    damaged: bool


@dataclass(frozen=True)
class Diarizing:
    """Its paths are absolute, as workers may run in other folders. Without an `asr_model`, there are no words."""

    settings: Settings
    folder: Path  # that the recordings' paths start from
    channel: int | None = None
    library: Path | None = None
    asr_model: str | None = None
    language: str | None = None
    asr_threads: int = 1
    progress: Callable[[float], object] | None = None  # is told the share of the recording that is done

    @property
    def options(self) -> dict[str, object]:
        """Those that change the turns, as the log's `start` has them."""
        logged = start_event(datetime.now(), "", self.settings, channel=self.channel).settings
        return {name: value for name, value in logged.items() if name != "latency"}

    @property
    def recogniser(self) -> "Recogniser | None":
        return _recogniser(self.asr_model, self.asr_threads) if self.asr_model else None

    def __call__(self, places: Places, engine: Engine) -> Diarized:
        began, settings, share = datetime.now().astimezone(), self.settings, DIARIZING_SHARE if self.asr_model else 1
        path = places.audio if Path.cwd() == self.folder else self.folder / places.audio
        with AudioFile(path, self.channel) as audio:
            facts = {
                "latency": None,
                "sample_rate": audio.sample_rate,
                "channels": audio.channels,
                "channel": self.channel,
                "source_kind": "file",
                "source_duration": audio.duration,
                "source_digest": source_digest(path),
                "words": bool(self.asr_model),
            }
            blocks = self._followed(audio, share)
            said, _ = diarize_blocks(blocks, audio.sample_rate, engine, settings, self.library)
            faults = audio.truncated, audio.damaged
        events = [start_event(began, path.name, settings, **facts), *said]
        if recogniser := self.recogniser:
            from online_indexer.words.recording import transcribe_recording

            timeline = Timeline(events)

            def heard(seconds: float) -> None:
                self._tell(share + (1 - share) * seconds / timeline.duration)

            words = transcribe_recording(path, timeline, recogniser, self.language, heard, self.channel)
            events += [Transcript(Path(str(self.asr_model)).name), *words]
        return Diarized(places, events, *faults)

    def _followed(self, audio: AudioFile, share: float) -> Iterator[np.ndarray]:
        for second, block in enumerate(audio.blocks(1)):
            if audio.duration:
                self._tell(share * min(second / audio.duration, 1))
            yield block

    def _tell(self, done: float) -> None:
        if self.progress:
            self.progress(done)


@lru_cache(maxsize=1)
def _recogniser(model: str, threads: int) -> "Recogniser":
    from online_indexer.words.recogniser import Recogniser

    return Recogniser(model, threads)
