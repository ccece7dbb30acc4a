"""From a finished recording to its log: the turns, and then the words. Every command and the server come here."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from online_indexer.audio.file import AudioFile
from online_indexer.batch.results import Places, source_digest
from online_indexer.engine import Engine
from online_indexer.events import End, Event, Transcript, Turn
from online_indexer.offline import diarize_blocks
from online_indexer.output.origin import start_event
from online_indexer.output.timeline import Timeline
from online_indexer.runtime.settings import Settings
from online_indexer.store.known import LibrarySource
from online_indexer.words import WordOptions

if TYPE_CHECKING:
    from online_indexer.words.recogniser import Recogniser

DIARIZING_SHARE = 0.1  # of the progress bar, if the words are recognised too
TRUNCATED = "the audio stops before the end that its file states"
DAMAGED = "parts of the audio are damaged, and any speech there is missed"

Progress = Callable[[float], object]  # is told the share of the work that is done


class AudioInput(NamedTuple):
    """Where a recording's audio is, and which of it to hear."""

    path: Path
    channel: int | None = None

    def open(self) -> AudioFile:
        return AudioFile(self.path, self.channel)


class Transcribed(NamedTuple):
    events: list[Event]  # a `Transcript`, and what follows it
    cut_short: str | None  # why some of the audio could not be read


def diarize_recording(
    recording: AudioInput,
    engine: Engine,
    settings: Settings,
    library: LibrarySource = None,
    recogniser: "Recogniser | None" = None,
    progress: Progress = lambda share: None,
) -> list[Event]:
    """The whole log, with the words if there is a recogniser. Its `End` says if the audio is truncated or damaged."""
    began, share = datetime.now().astimezone(), DIARIZING_SHARE if recogniser else 1
    with recording.open() as audio:
        blocks = _blocks(audio, audio.duration, lambda done: progress(share * done))
        (*said, end), _ = diarize_blocks(blocks, audio.sample_rate, engine, settings, library)
        assert isinstance(end, End)
        facts = {
            "latency": None,
            "sample_rate": audio.sample_rate,
            "channels": audio.channels,
            "channel": recording.channel,
            "source_kind": "file",
            "source_duration": audio.duration,
            "source_digest": source_digest(recording.path),
            "words": recogniser is not None,
        }
        start = start_event(began, recording.path.name, settings, **facts)
        events = [start, *said, replace(end, cut_short=fault_of(audio))]
    if recogniser:
        words = transcribe_recording(
            recording, Timeline(events), recogniser, lambda done: progress(share + (1 - share) * done)
        )
        events += words.events
    return events


def transcribe_recording(
    recording: AudioInput, timeline: Timeline, recogniser: "Recogniser", progress: Progress = lambda share: None
) -> Transcribed:
    """The words of the recording that a timeline was made of. Nothing in its gaps or after its end is decoded."""
    from online_indexer.words.recording import transcribe_blocks

    with recording.open() as audio:
        blocks = _blocks(audio, timeline.duration, progress)
        turns = _turns_heard(timeline, audio.channels, recording.channel)
        words = transcribe_blocks(blocks, audio.sample_rate, timeline, turns, recogniser)
        if recording.channel and any(turn.channel for turn in timeline.turns):
            words = [replace(word, channel=recording.channel) for word in words]
        return Transcribed([Transcript(Path(recogniser.options.model).name), *words], fault_of(audio))


def fault_of(audio: AudioFile) -> str | None:
    """The cause for `End.cut_short`, once the audio has been read; None if it was whole."""
    faults = [cause for found, cause in ((audio.truncated, TRUNCATED), (audio.damaged, DAMAGED)) if found]
    return "; ".join(faults) or None


def _turns_heard(timeline: Timeline, channels: int, chosen: int | None) -> list[Turn]:
    """The machine's turns, with their channels as the audio has them, which may be a mix or one `chosen` channel."""
    turns = timeline.unedited().turns
    if chosen:
        return [replace(turn, channel=None) for turn in turns if turn.channel in (None, chosen)]
    if any(turn.channel and turn.channel > channels for turn in turns):
        return [replace(turn, channel=None) for turn in turns]
    return turns


def _blocks(audio: AudioFile, duration: float | None, progress: Progress) -> Iterator[np.ndarray]:
    for second, block in enumerate(audio.blocks(seconds=1)):
        if duration:
            progress(min(second / duration, 1))
        yield block


class Diarized(NamedTuple):
    places: Places
    events: list[Event]  # the whole log


@dataclass(frozen=True)
class Diarizing:
    """`diarize_recording` as a task for any process. Its paths are absolute, as workers may run in other folders."""

    settings: Settings
    folder: Path  # that the recordings' paths start from
    channel: int | None = None
    library: Path | None = None
    words: WordOptions | None = None
    asr_threads: int = 1
    progress: Progress | None = None

    @property
    def options(self) -> dict[str, object]:
        """Those that change the turns, as the log's `start` has them."""
        logged = start_event(datetime.now(), "", self.settings, channel=self.channel).settings
        return {name: value for name, value in logged.items() if name != "latency"}

    @property
    def recogniser(self) -> "Recogniser | None":
        return _recogniser(self.words, self.asr_threads) if self.words else None

    def __call__(self, places: Places, engine: Engine) -> Diarized:
        path = places.audio if Path.cwd() == self.folder else self.folder / places.audio
        recording, progress = AudioInput(path, self.channel), self.progress or (lambda share: None)
        events = diarize_recording(recording, engine, self.settings, self.library, self.recogniser, progress)
        return Diarized(places, events)


@lru_cache(maxsize=1)
def _recogniser(options: WordOptions, threads: int) -> "Recogniser":
    from online_indexer.words.recogniser import Recogniser

    return Recogniser(options, threads)
