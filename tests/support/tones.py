"""A stand-in for Whisper whose words are tones, so that a test can tell exactly which audio was decoded."""

from itertools import groupby

import numpy as np

from online_indexer.events import End, Turn, Word
from online_indexer.output.timeline import Timeline
from online_indexer.runtime.clock import RATE
from online_indexer.words import WordOptions
from online_indexer.words.frames import FRAME_SAMPLES, FRAME_SECONDS, runs, widened
from online_indexer.words.recogniser import Recognised

WORD_SECONDS, TONE_SECONDS = 0.5, 0.4
FIRST_FRENCH = 120  # word n is a tone of 50 n Hz, and those from this one on are French
AUDIBLE = 1e-4


class Talk:
    """A recording under construction."""

    def __init__(self, seconds, channels=1):
        self.samples = np.zeros((round(seconds * RATE), channels), np.float32)
        self.turns = []

    def say(self, start, numbers, speaker="S1", channel=None, turn=True):
        tone = np.arange(round(TONE_SECONDS * RATE)) / RATE
        for place, number in enumerate(numbers):
            first = round((start + place * WORD_SECONDS) * RATE)
            self.samples[first : first + len(tone), (channel or 1) - 1] += 0.1 * np.sin(2 * np.pi * 50 * number * tone)
        end = round(start + len(numbers) * WORD_SECONDS, 3)
        if turn:
            self.turns.append(Turn(len(self.turns), start, end, speaker, None, 1.0, channel))
        return end

    @property
    def timeline(self):
        return Timeline([*self.turns, End(len(self.samples) / RATE, 0, 0, 0)])


def numbers(events, channel=None):
    return [int(event.text) for event in events if isinstance(event, Word) and event.channel == channel]


class ToneRecogniser:
    """It hears the loudest tone at each moment, and only in the language that it is asked for."""

    options = WordOptions("tones")

    def __init__(self, most_words=1000, skipped=(), skips_from=0.0):
        """It breaks off after `most_words`, and leaves out the `skipped` in windows of `skips_from` seconds or more."""
        self.languages = ["en", "fr"]
        self.windows = []  # the seconds of each
        self._most_words, self._skipped, self._skips_from = most_words, skipped, skips_from

    def speech(self, samples):
        loud = widened(_frames(samples).std(axis=1) > AUDIBLE, 0.3)
        return [(run.start * FRAME_SECONDS, run.stop * FRAME_SECONDS) for run in runs(loud)]

    def language_probabilities(self, samples):
        french = np.mean([word.language == "fr" for word in _words(samples)] or [0.5])
        return np.array([1 - french, french])

    def recognise(self, samples, language, effort):
        self.windows.append(seconds := len(samples) / RATE)
        assert seconds <= 30
        skipped = self._skipped if seconds >= self._skips_from else ()
        words = [word for word in _words(samples) if word.language == language and int(word.text) not in skipped]
        return Recognised(words[: self._most_words], len(words) <= self._most_words, False, 0.0, 0.0)


def _frames(samples):
    return samples[: len(samples) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)


def _words(samples):
    frames = _frames(samples)
    tones = np.abs(np.fft.rfft(frames)).argmax(axis=1) * (frames.std(axis=1) > AUDIBLE)
    time = 0.0
    for number, run in groupby(tones.tolist()):
        start, time = time, time + len(list(run)) * FRAME_SECONDS
        if number and time - start >= TONE_SECONDS / 2:
            yield Word(start, time, f" {number}", language="fr" if number >= FIRST_FRENCH else "en")
