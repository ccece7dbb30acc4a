"""How far one channel's words have got. With its audio from there on, a new decoder gives no word a second time."""

from typing import NamedTuple, Self

from online_indexer.events import Word
from online_indexer.runtime.settings import MAX_CHANNELS
from online_indexer.runtime.state import LONGEST_TEXT, StateDict, StateReader

REMEMBERED_WORDS = 40


class Bookmark(NamedTuple):
    channel: int | None
    since: float  # the stream time from which the decoder still needs the audio
    window_start: float  # where its next window begins
    checked: float  # before this time, every turn has its words or is marked as unrecognised
    said: list[Word]  # the last few

    def state_dict(self) -> StateDict:
        said = [{"start": word.start, "end": word.end, "text": word.text[:LONGEST_TEXT]} for word in self.said]
        return self._asdict() | {"channel": self.channel or 0, "said": said}

    @classmethod
    def from_state(cls, state: StateReader) -> Self:
        channel = state.integer("channel", high=MAX_CHANNELS) or None
        said = [
            Word(saved.number("start"), saved.number("end"), saved.text("text"), channel)
            for saved in state.parts("said", REMEMBERED_WORDS)
        ]
        return cls(channel, state.number("since"), state.number("window_start"), state.number("checked"), said)
