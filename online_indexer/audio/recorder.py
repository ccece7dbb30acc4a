"""The audio of a live run, kept in a file that is readable at every moment."""

import errno
import os
import wave
from pathlib import Path

import numpy as np
import soundfile

from online_indexer.audio.source import Block
from online_indexer.runtime.errors import IndexerError

_WAV_BYTES = 2**32 - 2**10
_FLAC_CHANNELS = 8
_LONGEST_LEAD_IN = 12 * 3600  # seconds
_WAV_LEAD_IN_SHARE = 0.75  # of what the file holds


class Recorder:
    """16-bit WAV or FLAC, by the name's suffix, readable by its owner alone. A failed write raises OSError."""

    def __init__(self, path: Path, sample_rate: int, channels: int) -> None:
        suffix = path.suffix.lower()
        if suffix not in (".wav", ".flac"):
            raise IndexerError(f"cannot record to {path}: give a name that ends in .wav or .flac")
        if suffix == ".flac" and channels > _FLAC_CHANNELS:
            raise IndexerError(f"FLAC holds at most {_FLAC_CHANNELS} channels, not {channels}: record to a .wav file")
        try:
            self._file = open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
        except FileExistsError:
            raise IndexerError(f"{path} already exists: choose another name, or remove it first") from None
        except OSError as error:
            raise IndexerError(f"cannot write {path} ({error.strerror}): choose another place") from error
        self._second = np.zeros((sample_rate, channels), np.int16)
        self._writer: wave.Wave_write | soundfile.SoundFile
        if suffix == ".flac":
            self._writer = soundfile.SoundFile(
                self._file.fileno(), "w", sample_rate, channels, "PCM_16", format="FLAC", closefd=False
            )
        else:  # unlike libsndfile, `wave` brings the header up to date after every write
            self._writer = wave.open(self._file, "wb")  # noqa: SIM115
            self._writer.setparams((channels, 2, sample_rate, 0, "NONE", ""))

    def check_room_for(self, seconds: float) -> None:
        """Refuse to begin with so much silence that the file would be of no use."""
        cause = f"the recording would begin with {seconds / 3600:.1f} hours of silence, to match the log's times"
        if seconds > _LONGEST_LEAD_IN:
            raise IndexerError(f"{cause}: start a new log, or leave out --record")
        if (
            isinstance(self._writer, wave.Wave_write)
            and seconds * self._second.nbytes > _WAV_LEAD_IN_SHARE * _WAV_BYTES
        ):
            raise IndexerError(f"{cause}: record to a .flac file, as a WAV file holds only 4 GB")

    def write(self, block: Block) -> None:
        self._write((np.nan_to_num(block).clip(-1, 32767 / 32768) * 32768).round().astype(np.int16))

    def _write(self, samples: np.ndarray) -> None:
        if isinstance(self._writer, soundfile.SoundFile):
            try:
                self._writer.write(samples)
            except (soundfile.LibsndfileError, AssertionError) as error:  # soundfile asserts on a short write
                raise OSError(errno.ENOSPC, "the disk is full or failing") from error
        elif self._file.tell() + samples.nbytes > _WAV_BYTES:
            raise OSError(errno.EFBIG, "a WAV file holds 4 GB; a .flac file has no limit")
        else:
            self._writer.writeframes(samples.tobytes())
            self._file.flush()

    def write_silence(self, frames: int) -> None:
        """Stand in for a gap, so that the log's times stay times in this file."""
        for start in range(0, frames, len(self._second)):
            self._write(self._second[: frames - start])

    def close(self) -> None:
        with self._file:
            self._writer.close()
