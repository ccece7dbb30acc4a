"""Made-up events, for testing what comes after the indexer."""

import random
from pathlib import Path

from online_indexer.events import LOG_FORMAT, End, Speaker, Start, Turn, Word
from online_indexer.output.log import to_line
from online_indexer.output.timeline import Timeline

SAMPLE_LOG = Path(__file__).parents[1] / "data" / "format-1.jsonl"
START = Start(LOG_FORMAT, "2026-03-02T09:30:00+01:00", "planning.flac", "gmm", {"latency": 1.0})
AWKWARD_NAMES = ["=1+1", "<script>", "[bold]", "Zoë O'Neil", "李 雷", '"Al', "a --> b & c", "NA", "$title"]


def turn(id, start, end, speaker, name=None):
    return Turn(id, start, end, speaker, name, 0.9)


def said(start, end, text):
    """The words of a text, evenly spread."""
    texts = text.split()
    times = [round(start + (end - start) * place / len(texts), 3) for place in range(len(texts) + 1)]
    return [Word(times[place], times[place + 1], f" {each}") for place, each in enumerate(texts)]


def named(names):
    """A two-second turn for each name, with a second between them."""
    turns = [turn(index, 3 * index, 3 * index + 2, f"S{index + 1}") for index in range(len(names))]
    namings = [Speaker(each.speaker, "named", name) for each, name in zip(turns, names, strict=True) if name]
    return [START, *turns, *namings, End(3 * len(names), 2 * len(names), len(names), len(names))]


def long_meeting(seconds, speakers, mean_turn):
    chance = random.Random(0)
    turns, time = [], 0.0
    while time < seconds:
        end = round(time + 0.3 + chance.expovariate(1 / mean_turn), 2)
        speaker = chance.choices(range(1, speakers + 1), [1 / rank for rank in range(1, speakers + 1)])[0]
        turns.append(turn(len(turns), time, end, f"S{speaker}"))
        time = round(end + chance.uniform(0.1, 0.6), 2)
    return [START, *turns, End(time, sum(each.end - each.start for each in turns), speakers, len(turns))]


def wordy(events, per_second=3):
    chance, words = random.Random(1), []
    for each in Timeline(events).turns:
        count = max(1, round(per_second * (each.end - each.start)))
        texts = chance.choices(["garden", "water", "the", "we", "should,", "wait."], k=count)
        words += said(each.start + 0.05, each.end + 0.1, " ".join(texts))
    return [*events, *words]


def write_log(path, events):
    path.write_text("".join(map(to_line, events)))
    return path


def assert_refused(result, *words):
    assert result.returncode != 0
    assert len(result.stderr.splitlines()) == 1
    assert all(word in result.stderr for word in words), result.stderr


TALK = [
    START,
    turn(1, 0, 9, "S1"),
    Turn(2, 10, 11, "S2", None, 0.4),
    turn(3, 12, 15, "S1"),
    Turn(4, 16, 21, "S3", None, 0.6),
    turn(5, 22, 24, "S2"),
    *said(0, 9, "Good morning. We must decide about the empty lock."),
    *said(10, 11, "Which one?"),
    *said(12, 15, "Behind the library."),
    *said(16, 21, "The café wants it too."),
    *said(22, 24, "Then hurry."),
    End(25, 20, 3, 5),
]
