"""A real Chromium, kept off the network."""

import shutil
from contextlib import contextmanager

from tests.conftest import require

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright  # here, as .ci/versions runs tests of `output` without it

    program = shutil.which("chromium")
    require(program, "needs chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)
