"""Time inside the indexer is a count of 10 ms frames of 16 kHz audio."""

RATE = 16_000
FRAME = 160  # samples
FRAME_RATE = RATE // FRAME


def to_frames(seconds: float) -> int:
    return round(seconds * FRAME_RATE)


def to_seconds(frames: int) -> float:
    return int(frames) / FRAME_RATE
