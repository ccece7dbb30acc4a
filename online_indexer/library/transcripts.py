"""Joining words to voices: who the speakers of a transcript are, and what an indexed voice said."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np

from online_indexer.library.spans import Spans, joined, seconds_in, seconds_in_both
from online_indexer.roster.identifier import LEAST_SECONDS
from online_indexer.roster.known_voices import KnownVoices
from online_indexer.store.speakers import Appearance, IndexedSpeakers
from online_indexer.store.transcripts import Transcript, TranscriptReader, Transcripts, TranscriptSpeaker

OWN_SHARE = 0.7  # of a transcript's speaker that must lie in a voice's turns, for them to get its name
REACH_SECONDS = 1.0  # from a turn, within which a word of its speaker belongs to it

Speakers = Mapping[int, TranscriptSpeaker]  # by their rows


def name_speakers(library: Path, transcripts: Sequence[Transcript], engine: str, known: KnownVoices) -> None:
    """Store who the speakers of some linked transcripts are. `engine` and its model have indexed their recordings."""
    store, names = Transcripts(library), {}
    for transcript in transcripts:
        turns = defaultdict(list)
        with IndexedSpeakers.reading(library, engine, known.voices) as indexed:
            for recording in transcript.recordings:
                voices = [each for each in indexed.appearances(recording) if each.seconds >= LEAST_SECONDS]
                found = known.identify(list(indexed.voiceprints(voices)[:, None]))
                for voice, (name, _) in zip(voices, found, strict=True):
                    if name:
                        turns[name].append(voice.spans)
        people = {name: joined(own) for name, own in turns.items()}
        names[transcript.path] = _people_among(store.speakers(transcript.path), people, known.names)
    if names:
        store.name(names)


def _people_among(
    speakers: Speakers, people: Mapping[str, np.ndarray], enrolled: Collection[str]
) -> dict[int, str | None]:
    """A speaker must have most of a person's turns to be them.

    A name in the log stays, and goes to nobody else. An automatic one stays only while someone is enrolled under it.
    """
    enrolled = {name.casefold() for name in enrolled}
    staying = {
        row: speaker.name.casefold()
        for row, speaker in speakers.items()
        if speaker.name and (not speaker.name_is_automatic or speaker.name.casefold() in enrolled)
    }
    names: dict[int, str | None] = dict.fromkeys(speakers)
    for name, turns in people.items():
        for row, speaker in speakers.items():
            is_them = _lies_in(speaker, turns) and seconds_in_both(speaker.turns, turns) > seconds_in(turns) / 2
            if is_them and row not in staying and name.casefold() not in staying.values():
                names[row] = name
    return names


def _lies_in(speaker: TranscriptSpeaker, turns: Spans) -> bool:
    return 0 < OWN_SHARE * seconds_in(speaker.turns) <= seconds_in_both(speaker.turns, turns)


def lend_names(library: Path) -> None:
    """The words that `index --transcribe` made of a recording get the names in its logs, which have no words."""
    store, logs, changed = Transcripts(library), defaultdict(list), {}
    listed = store.listed()
    for log in filter(lambda each: each.is_log, listed):
        for recording in log.recordings:
            logs[recording].append(log)
    for transcript in filter(lambda each: each.path in logs, listed):
        named = [each for log in logs[transcript.path] for each in store.speakers(log.path).values() if each.name]
        for row, speaker in store.speakers(transcript.path).items():
            lenders = (each for each in named if _lies_in(speaker, each.turns))
            lender = max(lenders, key=lambda each: _agreement(each.turns, speaker.turns), default=None)
            name = (lender.name, lender.name_is_automatic) if lender else (None, False)
            if name != (speaker.name, speaker.name_is_automatic):
                changed[row] = name
    if changed:
        store.lend(changed)


def words_in_turns(reader: TranscriptReader, voice: Appearance) -> Sequence[str | None]:
    """What an indexed speaker said in each of their turns; None for each if their recording has no transcript.

    The transcript says whose each word is, so that words of others who talk at the same time are left out. Of several
    transcripts, the newest is taken that has most of the voice's speech, as each may be of another channel.
    """
    spans, texts, middles = voice.spans, list[str](), list[float]()
    if not (choices := [_speakers_with(spans, each) for each in reader.speakers_in(Path(voice.recording))]):
        return [None] * len(spans)
    fitting = (
        own
        for own in choices
        if seconds_in_both(joined(each.turns for each in own.values()), spans) > voice.seconds / 2
    )
    for row in next(fitting, choices[0]):
        for paragraph in reader.paragraphs_of(row):
            texts += paragraph.word_texts
            middles += paragraph.middles
    times, said = np.array(middles), [list[str]() for _ in spans]
    nearest = np.searchsorted((spans[:-1, 1] + spans[1:, 0]) / 2, times)
    near = (spans[nearest, 0] - REACH_SECONDS <= times) & (times <= spans[nearest, 1] + REACH_SECONDS)
    order = np.flatnonzero(near)[times[near].argsort(kind="stable")]
    for word, turn in zip(order.tolist(), nearest[order].tolist(), strict=True):
        said[turn].append(texts[word])
    return ["".join(words).strip() for words in said]


def _speakers_with(spans: np.ndarray, speakers: Speakers) -> Speakers:
    """Those who have the voice with these turns. A transcript may have split it, so there can be several.

    The one who agrees best is taken first. Another counts only for the time in which none of those taken talks too.
    """
    taken, explained, seconds = {}, joined([]), seconds_in(spans)
    for row, speaker in sorted(speakers.items(), key=lambda item: -_agreement(item[1].turns, spans)):
        together = joined([explained, speaker.turns])
        gain = seconds_in_both(together, spans) - seconds_in_both(explained, spans)
        if gain > min(seconds_in(speaker.turns), seconds) / 2:
            taken[row], explained = speaker, together
    return taken


def _agreement(one: Spans, other: Spans) -> float:
    """The Dice coefficient."""
    return 2 * seconds_in_both(one, other) / (seconds_in(one) + seconds_in(other) or 1)
