"""From a finished recording to its log: the turns, and then the words. Every command and the server come here."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from online_indexer.batch.digests import checksum
from online_indexer.batch.file_names import named_after_files
from online_indexer.batch.recording import Audio, AudioFiles
from online_indexer.batch.recording import AudioInput as AudioInput
from online_indexer.batch.results import Places
from online_indexer.engine import Engine
from online_indexer.events import Edit, End, Event, Start, Transcript, Turn
from online_indexer.offline import check_length, diarize_blocks
from online_indexer.output.origin import start_event
from online_indexer.output.timeline import Timeline
from online_indexer.runtime.settings import Settings
from online_indexer.store.known import LibrarySource
from online_indexer.words import WordOptions

if TYPE_CHECKING:
    from online_indexer.words.recogniser import Recogniser

DIARIZING_SHARE = 0.1  # of the progress bar, if the words are recognised too

Progress = Callable[[float], object]  # is told the share of the work that is done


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
    if len(recording.paths) > 1 and settings.channel_mode == "auto":
        settings = replace(settings, channel_mode="separate")
    with recording._replace(centre_only=settings.channel_mode != "mix").open() as audio:
        check_length(None if audio.duration_is_guess else audio.duration)
        blocks = _blocks(audio, audio.duration, lambda done: progress(share * done))
        (*said, end), _ = diarize_blocks(blocks, audio.sample_rate, engine, settings, library)
        assert isinstance(end, End)
        if isinstance(audio, AudioFiles) and settings.channel_mode != "mix":
            said = named_after_files(said, [file.path.stem for file in audio.files])
        facts = {
            "latency": None,
            "sample_rate": audio.sample_rate,
            "channels": audio.channels,
            "source_kind": "file",
            "source_duration": audio.duration,
            **recording.facts(audio),
            "words": recogniser is not None,
        }
        start = start_event(began, " + ".join(path.name for path in recording.paths), settings, **facts)
        events = [start, *said, replace(end, cut_short=audio.fault)]
    if recogniser:
        heard = recording._replace(heard=audio.heard)
        words = transcribe_recording(
            heard, Timeline(events), recogniser, lambda done: progress(share + (1 - share) * done)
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
        turns = _turns_heard(timeline, audio.channels, recording.logged_channel)
        words = transcribe_blocks(blocks, audio.sample_rate, timeline, turns, recogniser)
        if recording.channel and any(turn.channel for turn in timeline.turns):
            words = [replace(word, channel=recording.logged_channel) for word in words]
        return Transcribed([Transcript(Path(recogniser.options.model).name), *words], audio.fault)


def _turns_heard(timeline: Timeline, channels: int, chosen: int | None) -> list[Turn]:
    """The machine's turns, with their channels as the audio has them, which may be a mix or one `chosen` channel."""
    turns = timeline.unedited().turns
    if chosen:
        return [replace(turn, channel=None) for turn in turns if turn.channel in (None, chosen)]
    if any(turn.channel and turn.channel > channels for turn in turns):
        return [replace(turn, channel=None) for turn in turns]
    return turns


def _blocks(audio: Audio, duration: float | None, progress: Progress) -> Iterator[np.ndarray]:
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
    date: Edit | None = None
    checksums: dict[str, str] = field(default_factory=dict)  # of the user's model files, which workers may not have

    @property
    def options(self) -> dict[str, object]:
        """Those that change the turns, as the log's `start` has them."""
        logged = start_event(datetime.now(), "", self.settings, channel=self.channel, latency=None).settings
        return logged | {"channel_mode": self.settings.channel_mode}

    @property
    def recogniser(self) -> "Recogniser | None":
        return _recogniser(self.words, self.asr_threads) if self.words else None

    def __call__(self, places: Places, engine: Engine) -> Diarized:
        paths = [
            path if Path.cwd() == self.folder else self.folder / path for path in places.together or [places.audio]
        ]
        recording = AudioInput(tuple(paths) if places.together else paths[0], self.channel)
        progress = self.progress or (lambda share: None)
        start, *events = diarize_recording(recording, engine, self.settings, self.library, self.recogniser, progress)
        assert isinstance(start, Start)
        if places.log and not places.together:  # so that a later run into the same folder sees what has changed
            checksums = self.checksums | {"source": checksum(paths[0])}
            start = replace(start, settings=start.settings | {"checksums": checksums})
        return Diarized(places, [start, *events, *filter(None, [self.date])])


@lru_cache(maxsize=1)
def _recogniser(options: WordOptions, threads: int) -> "Recogniser":
    from online_indexer.words.recogniser import Recogniser

    return Recogniser(options, threads)
