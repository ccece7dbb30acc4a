"""The labelled recordings of a corpus, however its makers lay it out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from online_indexer.audio.file import AudioFile
from online_indexer.batch.folders import files_under, recordings_under
from online_indexer.evaluation.labels import Labels
from online_indexer.evaluation.rttm import Span, read_corpus_rttm, read_corpus_uem
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.files import real_path


@dataclass(frozen=True)
class Recording:
    """Audio with its reference labels. `name` is its path within the folder."""

    name: str
    audio: Path
    reference: list[Span]
    uem: list[tuple[float, float]] | None


def find_recordings(
    folder: Path, reference: Path | None = None, uem: Path | None = None, hypotheses: Path | None = None
) -> tuple[list[Recording], list[Path]]:
    """The recordings that have reference labels, and the audio files and unreadable folders that are left out.

    Labels are sought in the folder, unless `reference` or `uem` names a file or a folder of them. What a given `uem`
    does not mention is left out. Files under `hypotheses` are no references; to score those, the folder needs no
    audio, and each recording then has a path made from its name.
    """
    if not folder.is_dir():
        raise IndexerError(f"{folder} is not a folder: give one that holds recordings and their RTTMs")
    audio, rttms = recordings_under(folder), _label_files(reference, folder, ".rttm")
    left_out = [path for path in audio if path.is_dir()]
    audio = [path for path in audio if path not in left_out]
    if hypotheses and not reference:
        theirs = set(map(real_path, _label_files(hypotheses, folder, ".rttm")))
        rttms = [file for file in rttms if real_path(file) not in theirs]
    references = Labels(rttms, read_corpus_rttm, audio, "--reference")
    regions = Labels(_label_files(uem, folder, ".uem"), read_corpus_uem, audio, "--uem")
    names = {path: path.relative_to(folder).as_posix() for path in audio}
    if hypotheses and not audio:
        names = {file.parent / f"{name}.wav": name for name, file in references.names.items()}
    recordings = []
    for path, name in names.items():
        speech = references.of(path)
        scored = None if speech is None else regions.of(path)
        if speech is None or (uem and scored is None):
            left_out.append(path)
        else:
            recordings.append(_checked(Recording(name, path, speech, scored)))
    if not recordings:
        if unread := [path for path in left_out if path.is_dir()]:
            raise IndexerError(f"cannot read the folder {unread[0]}: check its permissions")
        cause = f" that {uem} mentions" if uem else ": talk.wav needs a talk.rttm, or an RTTM whose lines name talk"
        raise IndexerError(f"{folder} holds no labelled recording{cause}")
    return recordings, left_out


def find_hypotheses(path: Path, recordings: Sequence[Recording]) -> dict[str, list[Span]]:
    """Another system's answers, from one RTTM or a folder of them, by the names of the recordings that have one."""
    labels = Labels(_label_files(path, path, ".rttm"), read_corpus_rttm, (), "--hypotheses")
    found = {each.name: spans for each in recordings if (spans := labels.of(each.audio)) is not None}
    if not found:
        raise IndexerError(f"{path} has an answer for none of the recordings: name its RTTMs, or their lines, as those")
    return found


def _label_files(given: Path | None, folder: Path, suffix: str) -> list[Path]:
    if given and not given.is_dir():
        return [given]
    files = files_under(given or folder, suffix)
    if given and not files:
        raise IndexerError(f"{given} holds no {suffix} file: check the path")
    return files


def _checked(recording: Recording) -> Recording:
    """A UEM that misses the whole recording would give a DER of 0."""
    if recording.uem is None:
        return recording
    first = min((start for start, end in recording.uem if end > start), default=float("inf"))
    if any(span.end > first for span in recording.reference):
        return recording
    if recording.audio.exists():
        with AudioFile(recording.audio) as audio:
            if first < (audio.duration or sum(map(len, audio.blocks())) / audio.sample_rate):
                return recording
    raise IndexerError(f"the UEM of {recording.name} covers nothing of it: check that it is its own, and in seconds")
