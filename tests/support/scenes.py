"""Hard scenes for a recogniser, cut from the demo, so that every word in them is known."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from online_indexer.events import End, Turn
from online_indexer.output.timeline import Timeline
from online_indexer.runtime.clock import RATE

DEMO = Path(__file__).parents[2] / "demos" / "discussion.opus"
SENTENCES = json.loads(DEMO.with_suffix(".json").read_text())["segments"]


class Line(NamedTuple):
    sentence: int  # its place in the demo
    speaker: str
    channel: int | None = None
    decibels: float = 0.0


class Scene(NamedTuple):
    samples: np.ndarray  # (frames, channels)
    turns: list[Turn]
    texts: list[str]  # one for each turn

    @property
    def timeline(self):
        return Timeline([*self.turns, End(len(self.samples) / RATE, 0, 0, 0)])

    def script(self, speaker=None):
        return " ".join(
            text for turn, text in zip(self.turns, self.texts, strict=True) if speaker in (None, turn.speaker)
        )


def speech(start, end):
    return soundfile.read(DEMO, dtype="float32", start=round(start * RATE), stop=round(end * RATE))[0]


def scene(lines, pause=0.3):
    """The lines one after another, over a faint hiss. With a negative pause, they overlap."""
    time, turns, clips = 0.5, [], []
    for line in lines:
        sentence = SENTENCES[line.sentence]
        clips.append(speech(sentence["start"], sentence["end"]) * 10 ** (line.decibels / 20))
        turns.append(
            Turn(len(turns), time, round(time + len(clips[-1]) / RATE, 2), line.speaker, None, 1.0, line.channel)
        )
        time = round(turns[-1].end + pause, 2)
    shape = round((turns[-1].end + 0.5) * RATE), max(line.channel or 1 for line in lines)
    samples = np.random.default_rng(0).normal(0, 5e-5, shape).astype(np.float32)
    for turn, clip in zip(turns, clips, strict=True):
        samples[round(turn.start * RATE) :, (turn.channel or 1) - 1][: len(clip)] += clip
    return Scene(samples, turns, [SENTENCES[line.sentence]["text"] for line in lines])


def roll_call(votes=6):
    return scene([Line(6, "S1"), Line(3, "S2")] * votes)


def quiet_talker():
    return scene([Line(1, "S1"), Line(4, "S2", decibels=-40), Line(2, "S1"), Line(3, "S2", decibels=-40)], pause=0.1)


def crosstalk():
    return scene([Line(1, "S1", 1), Line(4, "S2", 2), Line(2, "S1", 1), Line(5, "S2", 2)], pause=-2)


def spelt(text):
    return re.findall(r"\w+", text.lower())


def missing(text, script):
    """How many of the script's words a text lacks, in any order."""
    return (Counter(spelt(script)) - Counter(spelt(text))).total()
