"""`online-indexer export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from online_indexer.cli.notes import note_missing_end
from online_indexer.output import exports, minutes
from online_indexer.output.log import read_log
from online_indexer.runtime import files
from online_indexer.runtime.errors import IndexerError

_SUFFIXES = ".md, .docx, .srt, .vtt, .json, .rttm, .csv, .txt"


def export(
    log: Annotated[Path, Argument(metavar="LOG", help="A file written by --log.")],
    out: Annotated[Path, Argument(metavar="OUT", help=f"A new file: {_SUFFIXES} (Audacity labels).")],
) -> None:
    """Turn a log into minutes, subtitles, JSON, RTTM, CSV or Audacity labels."""
    timeline = read_log(log)
    content: str | bytes
    match out.suffix.lower():
        case ".md":
            content = minutes.markdown(timeline, log.stem)
        case ".docx":
            content = minutes.docx(timeline, log.stem)
        case ".srt":
            content = exports.srt(timeline)
        case ".vtt":
            content = exports.vtt(timeline)
        case ".json":
            content = exports.whisperx(timeline)
        case ".rttm":
            source = Path(timeline.start.source if timeline.start else "")
            content = exports.rttm(timeline, source.stem if source.suffix[1:].isalnum() else out.stem)
        case ".csv":
            content = exports.csv(timeline)
        case ".txt":
            content = exports.txt(timeline)
        case _:
            raise IndexerError(f"cannot tell the format of {out}: end its name with one of {_SUFFIXES}")
    files.write(out, content if isinstance(content, bytes) else [content])
    note_missing_end(log, timeline)
