import re

from playwright.sync_api import expect

from online_indexer.events import Edit, Word
from online_indexer.output.log import read_log
from tests.output.test_reused_labels import ADA, AFTER, BEFORE, MERGED
from tests.report.reading import WARNS, press, save, script, word
from tests.support.meetings import TALK, long_meeting, wordy
from tests.support.recordings import recording_of
from tests.support.speech import command


def test_a_click_plays_a_word_and_the_transcript_follows(show, tmp_path):
    page = show(TALK, "--audio", recording_of(TALK, tmp_path / "a.wav"))
    word(page, "Behind").click()
    expect(page.locator(".spoken")).to_have_text("Behind")
    expect(page.locator(".spoken")).to_have_text("library.")
    assert 14 <= page.locator("audio").evaluate("(audio) => audio.currentTime") + 0.1 < 17


def test_corrections_by_keyboard_are_saved_as_edit_writes_them(show, tmp_path):
    page = show(TALK)
    assert not page.evaluate(WARNS)
    press(page, "n")
    expect(page.locator("#chosen")).to_have_text("S2, 0:10 to 0:11 (1.0 s), 40% certain")
    press(page, "r", "Enter")
    expect(page.locator("#refusal")).to_contain_text("A name has 1 to")
    page.keyboard.type('Zoë "<b>" 😀\n')
    press(page, "n", "a", "Tab", "Enter")  # S3's turn goes to S1
    press(page, "/", *"EMPTY lo", "Enter", "Escape", "c")
    page.keyboard.type("vacant parking lot.\n")
    press(page, "Home", "Shift+ArrowRight", "a", "End", "Tab", *"Di", "Enter")
    press(page, "m", "Tab", "Enter", "u")
    assert script(page) == [
        "Di: Good morning.",
        "S1: We must decide about the vacant parking lot.",
        'Zoë "<b>" 😀: Which one?',
        "S1: Behind the library. The café wants it too.",
        'Zoë "<b>" 😀: Then hurry.',
    ]
    assert page.evaluate(WARNS)
    saved = save(page, tmp_path / "saved.jsonl")
    assert not page.evaluate(WARNS)

    for step in [
        ["name", "S2", 'Zoë "<b>" 😀'],
        ["assign", 16, 21, "S1", "--from", "S3"],
        ["text", 7, 9, "vacant parking lot."],
        ["assign", 0, 2, "Di", "--new", "--from", "S1"],
        ["merge", "Di", "S1"],
        ["undo"],
    ]:
        command("edit", tmp_path / "monday.jsonl", *step)
    assert saved.read_text() == (tmp_path / "monday.jsonl").read_text()


def test_words_selected_with_the_pointer_go_to_someone_else_on_a_phone(show, tmp_path):
    page = show([*TALK, Edit("name", "S3", name="Cy")])
    page.set_viewport_size({"width": 360, "height": 740})
    word(page, "We").scroll_into_view_if_needed()
    word(page, "We").drag_to(word(page, "decide"))
    expect(page.locator(".picked")).to_have_text(["We", "must", "decide"])
    page.click("#assign")
    page.select_option("[name=into]", label="Cy")
    page.get_by_text("Apply").click()
    assert script(page)[1] == "Cy: We must decide"
    page.click("#undo")
    page.click("#undo")  # the one that was in the log
    assert script(page)[3] == "S3: The café wants it too."
    expect(page.locator("#undo")).to_be_disabled()
    assert read_log(save(page, tmp_path / "saved.jsonl")).edits == []


def test_three_hours_of_words_can_be_searched(show):
    events = wordy(long_meeting(3 * 3600, speakers=6, mean_turn=6))
    page = show([*events, Word(events[-1].end, events[-1].end + 0.3, " Café</script>")])
    assert page.locator("article p span").count() > 28_000
    page.fill("#search", "cafe")
    press(page, "Enter")
    expect(page.locator("#found")).to_have_text("1 of 1")
    page.locator("#transcript").scroll_into_view_if_needed()
    expect(page.locator(".picked")).to_be_in_viewport()
    expect(page.locator("#chosen")).to_have_text(re.compile("3:00:0.: Café</script>"))

    for _ in range(5):  # the paragraphs out of view follow a moment later
        press(page, "Escape", "m", "Tab", "Enter")
    expect(page.locator("#names div")).to_have_count(1)
    names = "[...document.querySelectorAll('article .who')].map((who) => who.textContent)"
    page.wait_for_function(f"() => new Set({names}).size === 1")
    assert page.locator("article p span").count() == sum(isinstance(event, Word) for event in events) + 1


def test_a_read_only_page_holds_nothing_that_was_corrected_away(show):
    page = show([*TALK, Edit("text", start=16, end=21, text="Withdrawn.")], "--read-only")
    press(page, "r", "u")
    assert script(page)[3] == "S3: Withdrawn."
    assert "wants" not in page.content()
    expect(page.locator("#dialog")).to_be_hidden()


def test_a_newcomer_who_gets_a_merged_label_inherits_no_name(show):
    page = show([*BEFORE, Edit("name", "S1", name="Bo"), ADA, MERGED, *AFTER])
    assert page.locator("article .who").all_text_contents() == ["Bo", "S2"]


def test_the_date_follows_an_undo_and_a_redo(show):
    page = show([*TALK, Edit("date", text="2020-01-31")])
    expect(page.locator("#date")).to_contain_text("31 January 2020")
    press(page, "u")
    expect(page.locator("#date")).to_contain_text("2 March 2026")
    expect(page.get_by_text("Undone: date set to 2020-01-31.")).to_be_attached()
    press(page, "Shift+U")
    expect(page.locator("#date")).to_contain_text("31 January 2020")
