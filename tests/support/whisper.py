"""Whisper tiny for faster-whisper, converted from the hub's once and then kept in the user's cache."""

import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from platformdirs import user_cache_path

from tests.conftest import SHARED, require, require_extra


def whisper_folder():
    require_extra("words")
    folder = user_cache_path("online-indexer-tests", ensure_exists=True) / "whisper-tiny"
    if not folder.is_dir():
        script = SHARED / "models" / "convert_whisper.py"
        require(script.is_file() and find_spec("safetensors"), "needs ../shared and safetensors to convert Whisper")
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            made = Path(scratch) / folder.name
            done = subprocess.run([sys.executable, script, "openai/whisper-tiny", made], capture_output=True, text=True)
            require(done.returncode == 0, f"needs the model hub: {done.stderr[-300:]}")
            with suppress(OSError):  # another worker was quicker
                made.rename(folder)
    return folder
