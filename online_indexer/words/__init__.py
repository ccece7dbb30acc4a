"""What was said: speech recognition, live and afterwards, and other programs' transcripts."""

from dataclasses import dataclass

LIVE_MODEL = "base"
FILE_MODEL = "small"
LANGUAGE_CODE = "[a-z]{2,3}"  # a regular expression


@dataclass(frozen=True)
class WordOptions:
    """What the user may choose about speech recognition."""

    model: str  # a folder, a size or a hub name
    language: str | None = None  # None to detect each speaker's
    vocabulary: str | None = None  # names and terms, with commas between them
