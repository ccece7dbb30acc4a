import pytest

from tests.support.browser import chromium
from tests.support.meetings import write_log
from tests.support.speech import command


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def make(tmp_path):
    def make(events, *options):
        return command("report", write_log(tmp_path / "monday.jsonl", events), tmp_path / "a.html", *options)

    return make


@pytest.fixture
def show(browser, make, tmp_path):
    """Open a report. Afterwards, the page must have had no error and have asked for nothing but itself."""
    page = browser.new_page(offline=True)
    page.set_default_timeout(20_000)
    faults, requests = [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: requests.append(request.url))

    def show(events, *options):
        (tmp_path / "a.html").unlink(missing_ok=True)
        assert make(events, *options).returncode == 0
        page.goto((tmp_path / "a.html").as_uri())
        return page

    yield show
    page.close()
    assert faults == []
    assert {url for url in requests if not url.startswith("blob:")} == {(tmp_path / "a.html").as_uri()}
