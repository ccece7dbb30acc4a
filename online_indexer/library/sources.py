"""Finding the indexed recordings that each transcript was made of."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

import numpy as np

from online_indexer.batch.digests import digests_agree, without_checksum
from online_indexer.batch.matching import SAME_LENGTH_SECONDS, SHORTFALL_SECONDS
from online_indexer.library.spans import joined, seconds_in, seconds_in_both
from online_indexer.store.recordings import Archive, Entry
from online_indexer.store.speakers import appearances_in
from online_indexer.store.transcripts import Track, Transcript, Transcripts

LEAST_PAUSE_SECONDS = 0.5  # in all, for a recording's pauses to be evidence
# How much speech a log may have in a recording's pauses, as a share of what an unrelated log would have:
IN_PAUSES_IF_LIKELY, IN_PAUSES_OTHERWISE = 0.8, 0.5
LEAST_HEARD = 0.5  # the share of a log's speech that a file with its digest and another name must have


def link_transcripts(library: Path) -> None:
    """Link each transcript to the indexed recordings that it was made of, where it has none or only a missing one."""
    store, recordings, changed = Transcripts(library), _Recordings(library), []
    for transcript in store.listed():
        tracks = tuple(track._replace(recording=recordings.of_track(transcript, track)) for track in transcript.tracks)
        linked = transcript._replace(recording=recordings.of_whole(transcript), tracks=tracks)
        if linked != transcript:
            changed.append(linked)
    if changed:
        store.link(changed)


class _Recordings:
    def __init__(self, library: Path) -> None:
        self._library = library
        self._by_digest: dict[str, list[Entry]] = defaultdict(list)
        self._by_stem: dict[str, list[Entry]] = defaultdict(list)
        for entry in Archive(library).listed():
            self._by_digest[without_checksum(entry.digest)].append(entry)
            self._by_stem[_stem(entry.path.name)].append(entry)

    def of_whole(self, transcript: Transcript) -> Path | None:
        """For a log of several files, this is a mix of them that has the log's own name."""
        if not transcript.is_log:
            same_file = transcript.path, transcript.stamp[1:]
            namesakes = self._by_stem[_stem(transcript.path.name)]
            return next((each.path for each in namesakes if (each.path, each.stamp[1:]) == same_file), None)
        stems = {_stem(transcript.path.name), _stem(transcript.source)} - {
            _stem(each.name) for each in transcript.tracks
        }
        return self._best(transcript, None, transcript.digest, sorted(stems), transcript.recording)

    def of_track(self, log: Transcript, track: Track) -> Path | None:
        return self._best(log, track.channel, track.digest, [_stem(track.name)], track.recording)

    def _best(
        self, log: Transcript, channel: int | None, digest: str, stems: Sequence[str], linked: Path | None
    ) -> Path | None:
        """A file that is there comes before a missing one, and then one with the right digest, name and folder."""
        if linked and linked.exists():
            return linked
        alike = [entry for entry in self._by_digest[without_checksum(digest)] if digests_agree(entry.digest, digest)]
        # In older logs, tracks of one length that are silent in the middle have the same digest.
        found = [each for each in alike if _stem(each.path.name) in stems or self._has_the_speech(each, log, channel)]
        if not any(entry.path.exists() for entry in found):
            namesakes = (entry for stem in stems for entry in self._by_stem[stem])
            found += [entry for entry in namesakes if self._fits(entry, log, channel, digest)]

        def rank(entry: Entry) -> tuple[bool, bool, bool, bool, int]:
            path, shared_folders = entry.path, len({*entry.path.parents} & {*log.path.parents})
            return path.exists(), path == linked, entry in alike, _stem(path.name) in stems, shared_folders

        return max(found, key=rank).path if found else linked

    def _has_the_speech(self, recording: Entry, log: Transcript, channel: int | None) -> bool:
        logged, heard = self._speech(recording, log, channel)
        return seconds_in_both(logged, heard) >= LEAST_HEARD * seconds_in(logged)

    def _fits(self, recording: Entry, log: Transcript, channel: int | None, digest: str) -> bool:
        """Whether a recording of the right name is the log's: it is long enough, and pauses where the log does."""
        logged, heard = self._speech(recording, log, channel)
        needed = logged.max(initial=0) if channel else log.duration  # a track may end before the others
        if not 0 < needed <= recording.duration + SHORTFALL_SECONDS:
            return False
        likely = abs(recording.duration - log.duration) <= SAME_LENGTH_SECONDS and not (digest and recording.digest)
        length = min(log.duration, recording.duration)
        logged, heard = logged.clip(0, length), heard.clip(0, length)
        if (pauses := length - seconds_in(heard)) < LEAST_PAUSE_SECONDS:
            return likely
        in_pauses = seconds_in(logged) - seconds_in_both(logged, heard)
        by_chance = pauses * seconds_in(logged) / length
        return in_pauses <= by_chance * (IN_PAUSES_IF_LIKELY if likely else IN_PAUSES_OTHERWISE)

    def _speech(self, recording: Entry, log: Transcript, channel: int | None) -> tuple[np.ndarray, np.ndarray]:
        """The turns of the log, or of one of its channels, and those of the recording."""
        speakers = Transcripts(self._library).speakers(log.path).values()
        return (
            joined(each.turns for each in speakers if channel in (None, each.channel)),
            joined(each.spans for each in appearances_in(self._library, recording.path)),
        )


def _stem(file_name: str) -> str:
    return PureWindowsPath(file_name).stem.casefold()
