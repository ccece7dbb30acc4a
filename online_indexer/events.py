"""What the indexer, the recogniser and the user say. Times are seconds from the start of the stream.

A `channel` is counted from 1. It is None for mono audio, and for channels that were mixed.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

LOG_FORMAT = 3
INTERRUPTED = "the run was interrupted"  # the reason of the gap with which a resumed run reopens its log


@dataclass(frozen=True, slots=True)
class Start:
    """The first line of a log. The indexer has no clock, so whoever opens the stream says this."""

    type: Literal["start"] = field(default="start", init=False)
    format: int
    started_at: str
    source: str
    engine: str
    settings: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Label:
    """The live answer for a moment of speech: said once, within the latency, and never taken back."""

    type: Literal["label"] = field(default="label", init=False)
    start: float
    end: float
    speaker: str
    provisional: bool
    confidence: float = 0.0  # the probability that `speaker` is right; a log of format 2 has none
    name: str | None = None  # only on a label that is not provisional
    channel: int | None = None


@dataclass(frozen=True, slots=True)
class Turn:
    """A stretch of one person's speech. A later turn with the same `id` replaces it."""

    type: Literal["turn"] = field(default="turn", init=False)
    id: int
    start: float
    end: float
    speaker: str
    name: str | None
    confidence: float
    channel: int | None = None


@dataclass(frozen=True, slots=True)
class Speaker:
    """News about a voice. `name` holds from here on and for its earlier turns; `into` goes with `merged`."""

    type: Literal["speaker"] = field(default="speaker", init=False)
    speaker: str
    state: Literal["established", "recognised", "named", "merged"]
    name: str | None = None
    into: str | None = None
    channel: int | None = None  # the one that they speak on most


@dataclass(frozen=True, slots=True)
class Gap:
    """Audio that was lost or not listened to. Later times stay true."""

    type: Literal["gap"] = field(default="gap", init=False)
    start: float
    end: float
    reason: str
    channel: int | None = None  # if only this one was lost, while the others went on


@dataclass(frozen=True, slots=True)
class End:
    """The indexer's last event: seconds of stream and of talk, and the number of speakers and turns.

    Whoever opened the stream sets `cut_short` to the cause if the run stopped before its source was over.
    """

    type: Literal["end"] = field(default="end", init=False)
    duration: float
    speech: float
    speakers: int
    turns: int
    cut_short: str | None = None


@dataclass(frozen=True, slots=True)
class Word:
    """A recognised word. `text` begins with a space if one parts it from the word before. The turns say whose it is."""

    type: Literal["word"] = field(default="word", init=False)
    start: float
    end: float
    text: str
    channel: int | None = None
    language: str | None = None  # such as "en", if the recogniser says


@dataclass(frozen=True, slots=True)
class Unrecognised:
    """Speech in which the recogniser found no words, or that it never got to decode."""

    type: Literal["unrecognised"] = field(default="unrecognised", init=False)
    start: float
    end: float
    channel: int | None = None


@dataclass(frozen=True, slots=True)
class Transcript:
    """The words that follow were added afterwards, from `source`, and take the place of any before."""

    type: Literal["transcript"] = field(default="transcript", init=False)
    source: str
    format: int = LOG_FORMAT  # the log's first line may be older


@dataclass(frozen=True, slots=True)
class Edit:
    """A user's correction, which holds over whatever the machine said. `output.edits` makes valid ones.

    name: `speaker` is called `name`.
    merge: `speaker` becomes `into`.
    assign: from `start` to `end`, the speech of `speaker`, or of everyone, goes to `into`, who is new with a `name`.
    text: from `start` to `end`, the words of `speaker`, or of everyone, become `text`.
    date: the meeting took place at `text`, in ISO 8601; if that is empty, its date is unknown.
    undo: the last correction that still holds is taken back.
    """

    type: Literal["edit"] = field(default="edit", init=False)
    action: Literal["name", "merge", "assign", "text", "date", "undo"]
    speaker: str | None = None
    into: str | None = None
    name: str | None = None
    start: float = 0.0
    end: float = 0.0
    text: str | None = None
    format: int = LOG_FORMAT  # the log's first line may be older
    continues: bool = False  # it is one correction with the edit before it, as in a find-and-replace


Event = Start | Label | Turn | Speaker | Gap | End | Word | Unrecognised | Transcript | Edit


@dataclass(frozen=True, slots=True)
class Status:
    """The method at work, for a screen to show. It is read from `Indexer.status`, and is not an event."""

    time: float = 0.0
    change_score: float | None = None  # None while there is too little speech to compare
    change_threshold: float = 0.0
    pool: tuple[float, ...] = ()  # how far the pool has come towards a new speaker, from 0 to 1; () if it is empty
