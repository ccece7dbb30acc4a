"""`--me`: giving the user's name to the speaker at the microphone."""

from collections.abc import Sequence
from contextlib import suppress

from online_indexer.events import Event, Turn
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
        on_microphone = {who for who, channel in main_channels(logged.turns).items() if channel == MICROPHONE}
        self._done = any(news.state == "named" and news.speaker in on_microphone for news in logged.news)

    def follow(self, events: Sequence[Event], timeline: Timeline, last: bool = False) -> list[Event]:
        """The events that name the speaker, if the time has come. The `last` call takes any amount of speech."""
        if self._done or not (last or any(isinstance(each, Turn) and each.channel == MICROPHONE for each in events)):
            return []
        talk = {
            speaker: timeline.totals[speaker].seconds
            for speaker, channel in main_channels(timeline.turns).items()
            if channel == MICROPHONE
        }
        if not talk or (max(talk.values()) < _ENOUGH_SECONDS and not last):
            return []
        speaker = max(talk, key=lambda who: (timeline.name_of(who) == self._name, talk[who]))
        if any(news.state == "named" and news.speaker == speaker for news in timeline.news):
            self._done = True  # the user has typed a name already
            return []
        with suppress(IndexerError):  # the speaker is not established yet
            named, self._done = self._indexer.name(speaker, self._name), True
            return named
        return []
