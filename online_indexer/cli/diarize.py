"""`diarize`: who speaks when in finished recordings."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from online_indexer.cli.display import progress_bar
from online_indexer.cli.index import Jobs, Scheduler
from online_indexer.cli.live import Mono, Rttm, mixing
from online_indexer.cli.names import Names
from online_indexer.cli.notes import note
from online_indexer.cli.options import (
    Anonymous,
    Channel,
    LibraryPath,
    with_offline_settings,
)
from online_indexer.cli.transcribe import AsrModel, Language, Transcribe, Vocabulary, word_options
from online_indexer.events import End, Start, Unrecognised
from online_indexer.output import edits
from online_indexer.output.names import UNKNOWN
from online_indexer.output.origin import left_out
from online_indexer.output.text import clock, counted, printable
from online_indexer.output.timeline import Timeline
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.files import real_path
from online_indexer.runtime.settings import Settings, refuse_classic
from online_indexer.words import FILE_MODEL

if TYPE_CHECKING:
    from online_indexer.batch.diarizing import Diarized, Diarizing
    from online_indexer.batch.results import Places

_OUTPUTS = "Outputs (new files only)"


@with_offline_settings
def diarize(
    paths: Annotated[
        list[str],
        Argument(
            metavar="PATH...", help="A recording; with --together, its tracks; with --out, any files and folders."
        ),
    ],
    log: Annotated[
        Path | None, Option(metavar="FILE", help="Write the log, as JSON lines.", rich_help_panel=_OUTPUTS)
    ] = None,
    rttm: Rttm = None,
    out: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Write NAME.jsonl and NAME.rttm of each new one.", rich_help_panel=_OUTPUTS),
    ] = None,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    together: Annotated[
        bool, Option("--together", help="The files are the channels of one recording, such as a track per person.")
    ] = False,
    channel: Channel = None,
    mono: Mono = False,
    date: Annotated[
        str | None, Option(metavar="YYYY-MM-DD", help="When the meeting took place; by default, as the recording says.")
    ] = None,
    transcribe: Transcribe = False,
    asr_model: AsrModel = None,
    language: Language = None,
    vocabulary: Vocabulary = None,
    *,
    settings: Settings,
    library: LibraryPath = None,
    anonymous: Anonymous = False,
) -> None:
    """Tell who speaks when in finished recordings, with the whole of each in view."""
    from online_indexer.batch.diarizing import Diarizing
    from online_indexer.batch.digests import checksum
    from online_indexer.batch.folders import given_paths
    from online_indexer.batch.results import Places

    refuse_classic(settings.engine, "diarize a finished recording, only replay it")
    given, known = given_paths(paths), Names(library, anonymous).known
    words = word_options(transcribe, asr_model, language, vocabulary, FILE_MODEL)
    if words and Path(words.model).is_dir():
        words = replace(words, model=str(Path(words.model).absolute()))
    task = Diarizing(mixing(settings, mono), Path.cwd(), channel, known and known.absolute(), words)
    if out and (together or date):
        raise IndexerError(f"{'--together' if together else '--date'} is for one recording: use --log, and not --out")
    own_files = {name: Path(path) for name, path in settings.files.items()}  # the engine reports one that is missing
    task = replace(task, checksums={name: checksum(path) for name, path in own_files.items() if path.is_file()})
    if date is not None:
        task = replace(task, date=edits.date(date))
    if out and (log or rttm):
        raise IndexerError("--out names the logs and RTTMs itself: leave out --log and --rttm")
    if Path("-") in (log, rttm, out):
        raise IndexerError("an output needs a name: leave it out to have the turns on standard output")
    if out:
        _many(task, given, out, jobs, scheduler)
    elif together:
        if folder := next(filter(Path.is_dir, given), None):
            raise IndexerError(f"--together takes the tracks themselves: give the files in {folder}, as {folder / '*'}")
        if len(set(map(real_path, given))) < len(given):
            raise IndexerError("a file is given twice: give each track once")
        _one(task, Places(given[0], log, rttm, tuple(given)), scheduler)
    elif len(given) > 1 or given[0].is_dir():
        raise IndexerError(
            "several recordings need a folder for their results: add --out FOLDER, or --together for the tracks of one"
        )
    else:
        _one(task, Places(given[0], log, rttm), scheduler)


def _one(task: "Diarizing", places: "Places", scheduler: str | None) -> None:
    from rich.console import Console

    from online_indexer.live.summary import summary

    places.check_free()
    (result,) = _saved(task, [places], 1, scheduler)
    if isinstance(result, IndexerError):
        raise result
    timeline = Timeline(result.events)
    if saved := [str(path) for path in (places.log, places.rttm) if path]:
        Console(highlight=False).print(summary(timeline, saved))
    elif not (timeline.turns or timeline.words):
        note(f"{places.name} holds no speech")
    else:
        print(*map(printable, _lines(timeline)), sep="\n")
        _note_unrecognised(result)


def _many(task: "Diarizing", paths: list[Path], out: Path, jobs: int, scheduler: str | None) -> None:
    from tempfile import TemporaryFile

    from online_indexer.batch.folders import passed_over
    from online_indexer.batch.results import places_in

    if others := [file for path in paths if path.is_dir() for file in passed_over(path)]:
        more = f" and {counted(len(others) - 1, 'other file')}" if others[1:] else ""
        note(f"passed over {others[0]}{more}, as no recording has such a suffix: name a file to have it tried")
    if not (everything := places_in(out, paths)):
        raise IndexerError("there is nothing to diarize: give recordings, or a folder that holds some")
    try:
        out.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=out).close()
    except OSError as error:
        raise IndexerError(f"cannot write to {out} ({error.strerror}): choose another folder") from error
    due, done, skipped, failed = [], 0, 0, 0
    for places in everything:
        try:
            if earlier := places.earlier(task.settings.engine, task.options, task.checksums):
                if task.words and not (earlier.words or (earlier.start and earlier.start.settings.get("words"))):
                    raise IndexerError(f"{places.log} has no words: add them with transcribe, or choose another --out")
                places.complete(earlier)
                skipped += 1
            else:
                due.append(places)
        except IndexerError as error:
            note(str(error))
            failed += 1
    for result in _saved(task, due, jobs, scheduler) if due else ():
        if isinstance(result, IndexerError):
            note(str(result))
            failed += 1
        else:
            _note_unrecognised(result)
            done += 1
    print(printable(f"Diarized {counted(done, 'recording')} into {out}; {skipped:,} done before, {failed:,} failed"))
    if failed:
        raise Exit(1)


def _saved(
    task: "Diarizing", due: "list[Places]", jobs: int, scheduler: str | None
) -> "Iterator[Diarized | IndexerError]":
    """Each recording's result once it is written. A bad model, library or language is raised first, and once."""
    from online_indexer import engine as engines
    from online_indexer.batch.workers import attempts, in_this_process
    from online_indexer.store.known import known_voices

    engine, bar, finished = engines.Engine.of(task.settings), progress_bar(), 0
    line = bar.add_task("Diarizing", total=len(due))
    if in_this_process(len(due), jobs, scheduler):
        task = replace(task, asr_threads=0, progress=lambda share: bar.update(line, completed=finished + share))
    known_voices(task.library, engine.voices)
    _ = task.recogniser  # loaded here to check it
    with bar:
        for result in attempts(task, due, engine, jobs, scheduler):
            finished += 1
            bar.update(line, completed=finished)
            yield result if isinstance(result, IndexerError) else _written(result)


def _written(result: "Diarized") -> "Diarized | IndexerError":
    from online_indexer.audio.file import TRUNCATED

    try:
        result.places.write(result.events)
    except IndexerError as error:
        return error
    for remark in left_out(next(event for event in result.events if isinstance(event, Start))):
        note(f"{result.places.name}: {remark}")
    end = next(event for event in result.events if isinstance(event, End))
    if end.cut_short and TRUNCATED in end.cut_short:
        note(f"{result.places.name} is cut short, and {clock(end.duration)} of it is diarized: {end.cut_short}")
    elif end.cut_short:
        note(f"{result.places.name} is diarized, but {end.cut_short}")
    return result


def _note_unrecognised(result: "Diarized") -> None:
    from online_indexer.live.summary import unrecognised_remark

    if remark := unrecognised_remark([event for event in result.events if isinstance(event, Unrecognised)]):
        note(f"{result.places.name}: {remark}")


def _lines(timeline: Timeline) -> Iterator[str]:
    """A line per turn or, with words, per sentence, in the columns of a live run."""
    from online_indexer.output.transcript import paragraphs, sentences, spoken_words, text_of
    from online_indexer.output.unrecognised import NOT_RECOGNISED, omissions

    missing = omissions(timeline, words := spoken_words(timeline))
    spoken = [sentence for paragraph in paragraphs(words, missing) for sentence in sentences(paragraph)]
    rows = [(each[0].start, each[-1].end, each[0].speaker, f": {text_of(each)}") for each in spoken]
    rows += [(each.start, each.end, each.speaker, f": {NOT_RECOGNISED}") for each in missing]
    rows = rows or [(turn.start, turn.end, turn.speaker, "") for turn in timeline.turns]
    for start, end, speaker, text in sorted(rows, key=lambda row: row[0]):
        who = " ".join(filter(None, [speaker or UNKNOWN, speaker and timeline.name_of(speaker)]))
        yield f"{start:9.2f} {end:9.2f}  {who}{text}"
