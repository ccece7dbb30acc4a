"""`enroll`: learn a voice."""

import math
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from online_indexer.cli.display import progress_bar
from online_indexer.cli.notes import note
from online_indexer.cli.options import Embedder, Engine, LibraryPath, Model
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.settings import Settings

if TYPE_CHECKING:
    from online_indexer.library.speech import Spans, Speech

PATIENCE = 90  # seconds that the microphone is listened to at most

From = Annotated[float | None, Option("--start", metavar="SECONDS", help="Use the audio from here.")]
To = Annotated[float | None, Option("--end", metavar="SECONDS", help="Use the audio up to here.")]


def enroll(
    name: Annotated[str, Argument(metavar="NAME", help="A new name, or one to add speech to.")],
    audio: Annotated[
        list[Path] | None,
        Argument(metavar="[AUDIO]...", help="Recordings of this person alone; by default, the microphone."),
    ] = None,
    start: From = None,
    end: To = None,
    log: Annotated[Path | None, Option(metavar="FILE", help="The log of AUDIO, which is a meeting.")] = None,
    speaker: Annotated[str | None, Option(metavar="S2", help="Who in that log this person is.")] = None,
    device: Annotated[str | None, Option(metavar="NAME|N", help="An input device, as devices lists it.")] = None,
    library: LibraryPath = None,
    engine: Engine = Settings.engine,
    model: Model = None,
    embedder: Embedder = None,
) -> None:
    """Learn a voice, so that it is recognised and can be found. The speech is kept in the library."""
    from online_indexer.engine import load_voices
    from online_indexer.library.database import library_path
    from online_indexer.library.people import ADVISED, People, clean_name
    from online_indexer.library.speech import read_speech

    name, audio, spans = clean_name(name), audio or [], stretch(start, end)
    if (log is None) != (speaker is None):
        raise IndexerError("--log and --speaker go together, as in --log meeting.jsonl --speaker S2")
    if len(audio) != 1 and (log, start, end) != (None, None, None):
        raise IndexerError("--start, --end and --log describe one recording: give exactly one AUDIO")
    if audio and device:
        raise IndexerError("--device is for the microphone: leave it out, or give no AUDIO")
    voices, people = load_voices(Settings(engine, model=model, embedder=embedder)), People(library_path(library))
    if people.path.exists():
        people.listed()  # a library that cannot be used shows before anyone has to speak
    if log and speaker:
        spans = _logged(log, speaker, audio[0], *spans[0])
    recordings = [read_speech(path, spans) for path in audio] or [_from_microphone(device, ADVISED)]
    person = people.enrol(name, recordings, voices)
    people.refresh(voices)
    for path, speech in zip(audio, recordings, strict=False):
        if not speech.seconds:
            note(f"{path} is left out: it holds no speech")
    print(f"Enrolled {person.name}, now from {person.seconds:.0f} s of speech, which is kept in {people.path}")
    if person.seconds < ADVISED / 2:
        note(f"with so little they will often be missed: enroll more, up to {ADVISED:g} s at least")


def stretch(start: float | None, end: float | None) -> "Spans":
    start, end = start or 0.0, math.inf if end is None else end
    if not 0 <= start < end:
        raise IndexerError("--start must be 0 or more, and --end later than it")
    return [(start, end)]


def _logged(log: Path, speaker: str, recording: Path, start: float, end: float) -> "Spans":
    from online_indexer.audio.file import AudioFile
    from online_indexer.library.speech import alone
    from online_indexer.output.log import read_log

    timeline = read_log(log)
    if speaker.upper() not in timeline.totals:
        raise IndexerError(f"{log} has no speaker {speaker}: it has {', '.join(timeline.totals) or 'none'}")
    with AudioFile(recording) as audio:
        if audio.duration is not None and audio.duration < timeline.duration - 5:
            raise IndexerError(
                f"{recording} lasts {audio.duration:.0f} s and {log} {timeline.duration:.0f} s: "
                "give the recording that the log was made of"
            )
    spans = alone(timeline.turns, speaker.upper())
    return [(max(first, start), min(last, end)) for first, last in spans if first < end and last > start]


def _from_microphone(device: str | None, wanted: float) -> "Speech":
    import numpy as np

    from online_indexer.audio.microphone import Microphone
    from online_indexer.frontend.conditioning import conditioned
    from online_indexer.library.speech import speech_in
    from online_indexer.runtime.clock import RATE, to_seconds
    from online_indexer.segmentation.vad import VoiceActivityDetector

    microphone, vad, hops, spoken = Microphone(device), VoiceActivityDetector(), [], 0.0
    note(f"listening to {microphone.name}: talk as you usually do for about {wanted:g} s, or press Ctrl-C to cancel")
    with closing(microphone.stream()) as stream, progress_bar() as bar:
        task = bar.add_task("Speech", total=wanted)
        for hop in conditioned((block for block in stream if isinstance(block, np.ndarray)), microphone.sample_rate):
            hops.append(hop)
            spoken += to_seconds(vad.push(hop).sum())
            bar.update(task, completed=spoken)
            if spoken >= wanted or sum(map(len, hops)) >= PATIENCE * RATE:
                break
    return speech_in(np.concatenate(hops))
