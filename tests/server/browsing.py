"""The live page in Chromium, whose microphone plays a file."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.conftest import require
from tests.server.serving import PATIENCE
from tests.support.browser import FLAGS


@contextmanager
def live_page(server, sound=None, path="/", flags=()):
    """Without a `sound`, the microphone is refused. The page must raise nothing, and ask no other server."""
    require(program := shutil.which("chromium"), "needs chromium")
    flags = [*FLAGS, *flags, "--use-fake-device-for-media-stream"]
    flags.append(f"--use-file-for-fake-audio-capture={sound}" if sound else "--deny-permission-prompts")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=flags)
        page = browser.new_context(permissions=["microphone"] if sound else []).new_page()
        page.set_default_timeout(1000 * PATIENCE)
        errors, asked = [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: asked.append(request.url))
        page.goto(server.url + path)
        yield page
        assert not errors
        assert all(url.startswith((server.url, "data:", "blob:")) for url in asked), asked


def status(page, text):
    page.get_by_role("status").filter(has_text=text).wait_for()


def listen(page):
    page.get_by_role("button", name="Use the microphone").click()
    status(page, "Listening")


def downloaded(page, what, folder):
    with page.expect_download() as download:
        page.get_by_role("button", name=f"Download the {what}").click()
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path
