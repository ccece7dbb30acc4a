"""Keeping, undoing, finding and replacing, in a real browser."""

import pytest
from playwright.sync_api import expect

from online_indexer.events import End, Unrecognised, Word
from online_indexer.output.log import read_log
from online_indexer.output.transcript import spoken_words
from tests.report.reading import WARNS, press, save, script, word
from tests.support.meetings import START, TALK, long_meeting, said, turn, wordy
from tests.support.speech import command


def rename(page, name):
    press(page, "r")
    page.keyboard.type(f"{name}\n")


def speakers(page):
    return page.locator("#names div").all_inner_texts()


def test_corrections_survive_a_reload_and_are_in_the_next_save(show, tmp_path):
    page = show(TALK)
    rename(page, "Ada")
    save(page, tmp_path / "first.jsonl")
    expect(page.locator("#chosen")).to_contain_text("Check that monday-corrected.jsonl is among your downloads")
    page.reload()
    assert (speakers(page)[0], page.evaluate(WARNS)) == ("Ada", False)
    page.click("#turn-2")
    rename(page, "Bo")
    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    expect(page.locator("#chosen")).to_have_text("Your earlier corrections are still here, and are not all saved.")
    timeline = read_log(save(page, tmp_path / "second.jsonl"))
    assert [timeline.name_of("S1"), timeline.name_of("S2")] == ["Ada", "Bo"]
    assert page.evaluate("localStorage.length") == 0
    assert speakers(show(TALK[:-1]))[0] == "S1"  # another log under the same address


def test_corrections_outlive_the_tab_only_if_the_reader_asks(browser, make, tmp_path):
    make(TALK)
    with browser.new_context() as context:

        def new_tab():
            (tab := context.new_page()).goto((tmp_path / "a.html").as_uri())
            return tab

        rename(first := new_tab(), "Ada")
        assert speakers(new_tab())[0] == "S1"
        first.get_by_label("Keep my corrections").check()
        expect((second := new_tab()).locator("#names div").first).to_have_text("Ada")
        rename(second, "Al")
        expect(first.locator("#names div").first).to_have_text("Al")
        first.close()
        second.get_by_label("Keep my corrections").uncheck()
        assert second.evaluate("localStorage.length") == 0


def test_a_browser_that_keeps_nothing_is_reported(show):
    page = show(TALK)
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new DOMException('', 'QuotaExceededError'); }; }")
    rename(page, "Ada")
    expect(page.locator(".notice")).to_contain_text("does not let the page keep your corrections")
    assert speakers(page)[0] == "Ada"


def test_undo_and_redo_say_what_they_did_on_any_layout_and_in_the_search_box(show, tmp_path):
    page = show(TALK)
    rename(page, "Ada")
    press(page, "m", "Tab", "Enter", "/", "Control+z")
    expect(page.locator("#chosen")).to_have_text("Undone: Ada merged into S2.")
    press(page, "Control+Shift+Z")
    expect(page.locator("#chosen")).to_have_text("Redone: Ada merged into S2.")
    assert speakers(page) == ["Ada", "S3"]
    with page.expect_download():
        press(page, "Control+s")

    for key, code, control in [("я", "KeyZ", True), ("г", "KeyU", False)]:  # on a Russian keyboard
        page.dispatch_event("body", "keydown", {"key": key, "code": code, "ctrlKey": control})
    expect(page.locator("#chosen")).to_have_text("Undone: S1 renamed to Ada.")
    press(page, "Escape", "Shift+U")
    rename(page, "Al")
    expect(page.locator("#redo")).to_be_disabled()
    assert [edit.name for edit in read_log(save(page, tmp_path / "saved.jsonl")).edits] == ["Ada", "Al"]


def test_a_paragraph_takes_its_whole_turn_along_and_the_choice_does_not_grow(show):
    turns = [turn(1, 0, 4, "S1"), turn(2, 4, 8, "S2"), turn(3, 8, 12, "S1")]
    page = show([START, *turns, *said(0.2, 3.8, "One two."), *said(4.3, 7.6, "Three four."), *said(8.2, 11, "Five.")])
    page.locator("article h3").nth(1).click()
    press(page, "a", "Tab", "Enter")
    assert (speakers(page), script(page)) == (["S1"], ["S1: One two. Three four. Five."])
    expect(page.locator(".picked")).to_have_text(["Three", "four."])

    press(page, "u")
    page.click("#turn-2")
    press(page, "a", "Tab", "Enter")
    expect(page.locator(".picked")).to_have_text(["Three", "four."])
    assert page.locator("#part").bounding_box()["width"] == pytest.approx(
        page.locator(".turn").bounding_box()["width"] / 3, abs=1
    )
    press(page, "a")
    expect(page.locator("#question")).to_have_text("Give this turn (0:04 to 0:08) to")

    press(page, "Escape", "u")
    word(page, "Three").drag_to(word(page, "four."))
    press(page, "a", "Tab", "Enter")
    page.evaluate("() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    expect(page.locator(".picked")).to_have_text(["Three", "four."])


def test_correcting_a_turn_moves_no_other_word(show, tmp_path):
    chinese = [
        Word(22 + place / 2, 22.5 + place / 2, text) for place, text in enumerate(["我们", "明天", "开会", "。"])
    ]
    page = show([*TALK[:-3], *chinese, TALK[-1]])
    for id, text in [(1, "Good morning. We must decide about the empty parking lot."), (5, "我们后天开会。")]:
        page.click(f"#turn-{id}")
        press(page, "c")
        page.get_by_role("dialog").get_by_role("textbox").fill(text)
        press(page, "Enter")
    expect(page.locator(".picked")).to_have_text(["我们", "后天", "开会", "。"])
    before, after = (
        spoken_words(read_log(log)) for log in (tmp_path / "monday.jsonl", save(page, tmp_path / "b.jsonl"))
    )
    assert [each[:3] for each in after if each not in before] == [
        (8, 8.5, " parking"),
        (8.5, 9, " lot."),
        (22.5, 23, "后天"),
    ]


def test_unrecognised_speech_is_marked_until_words_are_typed_there(show):
    turns = [turn(1, 0, 2, "S1"), turn(2, 2, 4, "S2"), turn(3, 4, 6, "S1")]
    page = show(
        [START, *turns, *said(0, 2, "Who agrees?"), Unrecognised(2, 4), *said(4, 6, "Thanks."), End(6, 6, 2, 3)]
    )
    marked = ["S1: Who agrees?", "S2: [not recognised] 2.0 s", "S1: Thanks."]
    assert script(page) == marked
    expect(page.locator(".notice")).to_have_text("2.0 s of speech was not recognised. The transcript marks it.")
    page.get_by_role("button", name="not recognised").click()
    press(page, "c")
    page.keyboard.type("I do.\n")
    assert script(page) == ["S1: Who agrees?", "S2: I do.", "S1: Thanks."]
    expect(page.locator(".notice")).to_have_count(0)
    press(page, "u")
    assert script(page) == marked


def test_words_can_be_typed_into_a_log_that_has_none(show, tmp_path):
    page = show([*TALK[:6], TALK[-1]])
    expect(page.locator("#reading")).to_be_hidden()
    page.click("#turn-2")
    press(page, "c")
    page.keyboard.type("Which one?\n")
    expect(word(page, "Which")).to_be_visible()
    command("edit", tmp_path / "monday.jsonl", "text", 9.5, 11.5, "Which one?")
    assert save(page, tmp_path / "saved.jsonl").read_text() == (tmp_path / "monday.jsonl").read_text()


def test_a_search_ignores_hyphens_and_marks_and_its_hits_come_into_the_window(show):
    *events, end = long_meeting(300, speakers=14, mean_turn=4)
    late = said(end.duration, end.duration + 3, "A five-year-old e-mail مُحَمَّد שָׁלוֹם กิน ΟΔΟΣ Łódź Søren Straße")
    page = show([*wordy([*events, end]), *late])
    page.set_viewport_size({"width": 1000, "height": 500})
    for phrase, found in {
        "year old": "five-year-old",
        "email": "e-mail",
        "محمد": "مُحَمَّد",
        "שלום": "שָׁלוֹם",
        "οδοσ": "ΟΔΟΣ",
        "lodz": "Łódź",
        "soren": "Søren",
        "STRASSE": "Straße",
    }.items():
        page.evaluate("scrollTo(0, 0)")
        press(page, "/")
        page.keyboard.insert_text(phrase)
        press(page, "Enter", "Escape")
        expect(page.locator(".hit")).to_have_text([found])
        expect(page.locator(".hit")).to_be_in_viewport(ratio=0.9)
    for phrase in ("กน", "(", ".*"):  # a Thai vowel is no accent
        page.fill("#search", phrase)
        expect(page.locator("#found")).to_have_text("0 found")


def test_replacing_one_match_or_all_is_saved_as_edit_writes_it(show, tmp_path):
    page = show(TALK)
    before = script(page)
    press(page, "h", *"the")
    expect(page.locator(".hit")).to_have_text(["the", "the", "The"])  # and not "Then"
    page.get_by_label("Replace with").fill("the other")
    page.get_by_role("button", name="Replace all").click()
    expect(page.locator("#chosen")).to_have_text("Replaced “the” in 3 places.")
    assert script(page)[2:4] == ["S1: Behind the other library.", "S3: The other café wants it too."]
    command("edit", tmp_path / "monday.jsonl", "replace", "the", "the other")
    assert save(page, tmp_path / "saved.jsonl").read_text() == (tmp_path / "monday.jsonl").read_text()
    page.click("#undo")
    assert script(page) == before

    page.get_by_label("Match case").check()
    page.get_by_label("Replace with").focus()
    press(page, "Enter", "Enter")
    assert script(page) == [before[0].replace("the", "the other"), *before[1:]]
    expect(page.locator("#found")).to_have_text("2 of 2")


def test_a_dialog_keeps_the_focus_and_gives_it_back(show):
    page = show(TALK)
    page.click("#turn-2")
    press(page, "r", *["Tab"] * 4)
    page.mouse.click(5, 5)
    expect(page.locator("[name=name]")).to_be_focused()
    press(page, "Escape")
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(page.locator("#turn-2")).to_be_focused()
