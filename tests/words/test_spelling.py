"""Where words and sentences end."""

import json
from dataclasses import replace

import pytest

from online_indexer.events import Word
from online_indexer.output import exports, subtitles
from online_indexer.output.attribution import ends_sentence
from online_indexer.output.timeline import Timeline
from online_indexer.output.transcript import spoken_words
from online_indexer.words.timing import whole_words
from tests.support.meetings import said, turn


def pieces(text):
    return [Word(place / 4, place / 4 + 0.25, piece) for place, piece in enumerate(text.split("|"))]


@pytest.mark.parametrize(
    ("text", "whole"),
    [
        (" l|'|avion| a|-t|-il| ?", " l'avion| a-t-il ?"),
        (" «| Oui| »|,| 3|.|5|%", " « Oui »,| 3.5%"),
        (" yes|—|no| &| so", " yes—|no| &| so"),
        ("我们|用|Py|thon|吧|。|好", "我们|用|Python|吧。|好"),
        ("เ|ข|้|า|ใ|จ|ชื่|อ|วั|น", "เข้า|ใจ|ชื่อ|วัน"),
    ],
)
def test_pieces_become_words(text, whole):
    assert "|".join(word.text for word in whole_words(pieces(text))) == whole


@pytest.mark.parametrize("text", ["Mr.", " Mrs.", " (Prof.", " St.", " J.", " e.g.", " U.S.", " Mme."])
def test_a_title_or_an_initial_ends_no_sentence(text):
    assert not ends_sentence(text)


@pytest.mark.parametrize("text", [" I.", " NASA.", " first.", ' "no."', " Mr?", " oui ? »", "吧。", " 5."])
def test_other_marks_do(text):
    assert ends_sentence(text)


def test_a_title_stays_with_its_name_across_a_pause():
    words = [*said(0, 2, "Shall we start?"), *said(2, 2.3, "Mr."), *said(3.2, 5, "Hill is late.")]
    speakers = [word.speaker for word in spoken_words(Timeline([turn(1, 0, 2.4, "S1"), turn(2, 3, 5, "S2"), *words]))]
    assert speakers == ["S1"] * 3 + ["S2"] * 4


@pytest.mark.parametrize("first", ["Well,", "Well", "I"])
def test_a_turn_s_first_word_does_not_stay_with_the_speaker_before(first):
    words = [*said(0, 2, "Those were the events."), *said(2, 2.3, first), *said(2.6, 5, "wonder how you can say so.")]
    speakers = [word.speaker for word in spoken_words(Timeline([turn(1, 0, 2.4, "S1"), turn(2, 2.5, 5, "S2"), *words]))]
    assert speakers == ["S1"] * 4 + ["S2"] * 7


@pytest.mark.parametrize("lead", range(8))
def test_the_pieces_in_an_older_log_are_exported_as_words(lead):
    words = [replace(word, language="fr") for word in pieces(" a|" * lead + "|".join([" l|'avion"] * 30))]
    timeline = Timeline([turn(1, 0, 20, "S1"), *words])
    assert subtitles.srt(timeline).count("l'avion") == subtitles.vtt(timeline).count("l'avion") == 30
    document = json.loads(exports.whisperx(timeline))
    assert [word["word"] for word in document["segments"][0]["words"]] == ["a"] * lead + ["l'avion"] * 30
    assert document["language"] == "fr"
