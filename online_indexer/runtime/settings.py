"""What a user may choose, and the limits of each choice."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

from online_indexer.runtime.errors import IndexerError

ENGINES = ("gmm", "hybrid", "neural")  # that every command takes
LIVE_ENGINES = (*ENGINES, "classic")  # that follow a live stream
CHANNEL_MODES = ("auto", "separate", "mix")
MIN_LATENCY, MAX_LATENCY = 0.5, 10.0
MIN_SAMPLE_RATE, MAX_SAMPLE_RATE = 8_000, 384_000
MAX_CHANNELS = 64
MAX_SPEAKERS = 200

_ENGINES_BY_FILE = {
    "model": ("gmm", "hybrid", "classic"),
    "segmenter": ("hybrid", "neural"),
    "embedder": ("neural",),
    "tuning": ENGINES,
}


def refuse_classic(engine: str | None, job: str) -> None:
    """For the jobs that the paper's system does not do. `job` completes the words "it cannot"."""
    if engine == "classic":
        raise IndexerError(f"the classic engine cannot {job}: use another engine, such as gmm")


@dataclass(frozen=True, kw_only=True)
class ModelFiles:
    """The user's own files, which take the place of an engine's default ones."""

    model: Path | str | None = None
    segmenter: Path | str | None = None
    embedder: Path | str | None = None
    tuning: Path | str | None = None

    @property
    def files(self) -> dict[str, Any]:
        """The paths that were given, as keyword arguments."""
        return {name: path for name in MODEL_FILES if (path := getattr(self, name)) is not None}

    def with_absolute_paths(self) -> Self:
        """The same choice, for a process that may run in another folder."""
        paths: dict[str, Any] = {name: Path(path).absolute() for name, path in self.files.items()}
        return replace(self, **paths)


MODEL_FILES = tuple(field.name for field in fields(ModelFiles))


@dataclass(frozen=True)
class Settings(ModelFiles):
    """The arguments of `Indexer`, checked."""

    engine: str = "gmm"
    latency: float = 1.0
    speakers: int | None = None
    max_speakers: int | None = None
    channel_mode: str = "auto"
    max_speakers_per_channel: int | None = None

    def __post_init__(self) -> None:
        for name, choices in (("engine", LIVE_ENGINES), ("channel_mode", CHANNEL_MODES)):
            if (choice := getattr(self, name)) not in choices:
                raise IndexerError(f"{name} must be one of {', '.join(choices)}, not {choice!r}")
        for name in self.files:
            if self.engine not in (users := _ENGINES_BY_FILE[name]):
                listed = " and ".join(filter(None, [", ".join(users[:-1]), users[-1]]))
                raise IndexerError(f"{name} is for the {listed} engine, not {self.engine}: leave it out")
        if not MIN_LATENCY <= self.latency <= MAX_LATENCY:
            raise IndexerError(f"latency must be from {MIN_LATENCY} to {MAX_LATENCY:g} seconds, not {self.latency}")
        for name in ("speakers", "max_speakers", "max_speakers_per_channel"):
            if (count := getattr(self, name)) is not None and not 1 <= count <= MAX_SPEAKERS:
                raise IndexerError(f"{name} must be from 1 to {MAX_SPEAKERS}, not {count}")
        if self.speakers and self.max_speakers and self.speakers > self.max_speakers:
            raise IndexerError(f"speakers ({self.speakers}) must not exceed max_speakers ({self.max_speakers})")
        if self.speakers:
            refuse_classic(self.engine, "find a given number of speakers, only keep to a maximum")
        if self.channel_mode == "separate" or self.max_speakers_per_channel:
            refuse_classic(self.engine, "keep channels apart")

    @property
    def stream_options(self) -> dict[str, Any]:
        """The choices that each stream makes for itself, as keyword arguments. The others belong to the engine."""
        return {name: value for name, value in vars(self).items() if name not in ("engine", *MODEL_FILES)}


def flag_of(name: str) -> str:
    """The command line's option for a setting."""
    return "--mono" if name == "channel_mode" else f"--{name.replace('_', '-')}"
