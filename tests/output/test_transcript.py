import io
import json
import re

import docx
import pysubs2
import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

from online_indexer.batch.speaker_audio import write_tracks
from online_indexer.events import Speaker, Word
from online_indexer.output import exports, minutes, subtitles
from online_indexer.output.timeline import Timeline
from online_indexer.output.transcript import paragraphs, spoken_words, text_of
from tests.support.meetings import AWKWARD_NAMES, TALK, named, said, turn, write_log
from tests.support.recordings import recording_of
from tests.support.speech import command


def script(*events):
    return [f"{words[0].speaker}: {text_of(words)}" for words in paragraphs(spoken_words(Timeline(events)))]


@pytest.mark.parametrize("boundary", [1.2, 1.6, 2, 2.4, 2.8])
def test_a_boundary_two_words_off_cuts_no_sentence(boundary):
    words = said(0, 4, "Shall we start with that? I would rather not today.")
    assert script(turn(1, 0, boundary, "S1"), turn(2, boundary, 4, "S2"), *words) == [
        "S1: Shall we start with that?",
        "S2: I would rather not today.",
    ]


@pytest.mark.parametrize("overlapped", [False, True])
@pytest.mark.parametrize("before", ["we plant the beds.", "we plant the beds"])
def test_an_interjection_is_kept(overlapped, before):
    first = [turn(1, 0, 4.4, "S1")] if overlapped else [turn(1, 0, 2, "S1"), turn(3, 2.4, 4.4, "S1")]
    words = [*said(0, 2, before), *said(2, 2.4, "Right."), *said(2.4, 4.4, "and then we wait.")]
    assert script(*first, turn(2, 2, 2.4, "S2"), *words) == [f"S1: {before}", "S2: Right.", "S1: and then we wait."]


def test_a_murmur_that_was_not_transcribed_takes_no_word():
    words = said(0, 4, "We plant the beds and then we wait a bit.")
    assert len(script(turn(1, 0, 4, "S1"), turn(2, 1.2, 2.4, "S2"), *words)) == 1


def test_a_short_turn_does_not_take_the_last_word_of_another_s_sentence():
    words = said(0, 4, "He takes up too much space. And he eats too.")
    assert len(script(turn(1, 0, 2, "S1"), turn(2, 2, 2.4, "S2"), turn(3, 2.4, 4, "S1"), *words)) == 1


def test_someone_who_cuts_in_keeps_their_words():
    words = said(0, 4, "We could always ask the no we really could not.")
    assert script(turn(1, 0, 2, "S1"), turn(2, 2, 4, "S2"), *words)[1] == "S2: no we really could not."


def test_a_sentence_that_begins_long_before_its_turn_is_whole():
    words = [*said(0, 2, "Any questions?"), *said(3, 9, "I was going to ask about the roses.")]
    assert script(turn(1, 0, 2, "S1"), turn(2, 6, 9, "S2"), *words)[1] == "S2: I was going to ask about the roses."


def test_words_follow_revisions_and_far_from_any_turn_are_nobody_s():
    events = [turn(1, 0, 2, "S1"), *said(0, 2, "Hello all."), *said(30, 31, "Thanks.")]
    assert script(*events, turn(1, 0, 2, "S2")) == ["S2: Hello all.", "None: Thanks."]
    assert text_of(spoken_words(Timeline(TALK), since=22)) == "Then hurry."


def test_every_export_of_a_transcript(tmp_path):
    log = write_log(tmp_path / "monday.jsonl", [*TALK, Speaker("S2", "named", "Ada")])
    texts = {}
    for suffix in ("md", "docx", "srt", "vtt", "json"):
        out = tmp_path / f"a.{suffix}"
        assert command("export", log, out).stderr == ""
        assert out.stat().st_mode & 0o777 == 0o600
        texts[suffix] = out.read_text(encoding="utf-8", errors="replace")
    for part in ("# monday", "Date: 2 March 2026, 09:30", "| Ada | 15% | 0:03 | 2 |", "**Ada** (0:10)  \nWhich one?"):
        assert part in texts["md"]
    document = docx.Document(tmp_path / "a.docx")
    assert "Ada (0:10)\nWhich one?" in [paragraph.text for paragraph in document.paragraphs]
    assert [cell.text for cell in document.tables[0].rows[-1].cells] == ["Ada", "15%", "0:03", "2"]
    assert "3\n00:00:10,000 --> 00:00:11,000\nAda: Which one?\n\n" in texts["srt"]
    assert "\n00:00:10.000 --> 00:00:11.000\n<v Ada>Which one?</v>\n" in texts["vtt"]
    assert json.loads(texts["json"])["segments"][2] == {
        "start": 10,
        "end": 11,
        "speaker": "Ada",
        "text": "Which one?",
        "words": [
            {"word": "Which", "start": 10, "end": 10.5, "speaker": "Ada"},
            {"word": "one?", "start": 10.5, "end": 11, "speaker": "Ada"},
        ],
    }


@pytest.mark.parametrize(
    "words",
    [
        said(0, 20, "the quick brown fox jumps over an extraordinarily lazy dog " * 9),
        said(0, 60, "slow words " * 10),
        said(0, 30, "x" * 150 + " y"),
        [Word(place / 5, place / 5 + 0.2, "我们") for place in range(120)],
    ],
    ids=["fast", "slow", "one long word", "chinese"],
)
@pytest.mark.parametrize("kind", ["srt", "vtt"])
def test_cues_keep_their_limits_and_every_character(words, kind):
    timeline = Timeline([turn(1, 0, 60, "S1", "Maximiliane Featherstonehaugh-Cholmondeley"), *words])
    cues = pysubs2.SSAFile.from_string(getattr(subtitles, kind)(timeline))
    for cue, following in zip(cues, [*cues[1:], None], strict=True):
        lines = cue.plaintext.split("\n")
        assert len(lines) <= 2
        assert max(map(cell_len, lines)) <= 42
        assert 0 < cue.duration <= 7000
        assert not following or cue.end <= following.start
    shown = "".join(cue.plaintext for cue in cues).split(":")[-1]
    assert "".join(shown.split()) == "".join(word.text.strip() for word in words)


@pytest.mark.parametrize("text", [*AWKWARD_NAMES, "1. *one*", "- a | b", "![x](y) &amp; `z`", "{\\an8}<i>x", "==="])
def test_words_and_names_stay_text(text):
    timeline = Timeline([*named([text]), *said(0, 2, text)])
    tokens = MarkdownIt().enable("table").parse(minutes.markdown(timeline, text))
    parts = [(part.type, part.content) for part in tokens[-2].children if part.content]
    assert parts == [("text", text), ("text", " (0:00)"), ("text", text)]
    assert not re.search(r"[<>{}]", subtitles.srt(timeline).replace(" --> 00", ""))
    assert subtitles.vtt(timeline).count("<") == subtitles.vtt(timeline).count("-->") * 2


def test_characters_that_a_file_cannot_hold_are_left_out():
    timeline = Timeline([*named(["A\x00l\ud800"]), Word(0, 1, " a\x1b\uffffb")])
    assert docx.Document(io.BytesIO(minutes.docx(timeline, "a"))).paragraphs[-1].text == "A l (0:00)\na b"


def test_a_log_without_words_gives_its_turns():
    timeline = Timeline(named(["Ada"]))
    assert subtitles.srt(timeline) == "1\n00:00:00,000 --> 00:00:02,000\nAda\n\n"
    assert minutes.markdown(timeline, "a").endswith("**Ada** (0:00 to 0:02)\n")
    assert json.loads(exports.whisperx(timeline))["segments"][0]["speaker"] == "Ada"


@pytest.mark.parametrize("control", "\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")
def test_no_character_that_turns_text_round_reaches_an_export(control):
    name = f"Ada{control}3pm.exe"
    timeline = Timeline([*named([name]), *said(0, 2, name)])
    writers = [exports.csv, exports.txt, exports.whisperx, subtitles.srt, subtitles.vtt]
    for text in [
        *(write(timeline) for write in writers),
        exports.rttm(timeline, name),
        minutes.markdown(timeline, name),
    ]:
        assert control not in text
        assert "Ada3pm.exe" in text


def test_nor_a_file_name_but_the_joiners_of_persian_stay(tmp_path):
    events = named(["Ada\u202ecalf", "علی\u200cرضا"])
    paths = write_tracks(Timeline(events), recording_of(events, tmp_path / "a.wav"), tmp_path, force=True)
    assert [path.stem for path in paths.values()] == ["S1-Adacalf", "S2-علی\u200cرضا"]
