"""`online-indexer report`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from online_indexer.cli.notes import note, note_missing_end
from online_indexer.output import files
from online_indexer.output.log import read_log
from online_indexer.output.text import clock
from online_indexer.runtime.errors import IndexerError

_SLACK = 5.0  # seconds by which a recording and its log may differ, as after a crash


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
    files.write(out, page(timeline, log.stem, partial(_encode, audio, timeline.duration) if audio else None))
    note_missing_end(log, timeline)


def _encode(path: Path, seconds: float) -> bytes:
    from rich.console import Console
    from rich.progress import Progress

    from online_indexer.audio.file import AudioFile
    from online_indexer.output.report.soundtrack import soundtrack

    screen = Console(stderr=True)
    with AudioFile(path) as audio, Progress(console=screen, transient=True, disable=not screen.is_terminal) as bar:
        task = bar.add_task("Packing the audio", total=seconds)
        mp3 = soundtrack(audio, seconds, lambda done: bar.update(task, completed=done))
    packed = bar.tasks[0].completed
    if packed < seconds - _SLACK:
        note(f"{path} ends at {clock(packed)} but the log at {clock(seconds)}: is it the right recording, and whole?")
    return mp3
