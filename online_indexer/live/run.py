"""Sets a session up for whoever is watching, and reports how it went."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from rich.console import Console

from online_indexer.audio.quiet import muted_stderr
from online_indexer.audio.source import Source
from online_indexer.live.checkpoint import Checkpoint
from online_indexer.live.controls import Controls
from online_indexer.live.dashboard.painter import Painter
from online_indexer.live.dashboard.state import State
from online_indexer.live.enrolment_buffer import EnrolmentBuffer
from online_indexer.live.keyboard import keyboard
from online_indexer.live.outputs import STANDARD_STREAM, Destinations, Outputs, duplicate
from online_indexer.live.plain import PlainLines
from online_indexer.live.session import Session
from online_indexer.live.signals import stopping_on_signals
from online_indexer.live.summary import summary
from online_indexer.live.windows_console import enable_escape_sequences
from online_indexer.output.text import printable
from online_indexer.runtime.errors import IndexerError
from online_indexer.streaming import Stream


def run(
    stream: Stream,
    source: Source,
    to: Destinations,
    mode: str,
    enrolment_buffer: EnrolmentBuffer | None = None,
    checkpoint: Checkpoint | None = None,
    facts: Mapping[str, object] | None = None,
    me: str | None = None,
) -> None:
    """Index a source until it ends or is stopped: under the dashboard on a terminal, with plain lines off one."""
    piping_events = to.events == STANDARD_STREAM
    screen, errors = duplicate(sys.stderr if piping_events else sys.stdout), duplicate(sys.stderr)
    enable_escape_sequences(screen)
    console = Console(file=screen, highlight=False, legacy_windows=False)
    on_dashboard = _can_draw(console) and not (piping_events and sys.stdout.isatty())
    title = Path(source.name).name if source.kind == "file" else source.name
    settings = stream.indexer.settings
    state = State(title, settings.engine, settings.latency, mode, source.duration, recording=bool(to.record))
    state.transcribing, state.drawn = stream.transcriber is not None, on_dashboard
    if checkpoint and checkpoint.resumed:
        state.timeline = checkpoint.resumed.logged
    plain = None if on_dashboard or piping_events else (PlainLines(settings.latency, state), screen)

    def warn(text: str) -> None:
        if not (on_dashboard and errors.isatty()):
            _tell(errors, text)

    with stopping_on_signals(source):
        with Outputs(to, source, plain, state.timeline.start) as outputs, muted_stderr():
            session = Session(stream, source, outputs, state, warn, enrolment_buffer, checkpoint, facts, me)
            failure = _run_on_dashboard(session, state, console) if on_dashboard else session.run()
        with suppress(OSError), screen:
            with console.capture() as text:
                kept = [str(checkpoint.path)] if checkpoint and not checkpoint.failure else []
                console.print(summary(state.timeline, outputs.saved + kept))
            screen.write(("\n" if plain and state.timeline.totals else "") + text.get())
        if source.trouble and on_dashboard and errors.isatty():
            _tell(errors, source.trouble)
    if failure := failure or outputs.failure:
        raise failure


def _can_draw(console: Console) -> bool:
    return console.file.isatty() and not (console.is_dumb_terminal or console.options.ascii_only)


def _run_on_dashboard(session: Session, state: State, console: Console) -> IndexerError | None:
    controls = Controls(session, state)
    with keyboard() as pressed, Painter(state, console):
        state.keys = pressed is not None

        def read_keys() -> None:
            for key in pressed() if pressed else ():
                controls.press(key)

        return session.run(read_keys)


def _tell(errors: TextIO, text: str) -> None:
    with suppress(OSError):
        print(f"online-indexer: {printable(text)}", file=errors, flush=True)
