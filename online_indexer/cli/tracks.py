"""`tracks`: a file for each speaker."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from online_indexer.cli.notes import note, note_missing_end
from online_indexer.cli.transcribe import LOGGED_AUDIO, Force
from online_indexer.output.text import printable


def tracks(
    log: Annotated[Path, Argument(metavar="LOG", help="A file written by --log.")],
    audio: Annotated[list[Path], Argument(metavar="AUDIO...", help=LOGGED_AUDIO)],
    folder: Annotated[Path, Argument(metavar="FOLDER", help="Where the tracks go; it is made if need be.")],
    force: Force = False,
) -> None:
    """Write a full-length audio file for each speaker, silent where they do not speak."""
    from online_indexer.batch.speaker_audio import write_tracks
    from online_indexer.output.log import read_log

    timeline = read_log(log)
    for path in write_tracks(timeline, audio, folder, force, on_fault=note).values():
        print(printable(str(path)))
    note_missing_end(log, timeline)
