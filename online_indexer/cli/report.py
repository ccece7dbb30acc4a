"""`online-indexer report`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from online_indexer.cli.display import progress_bar
from online_indexer.cli.notes import note_missing_end
from online_indexer.output import files
from online_indexer.output.log import read_log
from online_indexer.output.timeline import Timeline
from online_indexer.runtime.errors import IndexerError


def report(
    log: Annotated[Path, Argument(metavar="LOG", help="A file written by --log.")],
    out: Annotated[Path, Argument(metavar="OUT.html", help="A new file for the page.")],
    audio: Annotated[
        Path | None,
        Option("--audio", metavar="FILE", help="Put this recording into the page, so that a click plays a turn."),
    ] = None,
) -> None:
    """Turn a log into one HTML page: a timeline, talk shares, longest turns and who follows whom."""
    from online_indexer.output.report.page import page

    if out.suffix.lower() not in (".html", ".htm"):
        raise IndexerError(f"a browser would not open {out}: end its name with .html")
    timeline = read_log(log)
    files.write(out, page(timeline, log.stem, partial(_encode, audio, timeline) if audio else None))
    note_missing_end(log, timeline)


def _encode(path: Path, timeline: Timeline) -> bytes:
    from online_indexer.audio.file import AudioFile
    from online_indexer.output.recording import check_recording
    from online_indexer.output.report.soundtrack import check_length, soundtrack

    check_length(timeline.duration)
    with progress_bar() as bar:
        task = bar.add_task("Packing the audio", total=timeline.duration)
        check_recording(path, timeline)
        with AudioFile(path) as audio:
            return soundtrack(audio, timeline.duration, lambda done: bar.update(task, completed=done))
