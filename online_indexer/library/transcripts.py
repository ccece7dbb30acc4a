"""Joining words to voices: which recording a transcript is of, and which of its speakers are enrolled people."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PureWindowsPath

import numpy as np

from online_indexer.library.spans import seconds_in, seconds_in_both
from online_indexer.roster.identifier import LEAST_SECONDS
from online_indexer.roster.known_voices import KnownVoices
from online_indexer.store.recordings import Archive, Entry
from online_indexer.store.speakers import Appearance, IndexedSpeakers, appearances_in
from online_indexer.store.transcripts import Transcript, TranscriptReader, Transcripts, TranscriptSpeaker

SAME_LENGTH_SECONDS = 1.0  # codecs pad by less than this
SHORTFALL_SECONDS = 5.0  # a killed run's recording may lack its last buffers
LEAST_PAUSE_SECONDS = 0.5  # in all, for a recording's pauses to be evidence
# How much speech a log may have in a recording's pauses, as a share of what an unrelated log would have:
IN_PAUSES_IF_LIKELY, IN_PAUSES_OTHERWISE = 0.8, 0.5

OWN_SHARE = 0.7  # of a transcript's speaker that must lie in a voice's turns, for them to get its name
REACH_SECONDS = 1.0  # from a turn, within which a word of its speaker belongs to it


def link_transcripts(library: Path) -> None:
    """Link each transcript that has no recording yet to the indexed one that it was made of, if there is one."""
    transcripts = Transcripts(library)
    if not (unlinked := [each for each in transcripts.listed() if not each.recording]):
        return
    by_digest, by_stem = defaultdict(list), defaultdict(list)
    for entry in Archive(library).listed():
        by_digest[entry.digest].append(entry)
        by_stem[entry.path.stem.casefold()].append(entry)
    links = {}
    for each in unlinked:
        stems = {each.path.stem.casefold(), PureWindowsPath(each.source).stem.casefold()}
        namesakes = [entry for stem in sorted(stems) for entry in by_stem[stem]]
        if not each.is_log:
            found = [entry for entry in namesakes if (entry.path, entry.stamp[1:]) == (each.path, each.stamp[1:])]
        elif not (found := by_digest[each.digest] if each.digest else []):
            found = [entry for entry in namesakes if _fits(library, each, entry)]
        if found:
            links[each.path] = max(found, key=lambda entry: _nearness(entry.path, each.path)).path
    if links:
        transcripts.link(links)


def _nearness(one: Path, other: Path) -> int:
    """How many folders the two have in common."""
    return len({*one.parents} & {*other.parents})


def _fits(library: Path, log: Transcript, recording: Entry) -> bool:
    """Whether a recording of the right name is the log's: it is long enough, and pauses where the log does."""
    if not 0 < log.duration <= recording.duration + SHORTFALL_SECONDS:
        return False
    likely = abs(recording.duration - log.duration) <= SAME_LENGTH_SECONDS and not (log.digest and recording.digest)
    length = min(log.duration, recording.duration)
    logged = _joined(each.turns for each in Transcripts(library).speakers(log.path).values()).clip(0, length)
    heard = _joined(each.spans for each in appearances_in(library, recording.path)).clip(0, length)
    if (pauses := length - seconds_in(heard)) < LEAST_PAUSE_SECONDS:
        return likely
    in_pauses, by_chance = seconds_in(logged) - seconds_in_both(logged, heard), pauses * seconds_in(logged) / length
    return in_pauses <= by_chance * (IN_PAUSES_IF_LIKELY if likely else IN_PAUSES_OTHERWISE)


def name_speakers(library: Path, transcripts: Sequence[Transcript], engine: str, known: KnownVoices) -> None:
    """Store who the speakers of some linked transcripts are. `engine` and its model have indexed their recordings."""
    store, names = Transcripts(library), {}
    for transcript in transcripts:
        with IndexedSpeakers.reading(library, engine, known.voices) as indexed:
            voices = [each for each in indexed.appearances(transcript.recording) if each.seconds >= LEAST_SECONDS]
            found = known.identify(list(indexed.voiceprints(voices)[:, None]))
        turns = defaultdict(list)
        for voice, (name, _) in zip(voices, found, strict=True):
            if name:
                turns[name].append(voice.spans)
        people = {name: _joined(own) for name, own in turns.items()}
        names[transcript.path] = _names_of(store.speakers(transcript.path), people)
    if names:
        store.name(names)


def _names_of(speakers: Mapping[int, TranscriptSpeaker], people: Mapping[str, np.ndarray]) -> dict[int, str | None]:
    """A name in the log stays, and goes to nobody else. A speaker must have most of a person's turns to be them."""
    names: dict[int, str | None] = dict.fromkeys(speakers)
    logged = {speaker.name.casefold() for speaker in speakers.values() if speaker.name}
    for name, turns in people.items():
        for row, speaker in speakers.items():
            shared = seconds_in_both(speaker.turns, turns)
            is_them = shared >= OWN_SHARE * seconds_in(speaker.turns) and shared > seconds_in(turns) / 2
            if is_them and not speaker.name and name.casefold() not in logged:
                names[row] = name
    return names


def words_in_turns(reader: TranscriptReader, voice: Appearance) -> Sequence[str | None]:
    """What an indexed speaker said in each of their turns; None for each if their recording has no transcript.

    The transcript says whose each word is, so that words of others who talk at the same time are left out.
    """
    if not (speakers := reader.speakers_in(Path(voice.recording))):
        return [None] * len(voice.turns)
    spans, texts, middles = voice.spans, list[str](), list[float]()
    for row, speaker in speakers.items():
        if seconds_in_both(speaker.turns, spans) > min(seconds_in(speaker.turns), voice.seconds) / 2:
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


def _joined(spans: Iterable[Sequence[tuple[float, float]] | np.ndarray]) -> np.ndarray:
    return np.concatenate([np.empty((0, 2)), *(np.reshape(each, (-1, 2)) for each in spans)])
