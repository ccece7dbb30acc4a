"""The work on one upload, as a program: `python -m online_indexer.server.jobs KIND JSON PARENT SCRATCH < FILE`.

In a process of its own it can have a low priority, be ended at any moment, and take its memory with it. If it
succeeds, it prints the response's headers as a line of JSON, and then the body.
"""

import json
import os
import shutil
import signal
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from online_indexer.output import exports
from online_indexer.output.log import read_log
from online_indexer.output.timeline import Timeline
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.orphans import exit_with_parent
from online_indexer.runtime.settings import Settings
from online_indexer.words import WordOptions

STDIN = Path("/dev/stdin")
COPY = "upload"  # its name in the scratch folder
BAD_INPUT, NO_ROOM = 3, 4  # exit statuses, with the cause as the output
CUT_SHORT_HEADER = "Audio-Cut-Short"  # RTTM has no place for the cause


class Answer(NamedTuple):
    headers: dict[str, str]
    body: str


def diarize(
    upload: Path, name: str, settings: dict[str, Any], form: str, library: str | None, words: dict[str, Any] | None
) -> Answer:
    from online_indexer.batch.diarizing import AudioInput, diarize_recording
    from online_indexer.engine import Engine
    from online_indexer.words.recogniser import Recogniser

    chosen = Settings(**settings)
    recogniser = Recogniser(WordOptions(**words)) if words and form != "rttm" else None
    timeline = Timeline(diarize_recording(AudioInput(upload), Engine.of(chosen), chosen, library, recogniser))
    headers = {CUT_SHORT_HEADER: cause} if (cause := timeline.end and timeline.end.cut_short) else {}
    return Answer(headers, exports.rttm(timeline, name) if form == "rttm" else exports.whisperx(timeline))


def report(upload: Path, name: str) -> Answer:
    from online_indexer.report.page import page

    return Answer({}, "".join(page(read_log(upload), name, upload.read_bytes())))


def reopenable_upload(scratch: Path) -> Path:
    """A path at which the upload can be read several times. Only Linux opens a file again by way of /dev/stdin."""
    if sys.platform == "linux" and sys.stdin.buffer.seekable():
        return STDIN
    scratch.mkdir(mode=0o700)
    with (copy := scratch / COPY).open("xb") as file:
        shutil.copyfileobj(sys.stdin.buffer, file)
    return copy


def erase(scratch: Path) -> None:
    """Windows removes no file that the job still has open, so the copy is emptied first."""
    with suppress(OSError):
        os.truncate(scratch / COPY, 0)
    shutil.rmtree(scratch, ignore_errors=True)


def work(kind: str, job: str, scratch: Path) -> tuple[str, int]:
    """The output and the exit status."""
    try:
        upload = reopenable_upload(scratch)
    except OSError as error:
        return str(error.strerror), NO_ROOM
    try:
        answer = (diarize if kind == "diarize" else report)(upload, **json.loads(job))
    except IndexerError as error:
        return str(error).replace(str(upload), "the file"), BAD_INPUT
    return f"{json.dumps(answer.headers)}\n{answer.body}", 0


def main(kind: str, job: str, parent: str, scratch: str) -> int:
    """`scratch` is a folder that the job may create. The server removes it, unless the server is killed first."""
    exit_with_parent(int(parent), clean_up=partial(erase, Path(scratch)))
    output, status = work(kind, job, Path(scratch))
    sys.stdout.buffer.write(output.encode(errors="replace"))
    return status


if __name__ == "__main__":
    for number in (signal.SIGINT, getattr(signal, "SIGBREAK", signal.SIGINT)):
        signal.signal(number, signal.SIG_IGN)  # these keys are for the server, which gives the job time to end
    sys.exit(main(*sys.argv[1:]))
