import json
from dataclasses import replace

import pytest

from online_indexer.events import Turn, Word
from online_indexer.output import exports, subtitles
from online_indexer.output.log import read_log
from online_indexer.output.timeline import Timeline
from online_indexer.output.transcript import spoken_words
from online_indexer.runtime.errors import IndexerError
from online_indexer.words.importing import read_transcript
from tests.support.meetings import AWKWARD_NAMES, SAMPLE_LOG, assert_refused, said, turn
from tests.support.speech import command


def word(text, start=None, end=None):
    return {"word": text} if start is None else {"word": text, "start": start, "end": end}


def segment(*words):
    return {"segments": [{"start": 1, "end": 4, "text": " Pay 200 now.", "words": list(words)}]}


def cues(point, *timed):
    """Each cue is its times, as "1-2.5", and its text."""
    for times, text in timed:
        start, end = (f"00:00:{float(time):06.3f}".replace(".", point) for time in times.split("-"))
        yield f"{start} --> {end}\n{text}\n\n"


def srt(*timed):
    return "".join(f"{number}\n{cue}" for number, cue in enumerate(cues(",", *timed), start=1))


def vtt(*timed):
    return "WEBVTT\n\n" + "".join(cues(".", *timed))


def in_a_row(*texts):
    return [(f"{2 * place}-{2 * place + 2}", text) for place, text in enumerate(texts)]


def text_of(words):
    return "".join(each.text for each in words).strip()


SRT = "1\n00:00:01,000 --> 00:00:04,000\n<i>Pay</i> 200\nnow.\n"
FORMS = {
    "whisper": segment(word(" Pay", 1, 2), word(" 200", 2, 3), word(" now.", 3, 4)),
    "whisper without words": segment(),
    "whisperx": segment(word("Pay", 1, 2), word("200"), word("now.", 3, 4)),
    "whisperx with nothing aligned": segment(word("Pay"), word("200", float("nan"), float("nan")), word("now.")),
    "openai": {"text": "Pay 200 now.", "words": [word("Pay", 1, 2), word("200", 2, 3), word("now", 3, 4)]},
    "a bare list": [word("Pay", 1, 2), word("200", 2, 3), word("now.", 3, 4)],
    "whisper.cpp": {
        "transcription": [
            {"offsets": {"from": 1000, "to": 4000}, "text": " Pay 200 now."},
            {"offsets": {"from": 4000, "to": 9000}, "text": " [BLANK_AUDIO]"},
        ]
    },
    "transformers": {
        "chunks": [
            {"timestamp": [1, 2], "text": " Pay"},
            {"timestamp": [2, 2.5], "text": " 2"},
            {"timestamp": [2.5, 3], "text": "00"},
            {"timestamp": [3, 4], "text": " now."},
        ]
    },
    "srt": SRT,
    "srt in whole seconds": SRT.replace(",000", ""),
    "srt with an empty line in a cue": SRT.replace("200\n", "200\n\n"),
    "srt with no empty lines": "1\n0:0:1 --> 0:0:3\nPay\n200\n2\n0:0:3 --> 0:0:4\n{\\an8}now.",
    "highlighted srt": srt(
        ("1-2", "<u>Pay</u> 200 now."), ("2-3", "Pay <u>200</u> now."), ("3-4", "Pay 200 <u>now.</u>")
    ),
    "rolling vtt": vtt(
        ("1-3", " \nPay<00:00:02.000><c> 200</c>"),
        ("3-3.01", "Pay 200\n "),
        ("3.01-4", "Pay 200\nnow."),
        ("4-4.01", "now."),
    ),
    "vtt with unpadded times": "WEBVTT\nKind: captions\n\n0:0:1.0 --> 0:0:4.0\n<v Ada>Pay 200 now.</v>",
    "srt from windows": "\ufeff" + SRT.replace("\n", "\r\n"),
    "vtt": "WEBVTT\n\nNOTE hi\n\nintro\n00:01.000 --> 00:04.000 align:start\n"
    "<v Ada>Pay<00:00:02.000><c> 200</c>&nbsp;now.</v>\n\nNOTE bye\n",
}


@pytest.fixture
def read(tmp_path):
    def read(content, timeline=None):
        (tmp_path / "a").write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
        return read_transcript(tmp_path / "a", timeline).words

    return read


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_words(read, form):
    words = read(FORMS[form])
    assert [each.text for each in words] == [" Pay", " 200", " now."]
    assert [each.start for each in words] + [words[-1].end] == pytest.approx([1, 2, 3, 4], abs=0.2)


def test_scripts_without_spaces_gain_none(read):
    characters = {"words": [word(each, place, place + 1) for place, each in enumerate("我们走吧。")]}
    assert "".join(each.text for each in read(characters)).strip() == "我们走吧。"
    words = read("1\n00:00:01,000 --> 00:00:04,000\n我们用 Python\n吧，好\n吗？\n")
    assert [each.text for each in words] == [" 我", "们", "用", " Python", " 吧，", "好", "吗？"]


def test_overlapping_cues_are_not_shuffled(read):
    words = read(SRT + "\n2\n00:00:03,000 --> 00:00:05,000\nNo way.\n")
    assert [each.text for each in words] == [" Pay", " 200", " now.", " No", " way."]
    assert words[3].start == 3


def test_captions_that_stay_on_the_screen_end_where_the_next_begins(read):
    words = read(
        srt(("0-4", "good morning to you"), ("2-6", "all and let us"), ("4-8", "begin with the"), ("6-8", "beds"))
    )
    assert text_of(words) == "good morning to you all and let us begin with the beds"
    assert [each.start for each in words if each.text in (" all", " begin", " beds")] == [2, 4, 6]


@pytest.mark.parametrize(
    ("times", "order"),
    [("3.5-12", "a b c d e f g h i j v w x y z"), ("2.5-6.5", "a b c v w x y z d e f g h i j")],
    ids=["outlasts", "within"],
)
def test_two_people_at_once_on_one_channel_are_not_shuffled(read, times, order):
    words = read(vtt(("0-10", "<v Ada>a b c d e f g h i j"), (times, "<v Bo>v w x y z")))
    assert text_of(words) == order
    assert (words[1].start, words[-1].end) == (1, max(10, float(times.split("-")[1])))
    assert min(each.end - each.start for each in words) > 0.3


def test_an_interjection_squeezes_no_cue(read):
    words = read(vtt(("1-16", "<v Ada>We plant the beds first and then we wait."), ("1.5-2", "<v Bo>Yeah.")))
    assert text_of(words) == "We Yeah. plant the beds first and then we wait."
    assert (words[1].start, words[1].end, words[-1].end) == (1.5, 2, 16)


@pytest.mark.parametrize("form", [srt, vtt])
@pytest.mark.parametrize(
    ("texts", "spoken"),
    [
        (["Ada Lovelace: Hi.", "bob's phone: Hi.", "Ada Lovelace: One thing: tea."], "Hi. Hi. One thing: tea."),
        (["[SPEAKER_00]: Hi."], "Hi."),
        (["Ada: Hi.", "Sit.", "Remember: tea.", "Good.", "Bo:\nYes."], "Hi. Sit. Remember: tea. Good. Yes."),
        (["- Tea?\n- No.", "[Music]", ">> Well."], "Tea? No. Well."),
        (["we", "we plant", "we plant the", "we plant the beds"], "we plant the beds"),
        (["<u>No</u> way", "No <u>way</u>", "<u>No</u> way", "No <u>way</u>"], "No way No way"),
        (["Dr. Bo Li, PhD - ACME Corp: Hi.", "Ada Lovelace (she/her): Hi.", "bo@example.com: Hi."], "Hi. Hi. Hi."),
        (["Ada Lovelace: yes", "Bo Li: no"], "yes no"),
        (["Hi.", "ADA: Sit.", "Good.", "BO: Yes."], "Hi. Sit. Good. Yes."),
        (["Ada: A.", "B.", "C.", "D.", *["my phone: E."] * 3], "A. B. C. D. E. E. E."),
        (["(speaker 0) Hi.", "(speaker 1) Yes."], "Hi. Yes."),
        (["[Music]", "[Music]\ngood morning", "good morning\n[Applause]"], "good morning"),
        (["First: the budget.", "Second: the hall.", "Third: the rest."], None),
        (["Attention : il pleut.", "Question : « qui vient ? »"], None),
        (["It takes a week\n(or so)", "你好 我们开始吧"], None),
        (["Hi.", "Remember: Tea is at five.", "Bye."], None),
        (["Note: we close at 5:30.", "Bye."], None),
        (["No.", "No.", "No. Never."], None),
        (["In\n1984", "42", "3", "-5"], None),
        (["If a < b and c > d, open C:\\new\\home {x} at AT&T --> now"], None),
    ],
)
def test_cues_give_what_was_spoken_and_nothing_else(read, form, texts, spoken):
    assert text_of(read(form(*in_a_row(*texts)))) == (spoken or " ".join(texts).replace("\n", " "))


def test_a_list_of_bare_words_gets_its_signs_from_the_text(read):
    text = 'It fell to -5 degrees, "well-known" R & D cost $20.'
    bare = ["It", "fell", "to", "5", "degrees", "well", "known", "R", "D", "cost", "20"]
    words = read({"text": text, "language": "en", "words": [word(each, n, n + 1) for n, each in enumerate(bare)]})
    assert [each.text.strip() for each in words] == text.split()
    assert (words[3].start, words[-1].start, words[0].language) == (3, 10, "en")


def test_whisper_s_pieces_become_words(read):
    pieces = [word(" l", 1, 2), word("'avion", 2, 3), word(" ?", 3, 4)]
    assert read({"segments": [{"text": " l'avion ?", "words": pieces}]}) == [Word(1, 3, " l'avion ?")]


@pytest.mark.parametrize("export", [subtitles.srt, subtitles.vtt])
@pytest.mark.parametrize("name", [*AWKWARD_NAMES, "ada", "Dr. No: the second", "Maximiliane Featherstonehaugh-Smith"])
def test_our_own_subtitles_survive_a_round_trip(read, export, name):
    turns = [turn(1, 0, 12, "S1", name), turn(2, 12, 15, "S2"), turn(3, 15, 16, "S1", name)]
    words = said(
        0, 12, "Good morning. Question: Is a < b in C:\\new? No. No. It is a long way from here to 1984, I think."
    )
    timeline = Timeline([*turns, *words, *said(12, 15, "Remember: we close."), *said(15, 16, "42")])
    again = Timeline([*turns, *read(export(timeline), timeline)])
    assert [(w.speaker, w.text) for w in spoken_words(again)] == [(w.speaker, w.text) for w in spoken_words(timeline)]


@pytest.mark.parametrize("export", [subtitles.srt, subtitles.vtt, exports.whisperx])
@pytest.mark.parametrize("phrase", ["วัน|นี้|เรา|จะ|คุย|กัน|เรื่อง|สวน", "今|天|我|们|谈|花|园"], ids=["thai", "chinese"])
def test_so_do_scripts_that_have_spaces_only_between_phrases(read, export, phrase):
    pieces = [piece for count in (1, 6, 1, 2, 1, 1, 9) for piece in f" {'|'.join([phrase] * count)}".split("|")]
    words = [Word(place, place + 0.3, piece) for place, piece in enumerate(pieces)]
    timeline = Timeline([turn(1, 0, len(words), "S1"), *words])
    assert text_of(read(export(timeline), timeline)) == text_of(words)


def test_a_pause_parts_two_cues_that_have_no_punctuation(read):
    assert text_of(read(srt(("0-1", "你好"), ("2-3", "我们"), ("3-4", "开始。"), ("6-7", "好")))) == "你好 我们开始。好"


@pytest.mark.parametrize("export", [subtitles.srt, subtitles.vtt, exports.whisperx])
def test_two_channels_that_talk_at_once_survive_a_round_trip(read, export):
    turns = [Turn(1, 0, 12, "S1", None, 1, 1), Turn(2, 2, 9, "S2", None, 1, 2)]
    first, second = (
        "We could plant the beds along the wall, and then we could wait for the rain.",
        "No, not now, please.",
    )
    words = [
        replace(w, channel=t.channel)
        for t, text in zip(turns, (first, second), strict=True)
        for w in said(t.start, t.end, text)
    ]
    timeline = Timeline([*turns, *words])
    again = spoken_words(Timeline([*turns, *read(export(timeline), timeline)]))
    assert [text_of(w for w in again if w.speaker == speaker) for speaker in ("S1", "S2")] == [first, second]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no timed words"),
        ("Pay 200 now.", "no timed words"),
        ({"text": "Pay 200 now."}, "no timed words"),
        ('{"segments": [', "line 1"),
        ({"segments": [1]}, "list of objects"),
        ({"words": [word("Pay", "1,5", 2)]}, 'number of seconds, not "1,5"'),
        ({"segments": [{"text": "Pay"}]}, "has no time"),
        ({"chunks": [{"text": "Pay"}]}, "timestamp"),
        (SRT + "\n2\n00:00:05,000 -> 00:00:06,000\nLost.\n", "line 7: expected times"),
        (SRT + "\n2\n00:00:05,000 --> soon\nLost.\n", "line 7: expected times"),
        (SRT + "\n2\n00:00:65,000 --> 00:00:66,000\nLost.\n", "line 7: expected times"),
        (SRT + "\n2\nLost.\n", "line 6: the cue .* has no times"),
        ("\n" + vtt(("1-2", "Pay.")) + "Lost.\n", "line 7: the cue .* has no times"),
        (srt(("2-1", "Pay.")), "line 2: the cue ends before it starts"),
    ],
)
def test_what_is_no_transcript_is_refused(read, content, cause):
    with pytest.raises(IndexerError, match=cause):
        read(content)


@pytest.mark.parametrize("header", ["\nKind: captions\nLanguage: fr", "\n\nNOTE language:fr-CA"])
def test_a_header_states_the_language(read, header):
    assert read(vtt(("1-2", "Oui.")).replace("WEBVTT", f"WEBVTT{header}"))[0].language == "fr"


def test_the_command_says_what_it_left_out_and_takes_a_language(tmp_path):
    log, file = tmp_path / "a.jsonl", tmp_path / "a.srt"
    log.write_text(SAMPLE_LOG.read_text())
    file.write_text(srt(*in_a_row("Zoé: Oui.", "Note: Demain.", "[Rires]", "Zoé: Non.")), "utf-8")
    assert_refused(command("transcribe", log, "--words", file, "--language", "French"), "not the code of a language")
    names, sounds = command("transcribe", log, "--words", file, "--language", "fr").stderr.splitlines()
    assert names.endswith('names, and left them out of the text: "Note", "Zoé"')
    assert sounds.endswith('sounds, and left them out: "[Rires]"')
    assert {each.language for each in read_log(log).words} == {"fr"}


def test_words_are_added_to_a_log_of_format_1_which_becomes_private(tmp_path):
    log, file = tmp_path / "a.jsonl", tmp_path / "a.srt"
    log.write_text(SAMPLE_LOG.read_text())
    log.chmod(0o644)
    file.write_text(SRT.replace("00:00:0", "01:00:0"))
    assert_refused(command("transcribe", log, "--words", file), "the log ends at 0:25")
    file.write_text(SRT)
    assert command("transcribe", log, "--words", file).stdout == f"Added 3 words to {log}\n"
    assert log.stat().st_mode & 0o777 == 0o600

    file.write_text(SRT.replace("200", "300"))
    assert_refused(command("transcribe", log, "--words", file), "--replace")
    command("transcribe", log, "--words", file, "--replace")
    assert [each.text for each in read_log(log).words] == [" Pay", " 300", " now."]
    assert read_log(log).turns == read_log(SAMPLE_LOG).turns
    assert log.read_text().startswith(SAMPLE_LOG.read_text())
