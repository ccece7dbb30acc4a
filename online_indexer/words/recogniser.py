"""Whisper and its voice activity detector, through faster-whisper."""

import math
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from online_indexer.events import Word
from online_indexer.runtime.clock import RATE
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.extras import import_extra
from online_indexer.runtime.onnx import import_runtime
from online_indexer.words import WordOptions, loops
from online_indexer.words.timing import whole_words

WINDOW_SECONDS = 30  # that Whisper takes at once; less is padded, and costs as much
BRIEF_SECONDS, BRIEF_PAD_SECONDS = 15, 5  # the least of a brief window, and of its padding; with less, Whisper loops
BRIEF_REST_SECONDS = 0.6  # Whisper often misses the end of a brief window, so a break this near it is none
FEATURE_RATE = 100  # Whisper's input frames a second
PAD_SECONDS = 0.3  # kept on each side of speech
PAUSE_SECONDS = 0.5  # the shortest silence that parts two stretches of speech
SAMPLE_PAD_SECONDS = 1.0  # of silence after a sample whose language is asked for
TOKENS_PER_SECOND = 16  # more than anyone speaks, in any script: it ends a decoder that is caught in a loop
MAX_TOKENS = 224  # half of Whisper's context; the other half is for its prompt
MAX_VOCABULARY_TOKENS = 200
NO_SPEECH = 0.6  # Whisper's own bound on its probability that nobody speaks
LOOP_PENALTY = 1.3  # on every token that has been said, in a second try after a loop
LONGEST_WORD_SECONDS, SECONDS_PER_LETTER = 0.6, 0.1  # the most that a word takes, and more for each letter


class Effort(NamedTuple):
    beam: int
    brief: bool  # whether a short window is padded to less than 30 s, which halves its cost
    resample_seconds: float  # of a speaker's speech, after which their language is checked again


class Recognised(NamedTuple):
    """What Whisper made of one window. Times are from its start."""

    words: list[Word]
    complete: bool  # False if it broke off, as in a loop, so that speech may follow the last word
    repetitive: bool  # whether it repeats itself so much that words may be missing or misplaced
    log_probability: float  # the mean of its tokens'
    no_speech: float  # the probability that nobody speaks


class Recogniser:
    """A loaded model. It holds nothing of any stream, so streams and threads may share it."""

    def __init__(self, options: WordOptions, threads: int = 1, workers: int = 1) -> None:
        """`workers` calls run at once, each on `threads` (0 for up to 4)."""
        self.options, model = options, options.model
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
        import_runtime("words", "speech recognition")  # before faster-whisper can use it with its telemetry on
        self._library = import_extra("faster_whisper", "words", "speech recognition")
        folder = self._folder(model)
        try:
            if not (folder / "tokenizer.json").is_file():  # faster-whisper would fetch one unasked
                raise FileNotFoundError(folder / "tokenizer.json")
            self._model = self._library.WhisperModel(
                str(folder), "cpu", compute_type="int8", cpu_threads=threads, num_workers=workers
            )
        except Exception as error:  # CTranslate2 and tokenizers raise errors with no common base
            raise IndexerError(
                f"{model} is not a faster-whisper model: it needs CTranslate2's model.bin, and tokenizer.json"
            ) from error
        self._detection = self._library.vad.VadOptions(
            min_speech_duration_ms=150,
            min_silence_duration_ms=round(1000 * PAUSE_SECONDS),
            speech_pad_ms=round(1000 * PAD_SECONDS),
        )
        self._certainty = self._library.vad.VadOptions(
            threshold=0.9, min_speech_duration_ms=600, min_silence_duration_ms=100
        )
        self.languages = self._languages(options.language)  # those that speech may be in
        self._prompt = self._vocabulary(options.vocabulary or "")
        self._suppressed = self._library.transcribe.get_suppressed_tokens(self._tokenizer(self.languages[0]), [-1])

    def speech(self, samples: np.ndarray) -> list[tuple[float, float]]:
        """The padded stretches of speech in 16 kHz samples, in seconds."""
        stretches = self._library.vad.get_speech_timestamps(samples, self._detection)
        return [(stretch["start"] / RATE, stretch["end"] / RATE) for stretch in stretches]

    def language_probabilities(self, samples: np.ndarray) -> np.ndarray:
        """For each of `languages`. Unlike words, the language needs no padding to 30 s, which makes it cheap."""
        encoded = self._encoded(samples, len(samples) / RATE + SAMPLE_PAD_SECONDS)
        probabilities = dict(self._model.model.detect_language(encoded)[0])
        return np.array([probabilities.get(f"<|{language}|>", 0.0) for language in self.languages])

    def recognise(self, samples: np.ndarray, language: str, effort: Effort) -> Recognised:
        """Decode at most 30 s of 16 kHz samples."""
        seconds = len(samples) / RATE
        padded = max(BRIEF_SECONDS, math.ceil(seconds) + BRIEF_PAD_SECONDS) if effort.brief else WINDOW_SECONDS
        encoded = self._encoded(samples, min(padded, WINDOW_SECONDS))
        result, looped = self._decoded(encoded, seconds, language, effort.beam, penalty=1.0)
        if looped and not result.words:
            result, _ = self._decoded(encoded, seconds, language, effort.beam, LOOP_PENALTY)
        if padded < WINDOW_SECONDS and result.words and result.words[-1].end > seconds - BRIEF_REST_SECONDS:
            result = result._replace(complete=True)
        # Music can pass the detector for a moment, so Whisper's doubt counts unless the detector is certain.
        if result.no_speech > NO_SPEECH and not self._library.vad.get_speech_timestamps(samples, self._certainty):
            return result._replace(words=[], complete=True, repetitive=False)
        return result

    def _encoded(self, samples: np.ndarray, seconds: float) -> Any:
        features = self._model.feature_extractor(samples)
        return self._model.encode(self._library.audio.pad_or_trim(features, round(seconds * FEATURE_RATE)))

    def _decoded(
        self, encoded: Any, seconds: float, language: str, beam: int, penalty: float
    ) -> tuple[Recognised, bool]:
        """The words before any loop, and whether there was one.

        Whisper's own timestamps are asked for, though the words are aligned anew. Without them it loses its place in
        speech that repeats itself, and leaves sentences out.
        """
        tokenizer = self._tokenizer(language)
        limit = min(MAX_TOKENS, round(TOKENS_PER_SECOND * (1 + seconds)))
        prompt = self._model.get_prompt(tokenizer, self._prompt)
        (result,) = self._model.model.generate(
            encoded,
            [prompt],
            beam_size=beam,
            max_length=min(max(2 * limit, len(prompt) + limit), 2 * MAX_TOKENS),  # CTranslate2 gives at most half
            repetition_penalty=penalty,
            suppress_tokens=self._suppressed,
            return_scores=True,
            return_no_speech_prob=True,
        )
        generated = result.sequences_ids[0]
        tokens, exhausted = [token for token in generated if token < tokenizer.eot], len(generated) >= limit
        unfinished = bool(tokens) and min(generated[-2:]) >= tokenizer.timestamp_begin  # a segment starts, with no text
        cut = loops.endless_loop(tokens) if exhausted else None
        pieces = self._aligned(encoded, seconds, tokenizer, tokens[:cut])
        squeezed = loops.squeezed_loop(pieces)
        words = [_shortened(word) for word in whole_words(pieces[:squeezed]) if word.text.strip(" ♪.")]
        if exhausted:
            words = words[:-1]  # it may be only the start of a word
        looped = cut is not None or squeezed is not None
        complete = not (exhausted or unfinished or looped)
        repetitive = loops.is_repetitive(tokens[:cut]) or (looped and not words)
        return Recognised(words, complete, repetitive, result.scores[0], result.no_speech_prob), looped

    def _aligned(self, encoded: Any, seconds: float, tokenizer: Any, tokens: list[int]) -> list[Word]:
        if not tokens:
            return []
        (found,) = self._model.find_alignment(tokenizer, [tokens], encoded, round(seconds * FEATURE_RATE))
        return [
            Word(float(piece["start"]), float(piece["end"]), text, language=tokenizer.language_code)
            for piece in found
            if (text := piece["word"].replace("\N{REPLACEMENT CHARACTER}", ""))
        ]

    def _tokenizer(self, language: str) -> Any:
        model = self._model
        return self._library.tokenizer.Tokenizer(
            model.hf_tokenizer, model.model.is_multilingual, "transcribe", language
        )

    def _languages(self, chosen: str | None) -> list[str]:
        """faster-whisper lists Cantonese for every model, but the older ones have no token for it."""
        listed, tokenizer = self._model.supported_languages, self._model.hf_tokenizer
        known = [code for code in listed if len(listed) == 1 or tokenizer.token_to_id(f"<|{code}|>") is not None]
        if chosen is not None and chosen not in known:
            raise IndexerError(f"the model does not know the language {chosen}: give one of {' '.join(sorted(known))}")
        return [chosen] if chosen else known

    def _vocabulary(self, vocabulary: str) -> list[int]:
        """The terms as a sentence that was said just before, which makes Whisper expect them and spell them so."""
        terms = [" ".join(term.split()) for term in vocabulary.split(",") if term.strip()]
        tokens = self._tokenizer(self.languages[0]).encode(f" {', '.join(terms)}.") if terms else []
        if len(tokens) > MAX_VOCABULARY_TOKENS:
            raise IndexerError(
                f"--vocabulary is too long for Whisper ({len(tokens)} tokens, where {MAX_VOCABULARY_TOKENS} fit): "
                "keep the terms that it gets wrong"
            )
        return tokens

    def _folder(self, model: str) -> Path:
        """Only a model that is not in the cache yet makes a request."""
        if (folder := Path(model).expanduser()).is_dir():
            return folder
        sizes = self._library.available_models()
        if model not in sizes and (model.count("/") != 1 or model.startswith(("/", ".", "~"))):
            raise IndexerError(f"there is no model {model}: give a folder, a hub name, or one of {', '.join(sizes)}")
        with suppress(OSError, ValueError):
            cached = Path(self._library.download_model(model, local_files_only=True))
            if (cached / "model.bin").is_file():
                return cached
        try:
            return Path(self._library.download_model(model, use_auth_token=False))
        except Exception as error:  # the hub's errors, its HTTP client's and the disk's have no common base
            raise IndexerError(
                f"cannot download the model {model} from huggingface.co ({type(error).__name__}): "
                "check the name and the connection, or give a folder as --asr-model"
            ) from error


def _shortened(word: Word) -> Word:
    """Whisper starts a word where the last one ended, so that it takes in any pause, and any speech that was missed."""
    letters = sum(5 if character.isdigit() else 1 for character in loops.bare(word))
    return replace(word, start=max(word.start, word.end - LONGEST_WORD_SECONDS - SECONDS_PER_LETTER * letters))
