"""Sound to go with made-up events."""

import numpy as np
import soundfile

from online_indexer.output.timeline import Timeline
from online_indexer.runtime.bundled import bundled


def recording_of(events, path, seconds=None):
    """The demo's first speaker talks during the turns, and nobody between them."""
    timeline = Timeline(events)
    speech, rate = soundfile.read(bundled("demos/discussion.opus"), start=12_000, frames=180_000)
    samples = np.zeros(round((seconds or timeline.duration) * rate))
    for turn in timeline.turns:
        during = samples[round(turn.start * rate) : round(turn.end * rate)]
        during[:] = np.resize(np.roll(speech, -turn.id * 30_000), len(during))
    soundfile.write(path, samples, rate)
    return path
