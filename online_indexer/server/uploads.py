"""/v1/diarize and /v1/report. Each upload is worked on by `jobs`, in a process of its own, behind the live streams."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path, PurePath
from tempfile import TemporaryFile, gettempdir
from typing import IO, Any
from uuid import uuid4

from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from online_indexer.runtime.errors import IndexerError
from online_indexer.server.disconnection import while_connected
from online_indexer.server.jobs import BAD_INPUT, NO_ROOM
from online_indexer.server.parameters import check_names, numbers
from online_indexer.server.refusal import Refusal
from online_indexer.server.service import Service

MAX_UPLOADS = 8  # of each kind in one worker; one is worked on while the others wait
MAX_LOG_MB = 50
JOB_SECONDS = 3600.0
# A job gets a tenth of a contested core at the first niceness, and hardly any at the second:
NICENESS, NICENESS_WHEN_CROWDED = 10, 19
MEDIA_TYPES = {"json": "application/json", "rttm": "text/plain"}


class Uploads:
    """The endpoints, and the queue of each."""

    def __init__(self, service: Service) -> None:
        self._service, self._options = service, service.options
        self._counts = service.uploads
        self._turns = {kind: asyncio.Lock() for kind in self._counts}

    async def diarize(self, request: Request) -> Response:
        query, options = request.query_params, self._options
        try:
            check_names(query, "format", "speakers", "max_speakers")
            settings = replace(options.settings, **numbers(query, "speakers", "max_speakers"))
        except IndexerError as error:
            raise Refusal(400, str(error)) from None
        if (form := query.get("format", "json")) not in MEDIA_TYPES:
            raise Refusal(400, f"format must be json or rttm, not {form!r:.40}")
        job = {"settings": vars(settings), "form": form, "library": options.library}
        job["words"] = vars(options.words) if options.words else None
        return await self._answer(request, "diarize", job, options.max_upload, MEDIA_TYPES[form])

    async def report(self, request: Request) -> Response:
        response = await self._answer(request, "report", {}, min(MAX_LOG_MB, self._options.max_upload), "text/html")
        response.headers["Content-Disposition"] = 'attachment; filename="report.html"'
        return response

    async def _answer(self, request: Request, kind: str, job: dict[str, Any], limit: float, media: str) -> Response:
        if int(request.headers.get("content-length", 0)) > limit * 1e6:
            raise _too_large(limit)
        if self._counts[kind] >= MAX_UPLOADS or self._service.capacity.stopping:
            raise Refusal(503, "the server can take no more uploads now; try again later", "capacity")
        self._counts[kind] += 1
        try:
            with suppress(ClientDisconnect):
                async with self._received(request, limit) as (file, name):
                    work = self._run(kind, job | {"name": name}, file)
                    if (answer := await while_connected(request.receive, self._service.stopped, work)) is not None:
                        self._service.metrics.add("uploads")
                        headers, _, body = answer.partition(b"\n")
                        return Response(body, headers=json.loads(headers), media_type=media)
            raise Refusal(503, "the server is stopping; try again later")  # or the client has gone
        except OSError as error:
            raise _not_stored(str(error.strerror)) from None
        finally:
            self._counts[kind] -= 1

    @asynccontextmanager
    async def _received(self, request: Request, limit: float) -> AsyncIterator[tuple[IO[bytes], str]]:
        """The body, or a form's one file, and its name. It waits in a file that has no name, so no crash leaves it."""
        chunks = self._chunks(request, limit)
        if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            with TemporaryFile() as file:
                async for chunk in chunks:
                    await asyncio.to_thread(file.write, chunk)
                yield file, "recording"
            return
        try:
            form = await MultiPartParser(request.headers, chunks, max_files=1, max_fields=0).parse()
        except (MultiPartException, ValueError):
            form = None
        if not (form and isinstance(upload := next(iter(form.values())), UploadFile)):
            raise Refusal(400, "a form must hold one file and nothing else; parameters go in the query string")
        with upload.file:
            yield upload.file, PurePath(upload.filename or "").stem[:200] or "recording"

    async def _chunks(self, request: Request, limit: float) -> AsyncGenerator[bytes, None]:
        size, chunks, idle = 0, request.stream(), self._options.idle
        try:
            while chunk := await asyncio.wait_for(anext(chunks), idle):
                if (size := size + len(chunk)) > limit * 1e6:
                    raise _too_large(limit)
                yield chunk
        except TimeoutError:
            raise Refusal(408, f"the upload stalled for {idle:g} s") from None

    async def _run(self, kind: str, job: dict[str, Any], file: IO[bytes]) -> bytes:
        file.seek(0)
        async with self._turns[kind]:
            scratch = Path(gettempdir(), f"online-indexer-{uuid4().hex}")
            arguments = [kind, json.dumps(job, default=os.fspath), str(os.getpid()), str(scratch)]
            niceness = NICENESS_WHEN_CROWDED if self._service.capacity.is_crowded else NICENESS
            process = await _start_job(arguments, file, niceness)
            try:
                answer, _ = await asyncio.wait_for(process.communicate(), JOB_SECONDS)
            except TimeoutError:
                raise Refusal(413, "the file takes over an hour's work: send it in parts", "size") from None
            finally:
                if process.returncode is None:
                    with suppress(ProcessLookupError):
                        process.kill()
                    await process.wait()
                shutil.rmtree(scratch, ignore_errors=True)
        if process.returncode == NO_ROOM:
            raise _not_stored(answer.decode())
        if process.returncode == BAD_INPUT:
            raise Refusal(422, answer.decode())
        if process.returncode:
            raise Refusal(500, f"the work on the file failed with status {process.returncode}")
        return answer


async def _start_job(arguments: list[str], file: IO[bytes], niceness: int) -> asyncio.subprocess.Process:
    """At a lower priority than the live streams."""
    command = [sys.executable, "-P", "-m", f"{__package__}.jobs", *arguments]
    priority = getattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", None)  # on Windows
    flags: dict[str, Any] = {"creationflags": priority} if priority else {}
    descriptor = file.fileno()  # only now is a small form written to the disk, which may be full
    try:
        process = await asyncio.create_subprocess_exec(*command, stdin=descriptor, stdout=subprocess.PIPE, **flags)
    except OSError as error:
        raise Refusal(503, f"the server cannot start the work ({error.strerror}); try again later") from None
    if not priority:
        with suppress(ProcessLookupError):
            os.setpriority(os.PRIO_PROCESS, process.pid, os.nice(0) + niceness)
    return process


def _not_stored(cause: str) -> Refusal:
    return Refusal(507, f"the server cannot store the upload ({cause}): it needs room in its temporary folder")


def _too_large(limit: float) -> Refusal:
    return Refusal(413, f"an upload may have at most {limit:g} MB: compress it, or send it in parts", "size")
