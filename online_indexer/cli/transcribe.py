"""`online-indexer transcribe`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from online_indexer.cli.display import counted, progress_bar
from online_indexer.cli.notes import note, note_missing_end
from online_indexer.cli.options import Channel
from online_indexer.events import Transcript, Word
from online_indexer.output.log import append_to_log, read_log
from online_indexer.output.text import clock, printable
from online_indexer.output.timeline import Timeline
from online_indexer.runtime.errors import IndexerError
from online_indexer.words import FILE_MODEL, LIVE_MODEL

Transcribe = Annotated[bool, Option("--transcribe", help="Recognise the words too; needs the words extra.")]
Force = Annotated[bool, Option("--force", help="Take the recording even if it does not seem to be the log's.")]
AsrModel = Annotated[
    str | None,
    Option(
        "--asr-model",
        metavar="NAME|FOLDER",
        help=f"A faster-whisper model; by default {FILE_MODEL} for a finished file, and {LIVE_MODEL} live.",
    ),
]
Language = Annotated[str | None, Option("--language", metavar="CODE", help="Such as en; by default it is detected.")]


def transcribe(
    log: Annotated[Path, Argument(metavar="LOG", help="A file written by --log. The words are added to it.")],
    audio: Annotated[Path | None, Argument(metavar="[AUDIO]", help="The recording that the log was made of.")] = None,
    words: Annotated[
        Path | None,
        Option("--words", metavar="FILE", help="Take the words from Whisper, WhisperX or OpenAI JSON, SRT or WebVTT."),
    ] = None,
    asr_model: AsrModel = None,
    language: Language = None,
    channel: Channel = None,
    force: Force = False,
    replace: Annotated[bool, Option("--replace", help="Use these words in place of those that the log has.")] = False,
) -> None:
    """Add what was said to a log, from its recording or from a transcript."""
    if (audio is None) == (words is None):
        raise IndexerError("give either the recording or --words FILE")
    if words and (asr_model or language or channel or force):
        raise IndexerError("--asr-model, --language, --channel and --force do not apply to --words: leave them out")
    timeline = read_log(log)
    if timeline.words and not replace:
        raise IndexerError(f"{log} has words already: add --replace to use new ones in their place")
    if words:
        source, found = words.name, _imported(words, timeline)
    else:
        assert audio
        source, found = (
            Path(asr_model or FILE_MODEL).name,
            _recognised(audio, timeline, asr_model, language, channel, force),
        )
    if found:
        append_to_log(log, [Transcript(source), *found])
    print(printable(f"Added {counted(len(found), 'word')} to {log}"))
    note_missing_end(log, timeline)


def _imported(path: Path, timeline: Timeline) -> list[Word]:
    from online_indexer.words.importing import read_words

    words = read_words(path)
    kept = [word for word in words if word.start <= timeline.duration + 1]
    if 2 * len(kept) < len(words) and not (kept and timeline.end is None):
        raise IndexerError(
            f"{path} goes on until {clock(words[-1].end)} but the log ends at {clock(timeline.duration)}: "
            "give a transcript of the same recording, timed in seconds"
        )
    if late := len(words) - len(kept):
        note(f"left out {counted(late, 'word')} after the log's end at {clock(timeline.duration)}")
    return kept


def _recognised(
    audio: Path, timeline: Timeline, model: str | None, language: str | None, channel: int | None, force: bool
) -> list[Word]:
    from online_indexer.batch.matching import check_recording
    from online_indexer.words.recogniser import Recogniser
    from online_indexer.words.recording import transcribe_recording

    check_recording(audio, timeline, channel, force)
    with progress_bar() as bar:
        task = bar.add_task("Transcribing", total=timeline.duration)
        recogniser = Recogniser(model or FILE_MODEL, threads=0)
        return transcribe_recording(
            audio, timeline, recogniser, language, lambda at: bar.update(task, completed=at), channel
        )
