"""From a recording to its index, and from a log to its transcript. Nothing here opens a library."""

import hashlib
from collections import defaultdict
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import NamedTuple

from online_indexer.batch.diarizing import Diarizing, diarize_recording
from online_indexer.batch.recording import AudioInput
from online_indexer.batch.results import Places
from online_indexer.engine import Engine
from online_indexer.events import Start
from online_indexer.frontend.networks import bundled_networks
from online_indexer.frontend.routing import mixed
from online_indexer.library.channels import with_channel
from online_indexer.library.speakers import speakers_of
from online_indexer.output.log import read_log
from online_indexer.output.names import one_line
from online_indexer.output.origin import left_out, logged_channel, logged_files
from online_indexer.output.timeline import Timeline
from online_indexer.output.transcript import paragraphs, sentences, spoken_words
from online_indexer.output.turns import main_channels
from online_indexer.runtime.errors import IndexerError
from online_indexer.store.paragraphs import Paragraph
from online_indexer.store.recordings import Index, IndexedSpeaker, index_fingerprint
from online_indexer.store.stamps import Stamp
from online_indexer.store.transcripts import Track, Transcript, TranscriptSpeaker
from online_indexer.words import WordOptions


class IndexedRecording(NamedTuple):
    stored: Index
    cut_short: str | None  # why some of the audio could not be read
    left_out: list[str]  # the audio streams or channels that were, and why


class IndexedWords(NamedTuple):
    transcript: Transcript
    speakers: list[TranscriptSpeaker]


def stamp_fingerprint(engine: Engine) -> str:
    """What makes an index stale. The user's own tuning or networks place other turns, so each digest follows a +."""
    parts = [index_fingerprint(engine.settings, engine.voices.fingerprint)]
    if engine.settings.tuning:
        parts.append(hashlib.sha256(repr(engine.tuning).encode()).hexdigest()[:16])
    if engine.networks.fingerprint != bundled_networks().fingerprint:
        parts.append(engine.networks.fingerprint)
    return "+".join(parts)


def calibration_fingerprint(engine: Engine) -> str:
    return engine.voices.calibration.fingerprint if engine.voices.calibration else ""


def index_recording(recording: AudioInput, engine: Engine) -> IndexedRecording:
    """Two passes: one says who speaks when, and then each speaker is heard as a whole."""
    voices, (path,) = engine.voices, recording.paths
    stamp = Stamp.of(path, with_channel(stamp_fingerprint(engine), recording.channel))
    timeline = Timeline(diarize_recording(recording, engine, engine.settings))
    with AudioInput.of_log(timeline.start, [path]).open() as audio:
        voiced = speakers_of(voices, timeline.turns, mixed(audio.blocks(1), audio.sample_rate))
        speakers = [IndexedSpeaker.of(voices, *each) for each in voiced]
    origin = calibration_fingerprint(engine), logged_source(timeline.start)[1]
    index = Index(path, engine.name, stamp, timeline.duration, speakers, *origin)
    return IndexedRecording(index, timeline.end.cut_short if timeline.end else None, left_out(timeline.start))


def index_log(path: Path) -> IndexedWords | IndexerError:
    try:
        stamp = Stamp.of(path, "")
        return words_of(read_log(path), path, stamp)
    except IndexerError as error:
        return error


@dataclass(frozen=True)
class Transcribing:
    """What `index --transcribe` does with a recording, as a task for any process."""

    options: WordOptions
    threads: int

    @property
    def fingerprint(self) -> str:
        """What makes its words stale."""
        return hashlib.sha256(ascii(astuple(self.options)).encode()).hexdigest()[:16]

    def diarizing(self, engine: Engine, channel: int | None = None) -> Diarizing:
        return Diarizing(engine.settings, Path.cwd(), channel, words=self.options, asr_threads=self.threads)

    def __call__(self, recording: AudioInput, engine: Engine) -> IndexedWords:
        (path,), channel = recording.paths, recording.channel
        stamp = Stamp.of(path, with_channel(self.fingerprint, channel))
        return words_of(Timeline(self.diarizing(engine, channel)(Places(path), engine).events), path, stamp)


def words_of(timeline: Timeline, path: Path, stamp: Stamp) -> IndexedWords:
    """With the user's corrections and names."""
    words, said, turns = spoken_words(timeline), defaultdict(list), defaultdict(list)
    for paragraph in paragraphs(words):
        said[paragraph[0].speaker].append(Paragraph.of([[word[:3] for word in each] for each in sentences(paragraph)]))
    for turn in timeline.turns:
        turns[turn.speaker].append((turn.start, turn.end))
    tracks, channels, automatic = _tracks(timeline.start), main_channels(timeline.turns), _automatic_names(timeline)
    only_channel = 1 if len(tracks) == 1 else None  # the turns of one file do not state theirs
    speakers = [
        TranscriptSpeaker(
            label=label and one_line(label),
            name=one_line(timeline.name_of(label or "") or "") or None,
            turns=turns[label or ""],
            paragraphs=said[label],
            channel=channels.get(label or "", only_channel),
            name_is_automatic=timeline.name_of(label or "") in automatic,
        )
        for label in dict.fromkeys([*turns, *said])
    ]
    transcript = Transcript(path, stamp, timeline.duration, len(words), *logged_source(timeline.start), tracks=tracks)
    return IndexedWords(transcript, speakers)


def logged_source(start: Start | None) -> tuple[str, str]:
    """The name and the digest of a log's recording. Each is empty if the log does not give it."""
    if not start:
        return "", ""
    return one_line(str(start.source)), one_line(str(start.settings.get("source_digest") or ""))


def _tracks(start: Start | None) -> tuple[Track, ...]:
    """The files that were heard together, without any that `--channel` left out."""
    files = logged_files(start.settings) if start else []
    if start and (chosen := logged_channel(start.settings)):
        files = files[chosen - 1 : chosen]
    return tuple(Track(channel, one_line(name), one_line(digest)) for channel, (name, digest) in enumerate(files, 1))


def _automatic_names(timeline: Timeline) -> set[str]:
    """Those that nobody typed. A run of several files names speakers after their files, and takes no typing."""
    of_files = bool(timeline.start and logged_files(timeline.start.settings))
    typed = {edit.name for edit in timeline.edits}
    typed |= {news.name for news in timeline.news if news.state == "named" and not of_files}
    return {news.name for news in timeline.news if news.name and news.name not in typed}
