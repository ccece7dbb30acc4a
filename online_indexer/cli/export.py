"""`online-indexer export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from online_indexer.cli.notes import note_missing_end
from online_indexer.output import exports, files
from online_indexer.output.log import read_log
from online_indexer.runtime.errors import IndexerError


def export(
    log: Annotated[Path, Argument(metavar="LOG", help="A file written by --log.")],
    out: Annotated[Path, Argument(metavar="OUT", help="A new file: .rttm, .csv, .vtt, or .txt for Audacity labels.")],
) -> None:
    """Turn a log into RTTM, CSV, WebVTT or Audacity labels."""
    timeline = read_log(log)
    match out.suffix.lower():
        case ".rttm":
            source = Path(timeline.start.source if timeline.start else "")
            text = exports.rttm(timeline, source.stem if source.suffix[1:].isalnum() else out.stem)
        case ".csv":
            text = exports.csv(timeline)
        case ".vtt":
            text = exports.vtt(timeline)
        case ".txt":
            text = exports.txt(timeline)
        case _:
            raise IndexerError(f"cannot tell the format of {out}: end its name with one of .rttm, .csv, .vtt, .txt")
    files.write(out, [text])
    note_missing_end(log, timeline)
