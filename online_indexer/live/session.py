"""The loop of a live run: audio in, events out."""

import math
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from datetime import datetime, timedelta
from typing import Protocol

from online_indexer.audio.source import BLOCK_SECONDS, PAUSED, Block, Loss, Source
from online_indexer.events import INTERRUPTED, Event, Status
from online_indexer.live.checkpoint import Checkpoint
from online_indexer.live.enrolment_buffer import EnrolmentBuffer
from online_indexer.live.level import LevelMeter
from online_indexer.live.outputs import Outputs
from online_indexer.live.transcription import WordWatch
from online_indexer.output.timeline import Timeline
from online_indexer.runtime.errors import IndexerError
from online_indexer.streaming import Stream

SILENT = "No sound is coming in: is the microphone muted?"
_STALL_SECONDS = 2.0


class RunState(Protocol):
    """Whatever follows a run for those who watch it. It is told everything, and keeps the timeline."""

    timeline: Timeline

    def apply(self, events: list[Event]) -> None: ...

    def observe(self, time: float, status: Status) -> None: ...

    def observe_input(self, level: float, clipping: bool, backlog: float, paused: bool, trouble: str | None) -> None:
        """The level is in dB below full scale, and the backlog in seconds."""

    def observe_words(self, undecoded: float) -> None:
        """So many seconds of audio wait for their words."""

    def notify(self, text: str, warning: bool = False) -> None: ...


class Session:
    """Drives the indexer from a source. However the audio ends, the last turn is closed and the outputs completed.

    `warn` is told once of each thing that goes wrong. The log's `start` states the `facts` about what is heard.
    """

    def __init__(
        self,
        stream: Stream,
        source: Source,
        outputs: Outputs,
        state: RunState,
        warn: Callable[[str], None],
        enrolment_buffer: EnrolmentBuffer | None = None,
        checkpoint: Checkpoint | None = None,
        facts: Mapping[str, object] | None = None,
    ) -> None:
        self.stream, self.indexer, self.source, self.state = stream, stream.indexer, source, state
        self._outputs, self._warn, self._enrolment_buffer = outputs, warn, enrolment_buffer
        self._words, self._checkpoint = WordWatch(stream) if stream.transcriber else None, checkpoint
        self._resumed = checkpoint.resumed if checkpoint else None
        self._facts = facts or {}
        self._begun = self._unsaved = False
        self._meter = LevelMeter(source.sample_rate)
        self._frames = 0
        self._trouble: str | None = None
        self._gap: Loss | None = None

    def run(self, between_blocks: Callable[[], None] = lambda: None) -> IndexerError | None:
        """Return what cut the run short, if anything did. A source that never starts raises instead."""
        failure = None
        if self._resumed:  # before the device is open, as hours of silence take a while to record
            self._pass_until(self._elapsed())
            if self._outputs.failure:
                raise self._outputs.failure
        try:
            with closing(self.source.stream()) as blocks:
                last_step = time.time()
                for audio in blocks:
                    if (
                        self._begun
                        and self.source.kind == "device"
                        and (stall := time.time() - last_step) > _STALL_SECONDS
                    ):
                        self._notify(f"The process stalled for {stall:.1f} s")
                    last_step = time.time()
                    self.step(audio)
                    between_blocks()
                    self.source.stopped |= self._outputs.failure is not None
        except IndexerError as error:
            if not self._begun:
                raise
            failure = error
        return self._finish(failure, between_blocks)

    def step(self, audio: Block | Loss | None) -> None:
        if audio is not None:
            self._begin()
            self._record(audio)
            if isinstance(audio, Loss):
                self._lose(audio)
            else:
                self._close_gap()
                self._frames += len(audio)
                self._meter.measure(audio)
                self.publish(self.stream.push(audio))
        self.publish(self.stream.poll())
        self._save()
        self._observe()

    def publish(self, events: list[Event]) -> None:
        self.state.apply(events)
        self._outputs.write(events, self._time)
        if self._enrolment_buffer:
            self._enrolment_buffer.follow(events, self.state.timeline)

    @property
    def _time(self) -> float:
        return self._frames / self.source.sample_rate

    def _begin(self) -> None:
        """Time zero is the first sample, which a device may take seconds to send."""
        if self._begun:
            return
        self._begun = True
        if self._resumed:
            self.publish(self._resumed.resume(max(self._elapsed(), self._time)))
            self._pass_until(self._resumed.status.time)
            if self._checkpoint and self._checkpoint.notice:
                self._notify(self._checkpoint.notice)
        else:
            source = self.source
            now = datetime.now().astimezone() - timedelta(seconds=source.backlog)
            facts = {"channels": source.channels, "source_kind": source.kind, "source_duration": source.duration}
            self.publish([self.stream.start(source.name, now, **facts, **self._facts)])

    def _elapsed(self) -> float:
        """Seconds since the log's first sample, by the clock."""
        assert self.state.timeline.start
        return (
            time.time() - self.source.backlog - datetime.fromisoformat(self.state.timeline.start.started_at).timestamp()
        )

    def _pass_until(self, seconds: float) -> None:
        """A resumed run's audio begins with silence, so that its times are the log's."""
        silence = Loss(max(round(seconds * self.source.sample_rate) - self._frames, 0), INTERRUPTED)
        self._record(silence)
        self._frames += silence.frames

    def _record(self, audio: Block | Loss) -> None:
        self._outputs.record(audio)
        if self._enrolment_buffer:
            self._enrolment_buffer.record(audio)

    def _save(self, last: bool = False) -> None:
        if self._checkpoint and self._begun and (start := self.state.timeline.start):
            self._checkpoint.save(start.started_at, last)
            if (failure := self._checkpoint.failure) and not (self._unsaved or last):
                self._notify(str(failure))
            self._unsaved = failure is not None

    def _lose(self, loss: Loss) -> None:
        if self._gap and self._gap.reason != loss.reason:
            self._close_gap()
        if not self._gap:
            self.publish(self.stream.flush())
        self._gap = Loss(loss.frames + (self._gap.frames if self._gap else 0), loss.reason)
        self._frames += loss.frames
        self._meter = LevelMeter(self.source.sample_rate)

    def _close_gap(self) -> None:
        if self._gap and self._gap.frames:
            seconds, reason = self._gap.frames / self.source.sample_rate, self._gap.reason
            self.publish(self.stream.skip(seconds, reason))
            if reason != PAUSED:
                self._notify(f"{seconds:.1f} s of audio are missing: {reason}")
        self._gap = None

    def _notify(self, warning: str) -> None:
        self._warn(warning)
        self.state.observe(self._time, self.indexer.status)
        self.state.notify(warning, warning=True)

    def _observe(self) -> None:
        source, meter = self.source, self._meter
        trouble = source.trouble or (SILENT if source.kind == "device" and meter.silent else None)
        if trouble and trouble != self._trouble:
            self._warn(trouble)
        self._trouble = trouble
        self.state.observe(self._time, self.indexer.status)
        self.state.observe_input(meter.level, meter.clipping, source.backlog, source.paused, trouble)
        if self._words:
            self.state.observe_words(self._words.transcriber.backlog)
            if warning := self._words.warning():
                self._notify(warning)

    def _finish(self, failure: IndexerError | None, waiting: Callable[[], None]) -> IndexerError | None:
        """The turns are written before the last words are waited for, and the end after them."""
        self._begin()
        self._close_gap()
        self._save(last=True)
        cause = self._cause(failure)
        self.publish(self.stream.finish())
        self._outputs.complete(self.state.timeline)
        try:
            for words in self._words.catch_up(self.source) if self._words else ():
                self.publish(words)
                self._observe()
                waiting()
        finally:
            self.publish([self.stream.end(cause)])
        self._observe()
        return failure or next(
            (part.failure for part in (self._words, self._checkpoint) if part and part.failure), None
        )

    def _cause(self, failure: IndexerError | None) -> str | None:
        """Why the run is over before its source. It names no folder. A microphone or a pipe has no end of its own."""
        if failure:
            return str(failure).rpartition(": ")[0] if self.source.kind == "device" else "the audio could not be read"
        if self._outputs.failure:
            return "an output could not be written"
        unread = self.source.kind == "file" and self._time < (self.source.duration or math.inf) - BLOCK_SECONDS
        return "it was stopped before the end of the recording" if self.source.stopped and unread else None
