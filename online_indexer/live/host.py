"""`--me`: giving the user's name to the speaker at the microphone."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from online_indexer.events import Event, Speaker, Turn
from online_indexer.output.timeline import Timeline
from online_indexer.output.turns import main_channels
from online_indexer.runtime.errors import IndexerError
from online_indexer.streaming import LiveIndexer

MICROPHONE = 1  # its channel
_ENOUGH_SECONDS = 2.0  # of speech; less may be a cough, or the loudspeaker before its echo is known


class Host:
    """Names one speaker, once: the first who says enough on the microphone. Others in the room keep their labels."""

    def __init__(self, name: str, indexer: LiveIndexer, logged: Timeline) -> None:
        self._name, self._indexer = name, indexer
        self._done = not _named(logged).isdisjoint(_at_microphone(logged))

    def follow(self, events: Sequence[Event], timeline: Timeline) -> list[Event]:
        """The events that name the speaker, if the time has come. The timeline has applied these `events`."""
        heard = any(isinstance(event, Turn) and event.channel == MICROPHONE for event in events)
        if heard and (speaker := self._unnamed(timeline, _ENOUGH_SECONDS)):
            with suppress(IndexerError):  # the speaker is not established yet, or the indexer has finished
                named, self._done = self._indexer.name(speaker, self._name), True
                return named
        return []

    def finish(self, timeline: Timeline) -> list[Event]:
        """Once the last turns are in, any amount of speech will do."""
        speaker, self._done = self._unnamed(timeline, 0.0), True
        if not speaker:
            return []
        turns = [replace(turn, name=self._name) for turn in timeline.unedited().turns if turn.speaker == speaker]
        return [Speaker(speaker, "named", self._name, channel=MICROPHONE), *turns]

    def _unnamed(self, timeline: Timeline, least_seconds: float) -> str | None:
        """The main speaker at the microphone, unless the user has typed a name for them."""
        if self._done:
            return None
        talk = {speaker: timeline.totals[speaker].seconds for speaker in _at_microphone(timeline)}
        if not talk or max(talk.values()) < least_seconds:
            return None
        speaker = max(talk, key=lambda who: (timeline.name_of(who) == self._name, talk[who]))
        self._done = speaker in _named(timeline)
        return None if self._done else speaker


def _at_microphone(timeline: Timeline) -> list[str]:
    return [speaker for speaker, channel in main_channels(timeline.turns).items() if channel == MICROPHONE]


def _named(timeline: Timeline) -> set[str | None]:
    """Those whom the user has named, during a run or afterwards."""
    edited = {edit.speaker for edit in timeline.edits if edit.action == "name"}
    return edited | {news.speaker for news in timeline.news if news.state == "named"}
