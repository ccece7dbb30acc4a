"""Join the indexer to your own speech recogniser, with asyncio: python own_recogniser.py

The same bytes go to both. The indexer gives turns and the recogniser gives words, in any order, and a Timeline puts
them together. Replace `microphone` with your source of audio, and `recognise` with your recogniser's client.
"""

import asyncio
import json
from collections.abc import AsyncIterator
from pathlib import Path

import soundfile

from online_indexer import Indexer, Timeline
from online_indexer.events import Word
from online_indexer.output.transcript import paragraphs, spoken_words, text_of

HERE = Path(__file__).parent
RATE = 16_000
BYTES_PER_SECOND = 2 * RATE


async def microphone() -> AsyncIterator[bytes]:
    """Mono 16-bit PCM. As from a socket, a chunk may end in the middle of a sample."""
    pcm = soundfile.read(HERE / "discussion.opus", dtype="int16")[0].tobytes()
    for start in range(0, len(pcm), 4095):
        yield pcm[start : start + 4095]


async def recognise(audio: asyncio.Queue) -> AsyncIterator[Word]:
    """A stand-in for a recogniser: it reads the discussion's script, and gives each sentence once it has been heard."""
    script, heard = json.loads((HERE / "discussion.json").read_text("utf-8"))["segments"], 0.0
    while chunk := await audio.get():
        heard += len(chunk) / BYTES_PER_SECOND
        while script and script[0]["end"] <= heard:
            sentence = script.pop(0)
            texts = sentence["text"].split()
            step = (sentence["end"] - sentence["start"]) / len(texts)
            for place, text in enumerate(texts):
                start = sentence["start"] + place * step
                yield Word(start, start + step, f" {text}")  # a space in front parts it from the word before


async def main() -> None:
    indexer, timeline, audio = Indexer(sample_rate=RATE), Timeline(), asyncio.Queue(maxsize=50)

    async def find_speakers() -> None:
        async for chunk in microphone():
            await audio.put(chunk)
            for event in await asyncio.to_thread(indexer.push, chunk):  # in a thread, so that the loop stays free
                timeline.apply(event)
        await audio.put(b"")
        for event in await asyncio.to_thread(indexer.finish):
            timeline.apply(event)

    async def find_words() -> None:
        async for word in recognise(audio):
            timeline.apply(word)

    await asyncio.gather(find_speakers(), find_words())
    for words in paragraphs(spoken_words(timeline)):  # this may be asked at any time, for the answer so far
        print(f"{words[0].start:6.1f} s  {words[0].speaker}: {text_of(words)}")


asyncio.run(main())
