"""Whisper and its voice activity detector, through faster-whisper."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from online_indexer.events import Word
from online_indexer.runtime.clock import RATE
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.extras import import_extra
from online_indexer.runtime.onnx import import_runtime
from online_indexer.words import WordOptions

PAD_SECONDS = 0.3  # kept on each side of speech
PAUSE_SECONDS = 0.5  # the shortest silence that parts two stretches of speech
TOKENS_PER_SECOND = 14  # more than anyone speaks, in any script: it ends a decoder that is caught in a loop
MAX_TOKENS = 440  # Whisper's context, less its prompt
LOOP_COMPRESSION = 2.4  # Whisper's own sign of text that repeats itself
NO_SPEECH = 0.6  # Whisper's own bound on its probability that nobody speaks
LEVEL, MAX_GAIN = 0.05, 100.0  # the RMS that quiet audio is raised towards, as the detector depends on the level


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
        self._check_language(options.language)

    def _check_language(self, language: str | None) -> None:
        if language is not None and language not in (known := self._model.supported_languages):
            raise IndexerError(
                f"the model does not know the language {language}: give one of {' '.join(sorted(known))}"
            )

    def speech(self, samples: np.ndarray) -> list[tuple[float, float]]:
        """The padded stretches of speech in 16 kHz samples, in seconds."""
        stretches = self._library.vad.get_speech_timestamps(_raised(samples), self._detection)
        return [(stretch["start"] / RATE, stretch["end"] / RATE) for stretch in stretches]

    def recognise(
        self, samples: np.ndarray, speech: list[tuple[float, float]], language: str | None, beam: int
    ) -> list[Word]:
        """Decode the `speech` of at most 30 s of samples, and nothing between its stretches."""
        chunks = [{"start": round(start * RATE), "end": round(end * RATE)} for start, end in speech]
        spliced = _raised(np.concatenate([samples[chunk["start"] : chunk["end"]] for chunk in chunks]))
        segments, _ = self._model.transcribe(
            spliced,
            language or "en",
            multilingual=not language and self._model.model.is_multilingual,  # detects it with no second encoder pass
            beam_size=beam,
            best_of=beam,
            temperature=(0.0, 0.4),
            compression_ratio_threshold=LOOP_COMPRESSION,
            log_prob_threshold=None,  # only a loop is worth a second try
            no_speech_threshold=None,  # see _is_speech
            without_timestamps=True,
            hotwords=self.options.vocabulary,
            word_timestamps=True,
            max_new_tokens=min(MAX_TOKENS, round(TOKENS_PER_SECOND * (1 + len(spliced) / RATE))),
        )
        # A further segment would be a second pass over what is left, which is usually silence.
        segment = next(self._library.transcribe.restore_speech_timestamps(segments, chunks, RATE), None)
        words = segment.words if segment and self._is_speech(segment, spliced) else []
        return [Word(float(word.start), float(word.end), word.word) for word in words if word.word.strip(" ♪.")]

    def language(self, samples: np.ndarray) -> tuple[str, float]:
        """The likeliest language of 16 kHz speech, and its probability. It costs nearly as much as `recognise`."""
        return self._model.detect_language(_raised(samples))[:2] if self._model.model.is_multilingual else ("en", 1.0)

    def _is_speech(self, segment: Any, samples: np.ndarray) -> bool:
        """Music can pass the detector for a moment, so Whisper's doubt counts unless the detector is certain."""
        if segment.compression_ratio > LOOP_COMPRESSION:
            return False
        doubted = segment.no_speech_prob > NO_SPEECH
        return not doubted or bool(self._library.vad.get_speech_timestamps(samples, self._certainty))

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


def _raised(samples: np.ndarray) -> np.ndarray:
    return samples * np.float32(np.clip(LEVEL / max(float(samples.std()), 1e-9), 1, MAX_GAIN))
