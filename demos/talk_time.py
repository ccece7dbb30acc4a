"""Fold the events into the final answer, and print how much each speaker said: python talk_time.py [AUDIO]"""

import sys

from online_indexer import Indexer
from online_indexer.audio.file import AudioFile
from online_indexer.output.timeline import Timeline
from online_indexer.runtime.bundled import bundled

path = sys.argv[1] if len(sys.argv) > 1 else bundled("demos/discussion.opus")
timeline = Timeline()

with AudioFile(path) as audio:
    indexer = Indexer(sample_rate=audio.sample_rate)
    for block in audio.blocks():
        for event in indexer.push(block):
            timeline.apply(event)
for event in indexer.finish():
    timeline.apply(event)

for speaker, (seconds, turns) in timeline.totals.items():
    print(f"{speaker}  talk: {seconds:.1f} s  turns: {turns}")
