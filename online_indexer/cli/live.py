"""The commands that index audio as it comes: demo, listen and replay; and devices."""

import math
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from online_indexer.cli.names import Names
from online_indexer.cli.notes import note
from online_indexer.cli.options import Anonymous, Channel, Enroll, LibraryPath, with_live_settings
from online_indexer.cli.transcribe import AsrModel, Language, Transcribe, Vocabulary, word_options
from online_indexer.output.text import printable
from online_indexer.runtime.bundled import bundled
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.settings import Settings
from online_indexer.words import LIVE_MODEL, WordOptions

if TYPE_CHECKING:
    from online_indexer.audio.file import AudioFile
    from online_indexer.audio.pipe import AudioPipe
    from online_indexer.audio.source import Source
    from online_indexer.live.checkpoint import Checkpoint
    from online_indexer.live.continuation import Continuation
    from online_indexer.live.outputs import Destinations


def _output(flag: str, purpose: str, metavar: str = "FILE") -> object:
    return Option(flag, metavar=metavar, help=purpose, rich_help_panel="Outputs (new files only)")


Log = Annotated[Path | None, _output("--log", "Write turns as they happen, as JSON lines.")]
Events = Annotated[Path | None, _output("--events", "The same with live labels; - is standard output.", "FILE|-")]
Rttm = Annotated[Path | None, _output("--rttm", "Write the final turns as RTTM.")]
Record = Annotated[Path | None, _output("--record", "Keep the audio, as .wav or .flac.")]
Checkpointed = Annotated[bool, Option("--checkpoint", help="Keep voiceprints beside the log, for --resume.")]
Resume = Annotated[Path | None, Option("--resume", metavar="LOG", help="Go on with a run that had --checkpoint.")]
Speed = Annotated[str | None, Option(metavar="N|max", help="Times real time: 1 for a file, max for standard input.")]
Mono = Annotated[bool, Option("--mono", help="Mix all the channels, and tell the speakers apart by voice alone.")]
Devices = Annotated[
    list[str] | None, Option(metavar="NAME|N", help="An input device, as devices lists it. Repeat it to hear several.")
]
Call = Annotated[bool, Option("--call", help="Hear the microphone and the computer's own sound, as two channels.")]
Me = Annotated[str | None, Option(metavar="NAME", help="In a call, the name of the speaker at the microphone.")]
Play = Annotated[bool, Option("--play", help="Play the sound in step with the labels.")]


def mixing(settings: Settings, mono: bool) -> Settings:
    return replace(settings, channel_mode="mix") if mono else settings


@with_live_settings
def demo(
    speed: Speed = None,
    play: Play = False,
    log: Log = None,
    events: Events = None,
    rttm: Rttm = None,
    *,
    settings: Settings,
    library: LibraryPath = None,
    anonymous: Anonymous = False,
) -> None:
    """Replay a short discussion between three synthetic voices."""
    from online_indexer.audio.file import AudioFile
    from online_indexer.live.outputs import Destinations

    names, to = Names(library, anonymous), Destinations(log, events, rttm)
    with AudioFile(bundled("demos/discussion.opus")) as audio:
        _replay(audio, _pace(speed or "1", play), play, settings, names, to, None, "SYNTHETIC DEMO", {})


@with_live_settings
def listen(
    device: Devices = None,
    call: Call = False,
    me: Me = None,
    channels: Annotated[int | None, Option(metavar="N", min=1, help="Capture this many channels.")] = None,
    channel: Channel = None,
    mono: Mono = False,
    retry: Annotated[float, Option(metavar="SECONDS", min=0, help="How long to try to reopen a lost device.")] = 600,
    log: Log = None,
    events: Events = None,
    rttm: Rttm = None,
    record: Record = None,
    checkpoint: Checkpointed = False,
    resume: Resume = None,
    transcribe: Transcribe = False,
    asr_model: AsrModel = None,
    language: Language = None,
    vocabulary: Vocabulary = None,
    *,
    settings: Settings,
    library: LibraryPath = None,
    anonymous: Anonymous = False,
    enroll: Enroll = False,
) -> None:
    """Tell who is speaking into the microphone, or in a call."""
    from online_indexer.live.checkpoint import Checkpoint
    from online_indexer.live.listening import Listening
    from online_indexer.live.outputs import Destinations

    if resume and log:
        raise IndexerError("--resume adds to its own log: leave out --log")
    if checkpoint and not (log or resume):
        raise IndexerError("a checkpoint lies beside the log: add --log FILE")
    names, to = Names(library, anonymous, enroll), Destinations(resume or log, events, rttm, record)
    words = word_options(transcribe, asr_model, language, vocabulary, LIVE_MODEL)
    settings = mixing(settings, mono)
    with Checkpoint(to.log) if to.log and (checkpoint or resume) else nullcontext() as kept:
        resumed = kept.restore(settings, names.known) if kept and resume else None
        heard = Listening(tuple(device or ()), call, me, channels, channel)
        heard, settings = heard.continuing(resumed).checked(resumed.settings) if resumed else heard.checked(settings)
        source = heard.source(retry, resumed.sample_rate if resumed else None)
        _index(source, settings, names, to, words, "LIVE", heard.facts, kept, heard.me)


@with_live_settings
def replay(
    file: Annotated[Path, Argument(metavar="FILE|-", help="A recording, or - for standard input.", readable=False)],
    speed: Speed = None,
    play: Play = False,
    rate: Annotated[int | None, Option(metavar="HZ", help="Standard input is raw PCM at this rate.")] = None,
    channels: Annotated[int | None, Option(metavar="N", help="The channels of raw PCM; 1 by default.")] = None,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="Of raw PCM: s16le (the default), f32le, mulaw or alaw.")
    ] = None,
    channel: Channel = None,
    mono: Mono = False,
    log: Log = None,
    events: Events = None,
    rttm: Rttm = None,
    transcribe: Transcribe = False,
    asr_model: AsrModel = None,
    language: Language = None,
    vocabulary: Vocabulary = None,
    *,
    settings: Settings,
    library: LibraryPath = None,
    anonymous: Anonymous = False,
    enroll: Enroll = False,
) -> None:
    """Treat a recording, or audio on standard input, as a live stream."""
    from online_indexer.audio.file import AudioFile
    from online_indexer.audio.pipe import AudioPipe
    from online_indexer.batch.recording import AudioInput
    from online_indexer.live.outputs import STANDARD_STREAM, Destinations

    names, to = Names(library, anonymous, enroll), Destinations(log, events, rttm)
    words = word_options(transcribe, asr_model, language, vocabulary, LIVE_MODEL)
    settings = mixing(settings, mono)
    if file == STANDARD_STREAM:
        pace = _pace(speed or ("1" if play else "max"), play)
        pipe = AudioPipe(rate=rate, channels=channels, encoding=encoding, channel=channel)
        _replay(pipe, pace, play, settings, names, to, words, "STREAM", {"channel": channel})
    elif (rate, channels, encoding) != (None, None, None):
        raise IndexerError(
            f"--rate, --channels and --encoding are for raw PCM on standard input: leave them out, or use - < {file}"
        )
    else:
        pace = _pace(speed or "1", play)
        with AudioFile(file, channel, centre_only=not mono) as audio:
            for remark in audio.left_out:
                note(f"{file}: {remark}")
            _replay(audio, pace, play, settings, names, to, words, "REPLAY", AudioInput(file, channel).facts(audio))


def devices() -> None:
    """List the input devices."""
    from online_indexer.audio.devices import input_devices

    for device in input_devices():
        facts = f"{device.host}, {device.channels} channels, {device.sample_rate} Hz"
        print(f"{device.number:>3}  {printable(device.name)}  ({facts}){'  default' * device.default}")


def _pace(speed: str, play: bool) -> float | None:
    try:
        times = math.inf if speed == "max" else float(speed)
    except ValueError:
        times = math.nan
    if not times > 0:
        raise IndexerError(f"--speed must be a number above 0, or max, not {speed!r}")
    if play and times != 1:
        raise IndexerError("--play works in real time only: leave out --speed")
    return times if math.isfinite(times) else None


def _replay(
    audio: "AudioFile | AudioPipe",
    speed: float | None,
    play: bool,
    settings: Settings,
    names: Names,
    to: "Destinations",
    words: WordOptions | None,
    mode: str,
    facts: dict[str, object],
) -> None:
    from online_indexer.audio.player import Player
    from online_indexer.audio.replay import Replay

    with ExitStack() as stack:
        player = stack.enter_context(Player(audio.sample_rate, audio.channels, settings.latency)) if play else None
        _index(Replay(audio, speed, player), settings, names, to, words, mode, facts)


def _index(
    source: "Source",
    settings: Settings,
    names: Names,
    to: "Destinations",
    words: WordOptions | None,
    mode: str,
    facts: dict[str, object],
    checkpoint: "Checkpoint | None" = None,
    me: str | None = None,
) -> None:
    """The models load before any output is made or any microphone is opened. The log states the `facts`."""
    from online_indexer.indexer import Indexer
    from online_indexer.live.run import run
    from online_indexer.streaming import Stream
    from online_indexer.words.recogniser import Recogniser

    names = names.for_engine(settings.engine)
    with names.enrolling(source.sample_rate, settings) as enrolment_buffer:
        indexer: Indexer | Continuation | None = checkpoint.resumed if checkpoint else None
        if not indexer:
            fresh = Indexer(sample_rate=source.sample_rate, library=names.known, **vars(settings))
            indexer = checkpoint.begin(fresh) if checkpoint else fresh
        with Stream(indexer, Recogniser(words) if words else None) as stream:
            run(stream, source, to, mode, enrolment_buffer, checkpoint, facts, me)
