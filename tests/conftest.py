import os
from importlib.util import find_spec
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"
collect_ignore = [] if find_spec("onnxruntime") else ["words/test_recognition.py"]  # which imports it


def require(present, reason):
    """Skip a test whose outside part is missing, except in CI, where everything must run."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def require_extra(name):
    """ONNX Runtime has no wheel for some systems, where the `test` extra leaves out the extras that need it."""
    require(find_spec({"neural": "kaldi_native_fbank", "words": "faster_whisper"}[name]), f"needs the {name} extra")


def pytest_runtest_setup(item):
    if hasattr(item, "callspec") and item.callspec.params.get("engine") in ("hybrid", "neural"):
        require_extra("neural")


@pytest.fixture(scope="session")
def shared():
    require(SHARED.is_dir(), "needs the real recordings in ../shared")
    return SHARED


@pytest.fixture(autouse=True)
def private_library(tmp_path_factory, monkeypatch):
    """No test, and no command that a test starts, sees the developer's own voices."""
    (empty := tmp_path_factory.mktemp("default-library") / "library.sqlite").touch()
    monkeypatch.setenv("ONLINE_INDEXER_LIBRARY", str(empty))
