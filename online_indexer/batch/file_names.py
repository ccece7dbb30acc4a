"""Naming speakers after their files, when each file of a recording is one person's track."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from online_indexer.events import Event, Speaker, Turn
from online_indexer.output.edits import MAX_NAME
from online_indexer.output.names import one_line
from online_indexer.output.timeline import Timeline
from online_indexer.output.turns import main_channels


def named_after_files(events: Sequence[Event], stems: Sequence[str]) -> list[Event]:
    """The events, in which a channel's only speaker has the name of its file, unless the library knows them.

    A name that is a label, or that another file or speaker has too, would only mislead.
    """
    timeline, names = Timeline(events), [one_line(stem)[:MAX_NAME] for stem in stems]
    uses = Counter(name.casefold() for name in [*names, *filter(None, map(timeline.name_of, timeline.totals))])
    channels, speakers_on = main_channels(timeline.turns), defaultdict(list)
    for speaker in timeline.totals:
        speakers_on[channels.get(speaker) if len(stems) > 1 else 1].append(speaker)
    news = {}
    for channel, name in enumerate(names, start=1):
        if len(speakers_on[channel]) == 1 and uses[name.casefold()] == 1 and not re.fullmatch(r"(S\d+)?", name, re.I):
            (speaker,) = speakers_on[channel]
            if not timeline.name_of(speaker):
                news[speaker] = Speaker(speaker, "named", name, channel=channels.get(speaker))
    renamed = [
        replace(event, name=news[event.speaker].name) if isinstance(event, Turn) and event.speaker in news else event
        for event in events
    ]
    return [*renamed, *news.values()]
