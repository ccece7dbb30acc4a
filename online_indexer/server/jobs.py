"""The work on one upload, as a program: `python -m online_indexer.server.jobs KIND JSON < FILE`.

In a process of its own it can have a low priority, be ended at any moment, and take its memory with it. If it
succeeds, it prints the response's headers as a line of JSON, and then the body.
"""

import json
import signal
import sys
from pathlib import Path
from typing import Any, NamedTuple

from online_indexer.output import exports
from online_indexer.output.log import read_log
from online_indexer.output.timeline import Timeline
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.settings import Settings
from online_indexer.words import WordOptions

UPLOAD = Path("/dev/stdin")
BAD_INPUT = 3  # the exit status, with the cause as the output
CUT_SHORT_HEADER = "Audio-Cut-Short"  # RTTM has no place for the cause


class Answer(NamedTuple):
    headers: dict[str, str]
    body: str


def diarize(
    name: str, settings: dict[str, Any], form: str, library: str | None, words: dict[str, Any] | None
) -> Answer:
    from online_indexer.batch.diarizing import AudioInput, diarize_recording
    from online_indexer.engine import Engine
    from online_indexer.words.recogniser import Recogniser

    chosen = Settings(**settings)
    recogniser = Recogniser(WordOptions(**words)) if words and form != "rttm" else None
    timeline = Timeline(diarize_recording(AudioInput(UPLOAD), Engine.of(chosen), chosen, library, recogniser))
    headers = {CUT_SHORT_HEADER: cause} if (cause := timeline.end and timeline.end.cut_short) else {}
    return Answer(headers, exports.rttm(timeline, name) if form == "rttm" else exports.whisperx(timeline))


def report(name: str) -> Answer:
    from online_indexer.report.page import page

    return Answer({}, "".join(page(read_log(UPLOAD), name, UPLOAD.read_bytes())))


def main(kind: str, job: str) -> int:
    try:
        answer = (diarize if kind == "diarize" else report)(**json.loads(job))
        output, status = f"{json.dumps(answer.headers)}\n{answer.body}", 0
    except IndexerError as error:
        output, status = str(error).replace(str(UPLOAD), "the file"), BAD_INPUT
    sys.stdout.buffer.write(output.encode(errors="replace"))
    return status


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server, which gives the job time to end
    sys.exit(main(*sys.argv[1:]))
