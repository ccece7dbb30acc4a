"""Recognition beside a live indexer, on a thread of its own."""

import math
from collections import deque
from collections.abc import Sequence
from contextlib import AbstractContextManager
from itertools import groupby
from threading import Condition, Thread

from online_indexer.events import Event, Label, Unrecognised, Word
from online_indexer.frontend.conditioning import Samples
from online_indexer.runtime.settings import MAX_CHANNELS
from online_indexer.runtime.state import StateDict, StateReader
from online_indexer.words.accounting import Ledger
from online_indexer.words.bookmark import Bookmark
from online_indexer.words.recogniser import Effort, Recogniser
from online_indexer.words.selection import LEAD_IN
from online_indexer.words.signals import ChannelSignals
from online_indexer.words.transcriber import Transcriber, needed_since
from online_indexer.words.work import Work

# A newcomer has someone else's label at first, so every speaker's language is always checked.
EFFORT = Effort(beam=1, brief=True, resample_seconds=0.0)
STEP_SECONDS = 2.0  # of new audio between two decodings
LONGEST_STEP_SECONDS = 10.0  # of a backlog, that is taken at once
BEHIND_SECONDS = 5.0  # audio that has waited longer than this is late
SAME_TIME_SECONDS = 0.001
MOST_WORK = 100_000  # pieces, in a snapshot


class StreamingTranscriber:
    """One stream's words. Only `finish` waits, and no audio is dropped: it queues in memory, 115 MB an hour a signal.

    A backlog is decoded in long windows, which cost little more than short ones, so the transcriber catches up.
    """

    def __init__(self, recogniser: Recogniser, sample_rate: int, latency: float) -> None:
        """`latency` is the most by which the labels follow their audio."""
        self.words_until = 0.0  # every word that ends by this stream time has been returned
        self._latency = latency
        self._signals = ChannelSignals(sample_rate, history=latency + LEAD_IN)
        self._ledger: Ledger | None = None  # from the first audio on
        self._transcriber = Transcriber(recogniser, EFFORT)  # the thread's own
        self._bookmarks: list[Bookmark] = []  # after the words that have been returned
        self._unsettled: deque[Work] = deque()  # all that a transcriber would need, to go on from the bookmarks

        self._changed = Condition()  # guards what follows
        self._queue: deque[Work] = deque()
        self._found: list[Word | Unrecognised] = []
        self._found_until = 0.0
        self._found_bookmarks: list[Bookmark] = []
        self._pushed = self._taken = self._decoded = 0.0  # seconds of audio
        self._stops = 0  # in the queue
        self._finishing = self._closed = False
        self._failure: Exception | None = None
        self._thread = Thread(target=self._run, name="transcriber", daemon=True)
        self._thread.start()

    @property
    def backlog(self) -> float:
        """Seconds of audio that have been pushed and not yet decoded."""
        return self._pushed - self._decoded

    @property
    def behind(self) -> bool:
        return self.backlog > BEHIND_SECONDS

    @property
    def failed(self) -> bool:
        """Whether recognition has stopped with an error, which `finish` raises."""
        return self._failure is not None

    @property
    def finished(self) -> bool:
        return not (self._thread.is_alive() or self._found or self._failure or self._ledger)

    def at_once(self) -> AbstractContextManager[object]:
        """The thread takes no work within this. Audio that is pushed just before a flush is then decoded only once."""
        return self._changed

    def push(self, block: Samples, start: float, events: Sequence[Event]) -> None:
        """Take a block that begins at a stream time, with the events that the indexer gave for it."""
        if abs(start - self._signals.received) > SAME_TIME_SECONDS:  # as when an earlier run is resumed
            self.flush(start)
        if not self._ledger:
            self._ledger, self.words_until = Ledger(since=start), start
        labelled = self._noted(events)
        hops = [
            Work.of_hop(list(chunks)) for _, chunks in groupby(self._signals.push(block), key=lambda chunk: chunk.start)
        ]
        if hops or labelled.labels:
            self._put([labelled._replace(labelled_until=self._signals.received - self._latency), *hops])

    def flush(self, resume_at: float, events: Sequence[Event] = ()) -> None:
        """Have all the audio so far decoded, given the indexer's last events for it. More may come at `resume_at`."""
        labelled = self._noted(events)
        self._put([labelled, Work.of_hop(self._signals.flush(resume_at))._replace(resume_at=resume_at)])

    def words(self) -> list[Word | Unrecognised]:
        """What has been recognised, and found to have no words, since the last call."""
        with self._changed:
            found, self._found = self._found, []
            self.words_until = max(self.words_until, self._found_until)
            self._bookmarks = self._found_bookmarks
        since = needed_since(self._bookmarks)
        while self._unsettled and self._unsettled[0].end < since:
            self._unsettled.popleft()
        if self._ledger:
            self._ledger.apply(found)
            found += self._ledger.settle(self.words_until)
        return found

    def finish(self, timeout: float | None = None) -> list[Word | Unrecognised]:
        """After a `flush`, catch up and return the remaining words. With a `timeout`, call it again until `finished`.

        If recognition failed, its error is raised here. `give_up` still returns the words from before it.
        """
        with self._changed:
            self._finishing = True
            self._changed.notify()
        self._thread.join(timeout)
        working = self._thread.is_alive()
        if self._failure:
            raise self._failure
        return self.words() if working else self._last(math.inf)

    def give_up(self) -> list[Word | Unrecognised]:
        """Stop without waiting. Returns the words that are ready, and marks all later speech as unrecognised."""
        with self._changed:
            self._closed = True
            self._changed.notify()
        return [*self.words(), *self._last(self.words_until)]

    def close(self) -> None:
        """Give up the backlog. It waits only for the windows that are being decoded."""
        self.give_up()
        self._thread.join()

    def state_dict(self) -> StateDict:
        """What another transcriber needs to give the words that this one has not returned yet, and no others."""
        return {
            "signals": self._signals.state_dict(),
            "words_until": self.words_until,
            "bookmarks": [bookmark.state_dict() for bookmark in self._bookmarks],
            "work": [work.state_dict() for work in self._unsettled],
        }

    def load_state_dict(self, state: StateReader) -> None:
        self._signals.load_state_dict(state.part("signals"))
        self._ledger, self.words_until = Ledger(since=self._signals.received), state.number("words_until")
        bookmarks = [Bookmark.from_state(saved) for saved in state.parts("bookmarks", MAX_CHANNELS + 1)]
        self._bookmarks = self._found_bookmarks = bookmarks
        self._transcriber.resume(bookmarks)  # the thread has had no work yet
        self._put([Work.from_state(saved) for saved in state.parts("work", MOST_WORK)])

    def _last(self, words_until: float) -> list[Word | Unrecognised]:
        found, ledger, self._ledger = self.words(), self._ledger, None
        return [*found, *ledger.close(words_until)] if ledger else found

    def _noted(self, events: Sequence[Event]) -> Work:
        """The labels among the events, with the recent audio of any channel that they are the first to name."""
        if self._ledger:
            self._ledger.apply(events)
        labels = [event for event in events if isinstance(event, Label)]
        return Work(self._signals.follow(label.channel for label in labels), labels=labels)

    def _put(self, works: list[Work]) -> None:
        self._unsettled += works
        with self._changed:
            if not self._failure:
                self._queue += works
                self._pushed += sum(work.seconds for work in works)
                self._stops += sum(work.resume_at is not None for work in works)
                self._changed.notify()

    def _run(self) -> None:
        labelled_until = 0.0
        try:
            while works := self._next_works():
                for work in works:
                    self._transcriber.add(work.chunks, work.labels)
                    labelled_until = max(labelled_until, work.labelled_until)
                if (resume_at := works[-1].resume_at) is not None:
                    found = self._transcriber.flush(resume_at)
                else:
                    found = self._transcriber.decode(labelled_until, promptly=not self._is_due())
                with self._changed:
                    if not self._closed:
                        self._found += found
                        self._found_until, self._decoded = self._transcriber.words_until, self._taken
                        self._found_bookmarks = self._transcriber.bookmarks
        except Exception as error:
            self._failure = error

    def _next_works(self) -> list[Work]:
        """Wait for a step's worth, which ends at the first stop. There is none once the stream is over."""
        works: list[Work] = []
        with self._changed:
            self._changed.wait_for(lambda: self._is_due() or self._finishing or self._closed)
            most = self._taken + LONGEST_STEP_SECONDS
            while self._queue and self._taken < most and not self._closed:
                works.append(work := self._queue.popleft())
                self._taken += work.seconds
                if work.resume_at is not None:
                    self._stops -= 1
                    break
        return works

    def _is_due(self) -> bool:
        return self._pushed - self._taken >= STEP_SECONDS - SAME_TIME_SECONDS or self._stops > 0
