import json

import pytest

from online_indexer.output.log import read_log
from online_indexer.runtime.errors import IndexerError
from online_indexer.words.importing import read_words
from tests.support.meetings import SAMPLE_LOG, assert_refused
from tests.support.speech import command


def word(text, start=None, end=None):
    return {"word": text} if start is None else {"word": text, "start": start, "end": end}


def segment(*words):
    return {"segments": [{"start": 1, "end": 4, "text": " Pay 200 now.", "words": list(words)}]}


SRT = "1\n00:00:01,000 --> 00:00:04,000\n<i>Pay</i> 200\nnow.\n"
FORMS = {
    "whisper": segment(word(" Pay", 1, 2), word(" 200", 2, 3), word(" now.", 3, 4)),
    "whisper without words": segment(),
    "whisperx": segment(word("Pay", 1, 2), word("200"), word("now.", 3, 4)),
    "whisperx with nothing aligned": segment(word("Pay"), word("200", float("nan"), float("nan")), word("now.")),
    "openai": {"text": "Pay 200 now.", "words": [word("Pay", 1, 2), word("200", 2, 3), word("now", 3, 4)]},
    "a bare list": [word("Pay", 1, 2), word("200", 2, 3), word("now.", 3, 4)],
    "srt": SRT,
    "srt from windows": "\ufeff" + SRT.replace("\n", "\r\n"),
    "vtt": "WEBVTT\n\nNOTE hi\n\nintro\n00:01.000 --> 00:04.000 align:start\n"
    "<v Ada>Pay<00:00:02.000><c> 200</c>&nbsp;now.</v>\n\nNOTE bye\n",
}


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "a").write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
        return read_words(tmp_path / "a")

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
    ],
)
def test_what_is_no_transcript_is_refused(read, content, cause):
    with pytest.raises(IndexerError, match=cause):
        read(content)


def test_words_are_added_to_a_log_of_format_1_which_becomes_private(tmp_path):
    log, subtitles = tmp_path / "a.jsonl", tmp_path / "a.srt"
    log.write_text(SAMPLE_LOG.read_text())
    log.chmod(0o644)
    subtitles.write_text(SRT.replace("00:00:0", "01:00:0"))
    assert_refused(command("transcribe", log, "--words", subtitles), "the log ends at 0:25")
    subtitles.write_text(SRT)
    assert command("transcribe", log, "--words", subtitles).stdout == f"Added 3 words to {log}\n"
    assert log.stat().st_mode & 0o777 == 0o600

    subtitles.write_text(SRT.replace("200", "300"))
    assert_refused(command("transcribe", log, "--words", subtitles), "--replace")
    command("transcribe", log, "--words", subtitles, "--replace")
    assert [each.text for each in read_log(log).words] == [" Pay", " 300", " now."]
    assert read_log(log).turns == read_log(SAMPLE_LOG).turns
    assert log.read_text().startswith(SAMPLE_LOG.read_text())
