import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import soundfile

from online_indexer.evaluation.rttm import read_rttm

DEMOS = Path(__file__).parent.parent / "demos"
REFERENCE = read_rttm(DEMOS / "discussion.rttm")


def run(*arguments):
    return subprocess.check_output([sys.executable, *arguments], cwd=DEMOS, encoding="utf-8").splitlines()


def test_the_rttm_is_tight_to_the_speech():
    audio, rate = soundfile.read(DEMOS / "discussion.opus")

    def level(start, end):
        return np.std(audio[round(start * rate) : round(end * rate)])

    assert len({span.speaker for span in REFERENCE}) == 3
    for start, end, _ in REFERENCE:
        outside = max(level(start - 0.4, start - 0.03), level(end + 0.03, end + 0.4))
        assert min(level(start, start + 0.2), level(end - 0.2, end)) > 5 * outside


def test_live_labels():
    lines = [re.fullmatch(r" *([\d.]+) s  (S\d+)\??", line) for line in run("live_labels.py")]
    assert abs(float(lines[0][1]) - REFERENCE[0].start) < 0.5
    assert len({line[2] for line in lines}) == 3


def test_talk_time():
    seconds = [float(re.fullmatch(r"S\d+  talk: ([\d.]+) s  turns: \d+", line)[1]) for line in run("talk_time.py")]
    assert len(seconds) == 3
    assert 0.85 < sum(seconds) / sum(span.end - span.start for span in REFERENCE) < 1.15


def test_own_recogniser_gives_each_turn_of_the_script_to_its_speaker():
    lines = [re.fullmatch(r" *([\d.]+) s  (S\d+): (.+)", line) for line in run("own_recogniser.py")]
    script = json.loads((DEMOS / "discussion.json").read_text("utf-8"))["segments"]
    assert " ".join(line[3] for line in lines).split() == " ".join(each["text"] for each in script).split()
    truth = [min(REFERENCE, key=lambda span: abs(span.start - float(line[1]))).speaker for line in lines]
    assert len(set(zip(truth, (line[2] for line in lines), strict=True))) == len(set(truth)) == 3
