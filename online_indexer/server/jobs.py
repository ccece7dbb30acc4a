"""The work on one upload, as a program: `python -m online_indexer.server.jobs KIND JSON < FILE`.

In a process of its own it can have a low priority, be ended at any moment, and take its memory with it.
"""

import json
import signal
import sys
from pathlib import Path
from typing import Any

from online_indexer.output import exports
from online_indexer.output.log import read_log
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.settings import Settings

UPLOAD = Path("/dev/stdin")
BAD_INPUT = 3  # the exit status, with the cause as the output


def diarize(
    name: str, settings: dict[str, Any], form: str, library: str | None, asr_model: str | None, language: str | None
) -> str:
    from online_indexer import offline
    from online_indexer.engine import Engine

    chosen = Settings(**settings)
    counts: dict[str, Any] = {"speakers": chosen.speakers, "max_speakers": chosen.max_speakers}
    timeline = offline.diarize(UPLOAD, engine=Engine.of(chosen), library=library, **counts)
    if form == "rttm":
        return exports.rttm(timeline, name)
    if asr_model:
        from online_indexer.words.recogniser import Recogniser
        from online_indexer.words.recording import transcribe_recording

        for word in transcribe_recording(UPLOAD, timeline, Recogniser(asr_model), language):
            timeline.apply(word)
    return exports.whisperx(timeline)


def report(name: str) -> str:
    from online_indexer.report.page import page

    return "".join(page(read_log(UPLOAD), name, UPLOAD.read_bytes()))


def main(kind: str, job: str) -> int:
    try:
        answer, status = (diarize if kind == "diarize" else report)(**json.loads(job)), 0
    except IndexerError as error:
        answer, status = str(error).replace(str(UPLOAD), "the file"), BAD_INPUT
    sys.stdout.buffer.write(answer.encode(errors="replace"))
    return status


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server, which gives the job time to end
    sys.exit(main(*sys.argv[1:]))
