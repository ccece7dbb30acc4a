"""`online-indexer transcribe`."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from online_indexer.cli.display import progress_bar
from online_indexer.cli.notes import note, note_missing_end
from online_indexer.events import Event, Transcript, Unrecognised, Word
from online_indexer.output.log import append_to_log, read_log
from online_indexer.output.names import distinct_names
from online_indexer.output.text import clock, counted, printable
from online_indexer.output.timeline import Timeline
from online_indexer.runtime.errors import IndexerError
from online_indexer.words import FILE_MODEL, LANGUAGE_CODE, LIVE_MODEL, WordOptions

MOST_LISTED = 12
LOGGED_AUDIO = "The recording that the log was made of, or all the files of diarize --together."

Transcribe = Annotated[bool, Option("--transcribe", help="Recognise the words too; needs the words extra.")]
Force = Annotated[bool, Option("--force", help="Take the recording even if it does not seem to be the log's.")]
LoggedChannel = Annotated[
    int | None,
    Option("--channel", metavar="N", min=1, help="Hear only this channel; by default, those that the log heard."),
]
AsrModel = Annotated[
    str | None,
    Option(
        "--asr-model",
        metavar="NAME|FOLDER",
        help=f"A faster-whisper model; by default {FILE_MODEL} for a finished file, and {LIVE_MODEL} live.",
    ),
]
Language = Annotated[
    str | None, Option("--language", metavar="CODE", help="Such as en; by default each speaker's is detected.")
]
Vocabulary = Annotated[
    str | None,
    Option("--vocabulary", metavar="TERMS", help='Names and terms to expect, such as "Ada Lovelace, RC-MES".'),
]


def word_options(
    wanted: bool, model: str | None, language: str | None, vocabulary: str | None, default_model: str
) -> WordOptions | None:
    """What `--transcribe` and the options that go with it ask for."""
    if wanted:
        return WordOptions(model or default_model, language, vocabulary)
    if model or language or vocabulary:
        raise IndexerError("--asr-model, --language and --vocabulary go with --transcribe: add it, or leave them out")
    return None


def transcribe(
    log: Annotated[Path, Argument(metavar="LOG", help="A file written by --log. The words are added to it.")],
    audio: Annotated[list[Path] | None, Argument(metavar="[AUDIO]...", help=LOGGED_AUDIO)] = None,
    words: Annotated[
        Path | None,
        Option("--words", metavar="FILE", help="Take the words from a transcript: SRT, WebVTT or Whisper's JSON."),
    ] = None,
    asr_model: AsrModel = None,
    language: Language = None,
    vocabulary: Vocabulary = None,
    channel: LoggedChannel = None,
    force: Force = False,
    replace: Annotated[bool, Option("--replace", help="Use these words in place of those that the log has.")] = False,
) -> None:
    """Add what was said to a log, from its recording or from a transcript."""
    from online_indexer.live.summary import languages_remark, unrecognised_remark

    if bool(audio) == bool(words):
        raise IndexerError("give either the recording or --words FILE")
    if words and (asr_model or vocabulary or channel or force):
        raise IndexerError("--asr-model, --vocabulary, --channel and --force do not apply to --words: leave them out")
    timeline = read_log(log)
    if timeline.words and not replace:
        raise IndexerError(f"{log} has words already: add --replace to use new ones in their place")
    if words:
        events: list[Event] = [Transcript(words.name), *_imported(words, timeline, language)]
    else:
        assert audio
        options = WordOptions(asr_model or FILE_MODEL, language, vocabulary)
        events = _recognised(audio, timeline, options, channel, force)
    found = [event for event in events if isinstance(event, Word)]
    marks = [event for event in events if isinstance(event, Unrecognised)]
    if found or (marks and not timeline.words):  # a run that finds nothing takes no words away
        append_to_log(log, events)
    print(printable(f"Added {counted(len(found), 'word')} to {log}"))
    for remark in filter(None, [languages_remark(found), unrecognised_remark(marks)]):
        print(remark)
    note_missing_end(log, timeline)


def _imported(path: Path, timeline: Timeline, language: str | None) -> list[Word]:
    from online_indexer.words.importing import read_transcript

    if language and not re.fullmatch(LANGUAGE_CODE, language):
        raise IndexerError(f"{language} is not the code of a language: give one such as en or fr")
    words, names, sounds = read_transcript(path, timeline, language)
    kept = [word for word in words if word.start <= timeline.duration + 1]
    if 2 * len(kept) < len(words) and not (kept and timeline.end is None):
        raise IndexerError(
            f"{path} goes on until {clock(words[-1].end)} but the log ends at {clock(timeline.duration)}: "
            "give a transcript of the same recording, timed in seconds"
        )
    if late := len(words) - len(kept):
        note(f"left out {counted(late, 'word')} after the log's end at {clock(timeline.duration)}")
    if strangers := [name for name in names if name not in distinct_names(timeline).values()]:
        note(f"took these for speakers' names, and left them out of the text: {_listed(strangers)}")
    if sounds:
        note(f"took these for descriptions of sounds, and left them out: {_listed(sounds)}")
    return kept


def _listed(texts: Sequence[str]) -> str:
    """Each once. The rarest come first, as they are the likeliest to be mistakes."""
    counts = Counter(texts)
    shown = [f'"{text}"' for text in sorted(counts, key=counts.__getitem__)[:MOST_LISTED]]
    return ", ".join(shown) + (f" and {len(counts) - len(shown)} more" if len(counts) > len(shown) else "")


def _recognised(
    audio: list[Path], timeline: Timeline, options: WordOptions, channel: int | None, force: bool
) -> list[Event]:
    from online_indexer.batch.diarizing import transcribe_recording
    from online_indexer.batch.matching import checked_recording
    from online_indexer.words.recogniser import Recogniser

    recording = checked_recording(audio, timeline, channel, force)
    with progress_bar() as bar:
        task = bar.add_task("Transcribing", total=1)
        recogniser = Recogniser(options, threads=0)
        events, cut_short = transcribe_recording(
            recording, timeline, recogniser, lambda share: bar.update(task, completed=share)
        )
    if cut_short:
        note(f"{recording.name} is not transcribed in full: {cut_short}")
    return events
