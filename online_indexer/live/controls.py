"""What the keys do."""

import unicodedata

from online_indexer.live.dashboard.state import State
from online_indexer.live.keyboard import ESCAPE
from online_indexer.live.session import Session
from online_indexer.output import edits
from online_indexer.output.names import matching_speakers, resolve_speaker
from online_indexer.runtime.errors import IndexerError

MAX_NAME = 60  # characters


class Controls:
    """n names the current speaker and m merges them, p or the space bar pauses, q quits. At a prompt, keys are text."""

    def __init__(self, session: Session, state: State) -> None:
        self._session, self._state, self._source = session, state, session.source

    def press(self, key: str) -> None:
        if self._state.naming:
            speaker, typed = self._state.naming
            self._edit(speaker, typed, key)
        elif key in ("n", "N", "m", "M"):
            self._start_naming(merging=key in "mM")
        elif key in ("p", "P", " "):
            self._source.paused = not self._source.paused
        elif key in ("q", "Q"):
            self._source.stopped = True

    def _start_naming(self, merging: bool) -> None:
        """The speaker is fixed now, as someone else may be talking by the time the name is typed."""
        heard = {turn.speaker: turn.end for turn in self._state.timeline.latest(1)} | self._state.last_heard
        with self._state.lock:
            self._state.merging = merging
            if heard:
                self._state.naming = max(heard, key=heard.__getitem__), ""
            else:
                self._state.notify(f"Nobody has spoken yet, so there is nobody to {'merge' if merging else 'name'}")

    def _edit(self, speaker: str, typed: str, key: str) -> None:
        naming: tuple[str, str] | None = speaker, typed
        if key in ("\n", "\r"):
            naming = None
            if typed.strip():
                self._answer(speaker, typed.strip())
        elif key == ESCAPE:
            naming = None
        elif key == "\t":
            speakers = list(self._state.timeline.totals) or [speaker]
            naming = speakers[(speakers.index(speaker) + 1) % len(speakers) if speaker in speakers else 0], typed
        elif key in ("\x7f", "\b"):
            naming = speaker, typed[:-1]
        elif len(key) == 1 and unicodedata.category(key) != "Cc":
            naming = speaker, (typed + key)[:MAX_NAME]
        with self._state.lock:
            self._state.naming = naming

    def _answer(self, speaker: str, typed: str) -> None:
        """A resumed log's edits hold over the indexer, so what concerns their speakers is an edit too."""
        timeline, indexer, merging = self._state.timeline, self._session.indexer, self._state.merging
        try:
            others = [resolve_speaker(timeline, typed)] if merging else matching_speakers(timeline, typed)
            if any({edit.speaker, edit.into} & {speaker, *others} for edit in timeline.edits):
                self._session.publish([(edits.merge if merging else edits.name)(timeline, speaker, typed)])
            elif merging:
                self._session.publish(indexer.merge(speaker, others[0]))
            else:
                self._session.publish(indexer.name(speaker, typed))
        except IndexerError as error:
            self._state.notify(str(error), warning=True)
