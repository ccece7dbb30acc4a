"""The library as programs and the commands use it: enrolling, identifying, indexing, finding and searching."""

import math
from collections import Counter
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from online_indexer.batch.folders import given_paths
from online_indexer.batch.recording import AudioInput
from online_indexer.embedding.voice_model import VoiceModel
from online_indexer.embedding.voiceprints import Statistics, together, voiceprint
from online_indexer.engine import Engine, load_voices
from online_indexer.library import finding, searching
from online_indexer.library.channels import channel_in
from online_indexer.library.finding import Findings, why_left_out
from online_indexer.library.recurring import Recurring, appearances_of, recurring, speaker_with_id, spoken_alone
from online_indexer.library.scoring import DEFAULT, scorer
from online_indexer.library.speech import Audio, logged_speech, longest, read_speech, speech_of, stretch, utterance_of
from online_indexer.library.transcripts import name_speakers
from online_indexer.pipeline.clips import clip_statistics
from online_indexer.roster.known_voices import Identification, KnownVoices
from online_indexer.roster.tuning import read_tuning
from online_indexer.runtime.clock import RATE
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.settings import ModelFiles, Settings, refuse_classic
from online_indexer.store.database import library_path
from online_indexer.store.people import Enrolment, People, Person, clean_name
from online_indexer.store.recordings import Archive, Entry
from online_indexer.store.speakers import IndexedSpeakers
from online_indexer.store.transcripts import Transcript, Transcripts
from online_indexer.words import FILE_MODEL, WordOptions

if TYPE_CHECKING:
    from online_indexer.library.updating import Indexed

LEAST_SOUGHT = 2.0  # seconds of speech to search with
LEAST_UTTERANCE, LEAST_VOICE = 1.5, 0.75  # seconds of audio to identify, and of speech in it for a name
RECURRING_SOURCES, RECURRING_SECONDS = 4, 30.0  # the recordings that a recurring voice is enrolled from, and of each


class Enrolled(NamedTuple):
    person: Person
    left_out: list[str]  # the recordings that hold no speech


class Library:
    """Known voices, recordings and words. Nothing is held open, and only `enroll` and `index` create the file."""

    def __init__(
        self,
        path: Path | str | None = None,
        engine: str | None = None,
        *,
        model: Path | str | None = None,
        segmenter: Path | str | None = None,
        embedder: Path | str | None = None,
        tuning: Path | str | None = None,
    ) -> None:
        """Without a path it is the user's own. Without an engine, `index` and `find` use the one that indexed most."""
        self.path = library_path(path)
        self._engine = engine
        self._own = ModelFiles(model=model, segmenter=segmenter, embedder=embedder, tuning=tuning)
        self._people, self._archive = People(self.path), Archive(self.path)
        self._transcripts = Transcripts(self.path)
        self._loaded: dict[str, VoiceModel] = {}
        self._known_voices: tuple[object, KnownVoices] | None = None  # with the enrolments that they were made of
        Settings(engine or Settings.engine)  # an unknown engine is refused now
        refuse_classic(engine, "work with a library")

    def __fspath__(self) -> str:
        return str(self.path)

    def check(self) -> None:
        """Raise now if the models do not load, or if the file exists and cannot be used."""
        self._voices(self._enrolling())
        if self.path.exists():
            self.people()

    def enroll(
        self,
        name: str,
        *audio: Audio,
        sample_rate: int = RATE,
        start: float | None = None,
        end: float | None = None,
        log: Path | str | None = None,
        speaker: str | None = None,
        recurring: str | None = None,
        force: bool = False,
        on_fault: Callable[[str], None] | None = None,
    ) -> Enrolled:
        """Add the speech in some files or arrays to a person, who may be new. If any is refused, nothing is stored.

        `start` and `end` take part of one recording, and `log` and `speaker` one speaker of it. `recurring` takes
        the voice of that ID instead of any audio. Speech that sounds like several people or like someone else, or
        a recording that is not the log's, is taken only with `force`. `on_fault` gets a message for each recording
        that could not be read whole.
        """
        name, spans = clean_name(name), stretch(start, end)
        if recurring is not None:
            if audio or (log, speaker, start, end) != (None,) * 4:
                raise IndexerError("--recurring finds the speech itself: give only the NAME with it")
            return self._enrol_recurring(name, recurring, force)
        if (log is None) != (speaker is None):
            raise IndexerError("--log and --speaker go together, as in --log meeting.jsonl --speaker S2")
        if (log and not audio) or (not log and len(audio) != 1 and (start, end) != (None, None)):
            raise IndexerError("--start, --end and --log describe one recording: give exactly one AUDIO")
        if log is None or speaker is None:
            recordings = [(_title(each), speech_of(each, sample_rate, spans)) for each in audio]
        elif len(paths := [each for each in audio if isinstance(each, str | Path)]) == len(audio):
            recordings = [(" + ".join(map(str, paths)), logged_speech(log, speaker, paths, *spans[0], force=force))]
        else:
            raise IndexerError("a log goes with a file: give the path of the recording that it was made of")
        for _, speech in recordings:
            if speech.fault and on_fault:
                on_fault(speech.fault)
        settings = self._enrolling()
        voices = self._voices(settings)
        if not force:
            from online_indexer.library.vetting import vet

            vet(name, recordings, self._known(name, voices), voices, settings)
        person = self._people.enrol(name, [speech for _, speech in recordings], voices)
        self.refresh()
        return Enrolled(person, [title for title, speech in recordings if not speech.seconds])

    def people(self) -> list[Person]:
        return self._people.listed()

    def enrolments(self, name: str) -> list[Enrolment]:
        return self._people.enrolments(name)

    def rename(self, name: str, new_name: str) -> None:
        self._people.rename(name, new_name)
        self._name_transcripts()

    def forget(self, name: str, enrolment: int | None = None) -> None:
        """Erase a person, or only the enrolment of that number. The name goes with their last enrolment."""
        self._people.forget(name, enrolment)
        self._name_transcripts()

    def refresh(self) -> int:
        """Store the voiceprints that this engine and model lack, and say how many. Transcripts get their names."""
        made = self._people.refresh(self._voices(self._enrolling()))
        self._name_transcripts()
        return made

    def identify(self, audio: Audio, sample_rate: int = RATE) -> Identification:
        """Who of the enrolled people speaks in a file or an array of 1.5 s or more. The name is None if unsure."""
        samples = utterance_of(audio, sample_rate)
        if len(samples) < (LEAST_UTTERANCE - 0.01) * RATE:  # resampling may lose a few samples
            raise IndexerError(f"{_title(audio)} is {len(samples) / RATE:.2f} s long: give {LEAST_UTTERANCE} s or more")
        voices, enrolments = self._voices(self._enrolling()), self._people.version()
        if not self._known_voices or self._known_voices[0] != enrolments:
            self._known_voices = enrolments, KnownVoices.of(voices, self._people.voiceprints(voices))
        if (speech := clip_statistics(voices, samples)).seconds < LEAST_VOICE:
            return Identification(None, -math.inf)
        return self._known_voices[1].identify([voiceprint(voices, speech)[None]])[0]

    def index(
        self,
        *paths: Path | str,
        jobs: int = 1,
        scheduler: str | None = None,
        progress: "Callable[[Indexed, int], object] | None" = None,
        transcribe: bool = False,
        asr_model: Path | str | None = None,
        language: str | None = None,
        vocabulary: str | None = None,
    ) -> "Indexed":
        """Index recordings, logs and folders, by default those indexed before.

        It skips what is unchanged, and goes on past bad files. With `transcribe`, recordings get their words too.
        After each file, `progress` gets the outcome so far and the number of files that were due.
        """
        from online_indexer.library.updating import Update  # joblib is slow to import

        if jobs < 1:
            raise IndexerError(f"jobs must be 1 or more, not {jobs}")
        update, engine = Update(self.path, given_paths(paths), jobs, scheduler, progress), None
        if update.recordings:
            engine = Engine.of(self._settings(self._archive.usual_engine() if self.path.exists() else None))
            self._loaded[engine.name] = engine.voices
        elif transcribe:
            raise IndexerError("--transcribe needs recordings: add words to a log with `online-indexer transcribe`")
        model = str(Path(asr_model).absolute() if asr_model and Path(asr_model).is_dir() else asr_model or FILE_MODEL)
        update.run(engine, WordOptions(model, language, vocabulary) if transcribe else None)
        if self.path.exists():
            if engine:
                self._people.refresh(engine.voices)
            self._name_transcripts()
        return update.outcome

    def recordings(self) -> list[Entry]:
        return self._archive.listed()

    def transcripts(self) -> list[Transcript]:
        """The indexed logs, and the recordings that `index` has transcribed."""
        return self._transcripts.listed()

    def remove(self, *paths: Path | str) -> int:
        """Erase the voices and words of files, or of all under some folders, and say of how many. The files stay."""
        return sum(self._archive.remove(given_paths(paths)))

    def search(self, text: str, speaker: str | None = None, limit: int | None = searching.LIMIT) -> searching.Matches:
        """The sentences that hold a phrase, by recording and time. `speaker` is a name or a label."""
        return searching.search(self.path, text, speaker, limit)

    def find(
        self,
        name: str | None = None,
        *,
        like: Audio | None = None,
        sample_rate: int = RATE,
        start: float | None = None,
        end: float | None = None,
        metric: str = DEFAULT,
        threshold: float | None = None,
        on_fault: Callable[[str], None] | None = None,
    ) -> Findings:
        """The turns of an enrolled person, or of whoever speaks in the file or array `like`, best first."""
        if (name is None) == (like is None):
            raise IndexerError("say whom to find: either a NAME, or --like AUDIO")
        if like is None and (start, end) != (None, None):
            raise IndexerError("--start and --end take part of the --like clip: leave them out")
        if threshold is not None and math.isnan(threshold):
            raise IndexerError("--threshold must be a number")
        settings = self._searching()
        voices = self._voices(settings)
        if like is None:
            (target,) = self._people.statistics(voices, name).values()
        else:
            speech = speech_of(like, sample_rate, stretch(start, end))
            if speech.fault and on_fault:
                on_fault(speech.fault)
            target = clip_statistics(voices, speech.samples)
            if target.seconds < LEAST_SOUGHT:
                raise IndexerError(
                    f"{_title(like)} has only {target.seconds:.1f} s of speech: "
                    f"give a clip with {LEAST_SOUGHT:g} s or more"
                )
        findings = finding.find(self.path, settings.engine, voices, scorer(voices, target, metric), threshold)
        if not findings.searched:
            raise IndexerError(findings.why_left_out)
        return findings

    def recurring(self) -> Recurring:
        """The voices that speak in more than one indexed recording, whether or not they are enrolled."""
        settings = self._searching()
        voices = self._voices(settings)
        found = recurring(self.path, settings.engine, voices, self._people.voiceprints(voices))
        if not found.searched:
            raise IndexerError(why_left_out(found.left_out, found.engine))
        return found

    def _enrol_recurring(self, name: str, voice: str, force: bool) -> Enrolled:
        """From the sample's recording and the most typical others, as far as their files are as they were indexed."""
        from online_indexer.library.vetting import is_someone_else

        speaker = speaker_with_id(self.path, voice)
        engine = speaker.engine
        if self._engine not in (None, engine):
            raise IndexerError(f"{speaker.id} was found by the {engine} engine: leave out --engine")
        voices = self._voices(self._settings(engine))
        readable = (each for each in appearances_of(self.path, voices, speaker) if each.file == "unchanged")
        if not (sources := list(islice(readable, RECURRING_SOURCES))):
            raise IndexerError(
                f"enrolling needs the audio, and the recordings of {speaker.id}, such as {speaker.recording}, are "
                "missing or have changed: put them back, or index them again"
            )
        with IndexedSpeakers.reading(self.path, engine, voices) as indexed:
            spans = [longest(spoken_alone(indexed, each), RECURRING_SECONDS) for each in sources]
        channels = {entry.path: channel_in(entry.stamp) for entry in self.recordings() if entry.engine == engine}
        heard_as = [AudioInput(Path(each.recording), channels.get(Path(each.recording))) for each in sources]
        clips = list(map(read_speech, heard_as, spans))
        if not force and (known := self._known(name, voices)):
            heard = together(clip_statistics(voices, clip.samples) for clip in clips)
            if is_someone_else(voices, heard, together(known)):
                raise IndexerError(
                    f"{speaker.id} does not sound like the enrolled {name}: use another name, or insist with --force"
                )
        person = self._people.enrol(name, clips, voices)
        self._people.refresh(voices)
        self._name_transcripts()
        return Enrolled(person, [each.recording for each, clip in zip(sources, clips, strict=True) if not clip.seconds])

    def _name_transcripts(self) -> None:
        """Compare the enrolled people with the voices of the linked transcripts, where either has changed.

        Each needs the model that indexed its recording. If that cannot be had, `search` says so.
        """
        if not (waiting := self._transcripts.listed(to_name=True)):
            return
        entries = self.recordings()
        for engine, _ in Counter(entry.engine for entry in entries).most_common():
            try:
                voices = self._loaded.get(engine) or self._voices(self._suiting(engine))
            except IndexerError:
                continue
            comparable = {
                entry.path
                for entry in entries
                if (entry.engine, entry.stamp.fingerprint.split("+")[0]) == (engine, voices.fingerprint)
            }
            known = KnownVoices.of(voices, self._people.voiceprints(voices))
            name_speakers(self.path, [each for each in waiting if comparable & {*each.recordings}], engine, known)
            if not (waiting := [each for each in waiting if not comparable & {*each.recordings}]):
                return

    def _suiting(self, engine: str) -> Settings:
        """With the user's own voice model, if it is one for this engine."""
        if engine == "neural":
            return Settings(engine, embedder=self._own.embedder)
        return Settings(engine, model=self._own.model)

    def _known(self, name: str, voices: VoiceModel) -> list[Statistics]:
        """The statistics that are enrolled under a name, if any are."""
        if self.path.exists() and any(person.name.casefold() == name.casefold() for person in self.people()):
            return list(self._people.statistics(voices, name).values())
        return []

    def _settings(self, usual_engine: str | None = None) -> Settings:
        return Settings(self._engine or usual_engine or Settings.engine, **self._own.files).with_absolute_paths()

    def _searching(self) -> Settings:
        if (usual := self._archive.usual_engine()) is None:
            raise IndexerError(f"nothing is indexed in {self.path}: add recordings with `online-indexer index PATH`")
        return self._settings(usual)

    def _enrolling(self) -> Settings:
        """Without an engine it is the default one's, and a segmenter or an embedder is meant for the archive's."""
        return self._settings() if self._engine else Settings(model=self._own.model)

    def _voices(self, settings: Settings) -> VoiceModel:
        if settings.engine not in self._loaded:
            if settings.tuning:  # voiceprints do not depend on it, but a wrong one is refused as it is elsewhere
                read_tuning(settings.tuning, settings.engine)
            self._loaded[settings.engine] = load_voices(settings)
        return self._loaded[settings.engine]


def _title(audio: Audio) -> str:
    return str(audio) if isinstance(audio, str | Path) else "the audio"
