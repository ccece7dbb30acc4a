"""A correction of the text changes only what was corrected."""

import io
from itertools import pairwise

import docx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from online_indexer.events import Edit, End, Turn, Unrecognised, Word
from online_indexer.output import edits, minutes
from online_indexer.output.alignment import WINDOW
from online_indexer.output.log import read_log
from online_indexer.output.timeline import Timeline
from online_indexer.output.transcript import paragraphs, spoken_words, text_of
from online_indexer.output.unrecognised import omissions
from online_indexer.runtime.errors import IndexerError
from tests.output.test_edits import edited, script, spans
from tests.support.meetings import START, TALK, assert_refused, said, turn, write_log
from tests.support.speech import command


def timed(timeline):
    return [word[:4] for word in spoken_words(timeline)]


def changes(events, *steps):
    """The words that went, and those that came, with their times and speakers."""
    before, after = timed(Timeline(events)), timed(edited(events, *steps))
    return [word[2] for word in before if word not in after], [word for word in after if word not in before]


def one_a_second(*texts):
    return [turn(1, 0, len(texts), "S1"), *(Word(place, place + 0.5, text) for place, text in enumerate(texts))]


def replaced(events, *arguments):
    timeline = Timeline(events)
    for edit in edits.replace(timeline, *arguments)[0]:
        timeline.apply(edit)
    return timeline


@pytest.mark.parametrize(
    ("old", "new", "gone", "come"),
    [
        ("lock.", "parking lot.", [" lock."], [(8, 8.5, " parking", "S1"), (8.5, 9, " lot.", "S1")]),
        ("must decide", "decide", [" must"], []),
        ("empty lock.", "hemlock.", [" empty", " lock."], [(7, 9, " hemlock.", "S1")]),
        ("morning. We", "morning, we", [" morning.", " We"], [(1, 2, " morning,", "S1"), (2, 3, " we", "S1")]),
        ("Which", "So which", [" Which"], [(9.7, 10, " So", "S2"), (10, 10.5, " which", "S2")]),
        ("lock.", "lock, too.", [" lock."], [(8, 9, " lock,", "S1"), (9, 9.3, " too.", "S1")]),
        (
            "lock. Which",
            "lot. And what",
            [" lock.", " Which"],
            [(8, 9, " lot.", "S1"), (10, 10.25, " And", "S2"), (10.25, 10.5, " what", "S2")],
        ),
    ],
)
def test_the_other_words_keep_their_times_and_speakers(old, new, gone, come):
    whole = text_of(spoken_words(Timeline(TALK)))
    assert changes(TALK, (edits.text, 0, 24, whole.replace(old, new))) == (gone, come)


@pytest.mark.parametrize(
    ("pieces", "text", "gone", "come"),
    [
        (["我们", "明天", "开会", "。"], "我们大后天开会。", ["明天"], [(1, 1.5, "大后天", "S1")]),
        (["วันนี้", "อากาศ", "ดี"], "วันนี้อาหารดี", ["อากาศ"], [(1, 1.5, "อาหาร", "S1")]),
        ([" l", "'avion", " par"], "l'avion part", [" par"], [(2, 2.5, " part", "S1")]),
        ([" yes"] * 5, "yes no yes no yes", [" yes"] * 2, [(1, 1.5, " no", "S1"), (3, 3.5, " no", "S1")]),
    ],
)
def test_words_without_spaces_and_repeated_ones_stay_apart(pieces, text, gone, come):
    assert changes(one_a_second(*pieces), (edits.text, 0, 9, text)) == (gone, come)


def test_a_long_turn_can_be_corrected_at_both_ends():
    texts = [f" w{place}" for place in range(WINDOW + 100)]
    step = edits.text, 0, len(texts), "".join([" x", *texts[1:50], *texts[70:-1], " y"])
    gone, come = changes(one_a_second(*texts), step)
    assert (gone, [word[2] for word in come]) == ([texts[0], *texts[50:70], texts[-1]], [" x", " y"])


_PIECES = st.lists(st.sampled_from([" a", " b.", " A,", "'c", "我", "们好", " ?", "。"]), min_size=1, max_size=9)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(_PIECES, _PIECES)
def test_any_text_comes_out_as_typed_and_in_order(old, new):
    words = spoken_words(edited(one_a_second(*old), (edits.text, 0, 9, text := "".join(new).strip())))
    assert text_of(words) == text
    assert all(first.start <= first.end <= second.start for first, second in pairwise(words))


def test_an_edit_of_format_2_keeps_the_times_that_later_edits_rely_on():
    older = [
        Edit("text", start=0, end=4, text="Good morning to you. We all must", format=2),
        Edit("text", start=0.6, end=1.1, text="evening", format=2),
        Edit("text", start=9.2, end=9.8, text="nowhere", format=2),
    ]
    assert script(Timeline([*TALK, *older]))[0] == "S1: Good evening to you. We all must decide about the empty lock."
    assert timed(Timeline([*TALK, *older]))[1][:2] == (0.571, 1.143)


CROSSTALK = [
    Turn(1, 0, 4, "S1", None, 1, 1),
    Turn(2, 1, 3, "S2", None, 1, 2),
    *(Word(*word, channel=1) for word in [(0, 0.9, " We"), (1, 2, " plant"), (2, 3, " the"), (3, 4, " beds.")]),
]


def test_words_are_typed_into_a_turn_that_has_none_and_the_sentence_over_it_stays_whole():
    timeline = edited(CROSSTALK, (edits.text, 0, 4, "Not the roses!", "S2"))
    assert script(timeline) == ["S1: We plant the beds.", "S2: Not the roses!"]
    assert [word[:2] for word in timed(timeline) if word[3] == "S2"] == [(1, 1.667), (1.667, 2.333), (2.333, 3)]
    timeline.apply(edits.text(timeline, 0, 4, "We plant all the beds.", "S1"))
    for edit in edits.replace(timeline, "the", "those")[0]:
        timeline.apply(edit)
    assert script(timeline) == ["S1: We plant all those beds.", "S2: Not those roses!"]


def test_typed_chinese_is_more_than_one_word():
    assert len(timed(edited([turn(1, 0, 4, "S1")], (edits.text, 0, 4, "我们开会。")))) == 4


@pytest.mark.parametrize(
    ("text", "arguments", "result"),
    [
        ("Ada, in Canada. ada's.", ("ada", "Eda"), "Eda, in Canada. Eda's."),
        ("The lock. See the lock.", ("the lock", "a parking lot"), "A parking lot. See a parking lot."),
        ("Tell us about the Us.", ("Us", "US", True), "Tell us about the US."),
        ("See Monday and Monday.", ("monday", "monday"), "See monday and monday."),
        ("Um so um um yes", ("um", ""), "so yes"),
        ("cafe cafe\u0301 café", ("café", "bar"), "cafe bar bar"),
        ("a.b axb", ("a.b", r"\1 $&"), r"\1 $& axb"),
        ("Don said don't, Don's way.", ("don", "Dawn"), "Dawn said don't, Dawn's way."),
        ("5 of 3.5, 5,000 and 5.", ("5", "six"), "six of 3.5, 5,000 and six."),
        ("O’Brian, O'Brian", ("O'Brian", "Ryan"), "Ryan, Ryan"),
        ("我们明天开会", ("明天", "后天"), "我们后天开会"),
    ],
)
def test_replacing(text, arguments, result):
    assert text_of(spoken_words(replaced([turn(1, 0, 9, "S1"), *said(0, 9, text)], *arguments))) == result


def test_replacing_spares_neighbours_of_no_length():
    words = [Word(1, 1, " a"), Word(1, 2, " lock"), Word(2, 2, " and"), Word(2, 2, " lock"), Word(2, 3, " too")]
    timeline = replaced([turn(1, 0, 3, "S1"), *words], "lock", "lot")
    assert [word[:3] for word in timed(timeline)] == [(w.start, w.end, w.text.replace("lock", "lot")) for w in words]
    with pytest.raises(IndexerError, match="only whole words match"):
        edits.replace(timeline, "lo", "x")


def test_the_replace_command_is_undone_in_one_step(tmp_path):
    log = write_log(tmp_path / "a.jsonl", [*TALK, Edit("name", "S1", name="Ada")])
    assert command("edit", log, "replace", "the", "our").stdout == 'Replaced "the" with "our" in 3 places\n'
    assert script(read_log(log))[2:4] == ["S1: Behind our library.", "S3: Our café wants it too."]
    assert command("edit", log, "undo").stdout == 'Undone: From 6 to 7 s, the words are "our", and 2 more like it\n'
    assert (script(read_log(log)), read_log(log).name_of("S1")) == (script(Timeline(TALK)), "Ada")
    assert_refused(command("edit", log, "replace", " ", "x"), "give the word")


def test_a_run_of_words_takes_the_wordless_rest_of_its_turn():
    events = [turn(1, 0, 4, "S1"), turn(2, 5, 9, "S2"), *said(0.5, 3.5, "One two three."), *said(5, 9, "Four.")]
    assert spans(edited(events, (edits.assign, 0.5, 3.5, "S2"))) == [(0, 4, "S2"), (5, 9, "S2")]
    assert spans(edited(events, (edits.assign, 1.5, 3.5, "S2")))[:2] == [(0, 1.5, "S1"), (1.5, 4, "S2")]
    assert spans(edited(events, (edits.assign, 0.4, 3.6, "S2")))[0] == (0, 0.4, "S1")  # these times are the user's own


ROLL_CALL = [
    START,
    *(turn(place, 2 * place, 2 * place + 2, f"S{speaker}") for place, speaker in enumerate([1, 2, 1, 3, 2])),
    *said(0, 2, "Who agrees?"),
    Unrecognised(2, 4),
    *said(4, 6, "And you?"),
    Unrecognised(6, 10),
    End(10, 10, 3, 5),
]


def test_the_minutes_mark_unrecognised_speech_until_words_are_typed_there():
    timeline = Timeline(ROLL_CALL)
    text = minutes.markdown(timeline, "a")
    assert "Speech that was not recognised: 0:06." in text
    assert "Who agrees?\n\n**S2** (0:02 to 0:04)  \n*[not recognised]*\n\n**S1** (0:04)" in text
    document = docx.Document(io.BytesIO(minutes.docx(timeline, "a")))
    assert document.paragraphs[-1].text == "S2 (0:08 to 0:10)\n[not recognised]"

    timeline.apply(edits.text(timeline, 6, 8, "Aye."))
    assert omissions(timeline, spoken_words(timeline)) == [(2, 4, "S2"), (8, 10, "S2")]
    for start in (2, 8):
        timeline.apply(edits.text(timeline, start, start + 2, "No."))
    assert "recognised" not in minutes.markdown(timeline, "a")
    assert len(paragraphs(spoken_words(timeline))) == 5


def test_a_mark_is_the_wordless_speaker_s_and_correcting_another_leaves_it():
    for events in ([*CROSSTALK, Unrecognised(1, 3, 2)], [*CROSSTALK, Unrecognised(1, 3)]):
        timeline = edited(events, (edits.text, 0, 4, "We water all beds."))
        assert omissions(timeline, spoken_words(timeline)) == [(1, 3, "S2")]


def test_unrecognised_speech_without_a_turn_or_any_word_is_marked_and_can_be_typed(tmp_path):
    events = [turn(1, 0, 2, "S1"), Unrecognised(5, 8), End(9, 2, 1, 1)]
    assert minutes.markdown(Timeline(events), "a").endswith("**Unknown** (0:05 to 0:08)  \n*[not recognised]*\n")
    log = write_log(tmp_path / "a.jsonl", [*events, edits.text(Timeline(events), 5, 8, "Hello.")])
    assert minutes.markdown(read_log(log), "a").endswith("## Transcript\n\n**Unknown** (0:05)  \nHello.\n")


def test_a_log_becomes_private_when_its_first_words_are_typed(tmp_path):
    (log := write_log(tmp_path / "a.jsonl", [turn(1, 0, 2, "S1")])).chmod(0o644)
    assert command("edit", log, "text", 0, 2, "Hello.", "--speaker", "s1").stdout.endswith('of S1 are "Hello."\n')
    assert log.stat().st_mode & 0o777 == 0o600
