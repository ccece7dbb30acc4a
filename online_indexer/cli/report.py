"""`online-indexer report`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from online_indexer.cli.display import progress_bar
from online_indexer.cli.notes import note, note_missing_end
from online_indexer.cli.transcribe import Force
from online_indexer.output.log import read_log
from online_indexer.output.timeline import Timeline
from online_indexer.runtime import files
from online_indexer.runtime.errors import IndexerError

if TYPE_CHECKING:
    from online_indexer.report.soundtrack import Soundtrack


def report(
    log: Annotated[Path, Argument(metavar="LOG", help="A file written by --log.")],
    out: Annotated[Path, Argument(metavar="OUT.html", help="A new file for the page.")],
    more_audio: Annotated[
        list[Path] | None, Argument(metavar="[FILE]", help="Further files for --audio, as in --audio A.wav B.wav.")
    ] = None,
    audio: Annotated[
        list[Path] | None,
        Option(
            "--audio",
            metavar="FILE...",
            help="Put the recording, or all the files of diarize --together, into the page, so that a click plays.",
        ),
    ] = None,
    read_only: Annotated[
        bool, Option("--read-only", help="For passing on: the page holds only what it shows, and cannot be corrected.")
    ] = False,
    force: Force = False,
) -> None:
    """Turn a log into one HTML page: a timeline, talk shares and the transcript, to read and to correct."""
    from online_indexer.report.page import page

    if out.suffix.lower() not in (".html", ".htm"):
        raise IndexerError(f"a browser would not open {out}: end its name with .html")
    if more_audio and not audio:
        raise IndexerError(f"{more_audio[0]} is one file too many: if it is the recording, put --audio before it")
    paths, timeline = (audio or []) + (more_audio or []), read_log(log)
    content = None if read_only else log.read_bytes()

    def parts() -> Iterator[str]:  # so that a name that is taken is refused before the slow part
        yield from page(timeline, log.stem, content, _encode(paths, timeline, force) if paths else None)

    files.write(out, parts())
    note_missing_end(log, timeline)


def _encode(paths: list[Path], timeline: Timeline, force: bool) -> "Soundtrack":
    from online_indexer.batch.recording import AudioInput
    from online_indexer.report.soundtrack import checked_soundtrack

    with progress_bar() as bar:
        task = bar.add_task("Packing the audio", total=timeline.duration)
        encoded = checked_soundtrack(paths, timeline, force, lambda done: bar.update(task, completed=done))
    if encoded.mismatch:
        note(f"{AudioInput(tuple(paths)).name} {encoded.mismatch}, and the page says so")
    if encoded.fault:
        note(encoded.fault)
    return encoded
