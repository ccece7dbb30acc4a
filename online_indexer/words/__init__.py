"""What was said: speech recognition, live and afterwards, and other programs' transcripts."""

LIVE_MODEL = "base"
FILE_MODEL = "small"
