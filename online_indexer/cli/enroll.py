"""`enroll`: learn a voice."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from online_indexer.cli.display import progress_bar
from online_indexer.cli.notes import note
from online_indexer.cli.options import Channel, LibraryPath, with_voice_files
from online_indexer.output.text import printable
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.settings import ENGINES, ModelFiles, Settings

if TYPE_CHECKING:
    import numpy as np

    from online_indexer.library.speech import Audio

PATIENCE = 90  # seconds that the microphone is listened to at most

From = Annotated[float | None, Option("--start", metavar="SECONDS", help="Use the audio from here.")]
To = Annotated[float | None, Option("--end", metavar="SECONDS", help="Use the audio up to here.")]


@with_voice_files
def enroll(
    name: Annotated[str, Argument(metavar="NAME", help="A new name, or one to add speech to.")],
    audio: Annotated[
        list[Path] | None,
        Argument(metavar="[AUDIO]...", help="Recordings of this person alone; by default, the microphone."),
    ] = None,
    start: From = None,
    end: To = None,
    log: Annotated[
        Path | None, Option(metavar="FILE", help="The log of AUDIO, which is then a meeting or its tracks.")
    ] = None,
    speaker: Annotated[
        str | None, Option(metavar="S2|NAME", help="Who in that log this person is. The log gains the name.")
    ] = None,
    recurring: Annotated[
        str | None, Option(metavar="ID", help="A voice in the indexed recordings, as recurring lists it.")
    ] = None,
    device: Annotated[str | None, Option(metavar="NAME|N", help="An input device, as devices lists it.")] = None,
    channel: Channel = None,
    force: Annotated[
        bool,
        Option("--force", help="Take speech that sounds like several people or someone else, or is not the log's."),
    ] = False,
    library: LibraryPath = None,
    engine: Annotated[
        str | None,
        Option(
            metavar="|".join(ENGINES),
            help="By default gmm, or the one that found --recurring.",
            rich_help_panel="Indexing",
        ),
    ] = None,
    *,
    own: ModelFiles,
) -> None:
    """Learn a voice, so that it is recognised and can be found. The speech is kept in the library."""
    from online_indexer.batch.recording import AudioInput
    from online_indexer.library.library import Library
    from online_indexer.library.speech import logged_speech, read_speech, stretch
    from online_indexer.store.people import ADVISED, clean_name

    if recurring is None:
        engine = engine or Settings.engine
    elif audio or device or channel:
        raise IndexerError("--recurring finds the speech itself: give only the NAME with it")
    name, known = clean_name(name), Library(library, engine, **own.files)
    if audio and device:
        raise IndexerError("--device is for the microphone: leave it out, or give no AUDIO")
    sources: list[Audio] = list(audio or [])
    logged = None
    if not audio and (log, speaker, start, end, recurring) == (None,) * 5:
        known.check()  # before anyone has to speak
        sources.append(_from_microphone(device, channel, ADVISED))
    elif audio and log and speaker:
        sources, logged = [logged_speech(log, speaker, audio, *stretch(start, end)[0], channel, force)], (log, speaker)
        log = speaker = None  # the speech is cut already
    elif audio and channel:
        sources = [read_speech(AudioInput(path, channel), stretch(start, end)) for path in audio]
    person, left_out = known.enroll(
        name, *sources, start=start, end=end, log=log, speaker=speaker, recurring=recurring, force=force, on_fault=note
    )
    for path in left_out:
        note(f"{path} is left out: it holds no speech")
    print(f"Enrolled {person.name}, now from {person.seconds:.0f} s of speech, which is kept in {known.path}")
    if logged:
        _name_in_log(*logged, person.name)
    if person.seconds < ADVISED / 2:
        note(f"with so little they will often be missed: enroll more, up to {ADVISED:g} s at least")


def _name_in_log(log: Path, speaker: str, name: str) -> None:
    """As `edit LOG name` does. The enrolment stands even if the log cannot be added to."""
    from online_indexer.output import edits
    from online_indexer.output.log import editing

    try:
        with editing(log) as (timeline, append):
            edit = edits.name(timeline, speaker, name)
            if not edit.into and timeline.name_of(edit.speaker or "") == name:
                return
            append([edit])
        print(printable(f"In {log}, {edit.speaker} is now {name}{f', merged into {edit.into}' if edit.into else ''}"))
    except IndexerError as error:
        note(f"{name} is not named in the log: {error}")


def _from_microphone(device: str | None, channel: int | None, wanted: float) -> "np.ndarray":
    """16 kHz samples that hold `wanted` seconds of speech, if that much came in time."""
    import numpy as np

    from online_indexer.audio.microphone import Microphone
    from online_indexer.frontend.routing import mixed
    from online_indexer.runtime.clock import RATE, to_seconds
    from online_indexer.segmentation.vad import VoiceActivityDetector

    microphone, vad, hops, spoken = Microphone(device, channel=channel), VoiceActivityDetector(), [], 0.0
    note(f"listening to {microphone.name}: talk as you usually do for about {wanted:g} s, or press Ctrl-C to cancel")
    with closing(microphone.stream()) as stream, progress_bar() as bar:
        task = bar.add_task("Speech", total=wanted)
        blocks = (block for block in stream if isinstance(block, np.ndarray))
        for hop in mixed(blocks, microphone.sample_rate, hop_seconds=0.25):
            hops.append(hop)
            spoken += to_seconds(vad.push(hop).sum())
            bar.update(task, completed=spoken)
            if spoken >= wanted or sum(map(len, hops)) >= PATIENCE * RATE:
                break
    return np.concatenate(hops)
