"""What a reader sees in a report, and does with it."""

WARNS = "!window.dispatchEvent(new Event('beforeunload', { cancelable: true }))"


def script(page):
    text = (
        "(all) => all.map((each) => `${each.querySelector('.who').textContent}: ${each.lastChild.textContent.trim()}`)"
    )
    return page.locator("article").evaluate_all(text)


def word(page, text):
    return page.locator("article p").get_by_text(text, exact=True)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def save(page, path):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(path)
    return path
