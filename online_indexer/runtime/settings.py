"""What a user may choose, and the limits of each choice."""

from dataclasses import dataclass
from pathlib import Path

from online_indexer.runtime.errors import IndexerError

ENGINES = ("gmm", "hybrid", "neural")
FILE_USERS = {"model": ("gmm", "hybrid"), "segmenter": ("hybrid", "neural"), "embedder": ("neural",)}
MIN_LATENCY, MAX_LATENCY = 0.5, 10.0
MIN_SAMPLE_RATE, MAX_SAMPLE_RATE = 8_000, 384_000
MAX_CHANNELS = 64
MAX_SPEAKERS = 200


@dataclass(frozen=True)
class Settings:
    """The keyword arguments of `Indexer`, checked."""

    engine: str = "gmm"
    latency: float = 1.0
    speakers: int | None = None
    max_speakers: int | None = None
    model: Path | str | None = None
    segmenter: Path | str | None = None
    embedder: Path | str | None = None
    tuning: Path | str | None = None

    def __post_init__(self) -> None:
        if self.engine not in ENGINES:
            raise IndexerError(f"engine must be one of {', '.join(ENGINES)}, not {self.engine!r}")
        for name, users in FILE_USERS.items():
            if getattr(self, name) is not None and self.engine not in users:
                raise IndexerError(f"{name} is for the {' and '.join(users)} engine, not {self.engine}: leave it out")
        if not MIN_LATENCY <= self.latency <= MAX_LATENCY:
            raise IndexerError(f"latency must be from {MIN_LATENCY} to {MAX_LATENCY:g} seconds, not {self.latency}")
        for name, count in (("speakers", self.speakers), ("max_speakers", self.max_speakers)):
            if count is not None and not 1 <= count <= MAX_SPEAKERS:
                raise IndexerError(f"{name} must be from 1 to {MAX_SPEAKERS}, not {count}")
        if self.speakers and self.max_speakers and self.speakers > self.max_speakers:
            raise IndexerError(f"speakers ({self.speakers}) must not exceed max_speakers ({self.max_speakers})")
