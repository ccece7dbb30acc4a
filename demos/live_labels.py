"""Push audio as it would arrive, and say whenever another voice takes over: python live_labels.py [AUDIO]"""

import sys

import soundfile

from online_indexer import Indexer
from online_indexer.runtime.bundled import bundled

path = sys.argv[1] if len(sys.argv) > 1 else bundled("demos/discussion.opus")
current = None

with soundfile.SoundFile(path) as audio:
    indexer = Indexer(sample_rate=audio.samplerate, latency=1.0)
    for block in audio.blocks(audio.samplerate // 10):
        for event in indexer.push(block):
            if event.type == "label" and event.speaker != current:
                current = event.speaker
                print(f"{event.start:6.1f} s  {current}{'?' if event.provisional else ''}")
