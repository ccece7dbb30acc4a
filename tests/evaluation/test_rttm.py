import pytest

from online_indexer.evaluation.rttm import read_rttm, read_uem
from online_indexer.runtime.errors import IndexerError

RTTM = "SPEAKER a 1 0.1 0.2 <NA> <NA> Zoë <NA> <NA>\nSPEAKER a 1 4 1.5 <NA> <NA> B <NA> <NA>\n"
UEM = "a 1 0.1 0.3\na 1 4 5.5\n"
SAVED_AS = {
    "clean": lambda text: text,
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "tabs": lambda text: text.replace(" ", "\t"),
    "aligned": lambda text: " " + text.replace(" ", "   "),
    "blank lines": lambda text: text.replace("\n", "\n \n"),
    "comments": lambda text: ";; by ear\n# twice\n" + text.replace("\n", " ;; sure\n"),
    "unsorted": lambda text: "\n".join(reversed(text.splitlines())),
}


@pytest.fixture
def saved(tmp_path):
    def saved(text):
        (tmp_path / "labels").write_bytes(text.encode())
        return tmp_path / "labels"

    return saved


@pytest.mark.parametrize("way", SAVED_AS)
def test_as_editors_save_them(saved, way):
    assert read_rttm(saved(SAVED_AS[way](RTTM))) == [(0.1, 0.3, "Zoë"), (4, 5.5, "B")]
    assert read_uem(saved(SAVED_AS[way](UEM))) == [(0.1, 0.3), (4, 5.5)]


def test_other_tools_dialects(saved):
    text = "SPKR-INFO a 1 <NA> <NA> <NA> unknown B <NA>\nSPEAKER a 1 4 1 <NA> <NA> B 0.9\nSPEAKER a 0 6 1 - - B\n"
    assert read_rttm(saved(text)) == [(4, 5, "B"), (6, 7, "B")]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("SPEAKER a 1 7 1", "expected SPEAKER"),
        ("SPEKER a 1 7 1 <NA> <NA> B <NA> <NA>", "expected SPEAKER"),
        ("SPEAKER a 1 7,5 1 <NA> <NA> B <NA> <NA>", "'7,5' is not a time"),
        ("SPEAKER a 1 7 -1 <NA> <NA> B <NA> <NA>", "'-1' is not a time"),
        ("SPEAKER a 1 nan 1 <NA> <NA> B <NA> <NA>", "'nan' is not a time"),
        ("SPEAKER a 1 7 1 <NA> <NA> Al Bo <NA> <NA>", "underscores"),
        ("SPEAKER a 1 7 1 <NA> <NA> Al Bo <NA>", "underscores"),
        ("SPEAKER a 1 7 1 <NA> <NA> <NA> <NA>", "must name the speaker"),
    ],
)
def test_a_bad_rttm_line_is_named(saved, line, cause):
    with pytest.raises(IndexerError, match=f"labels, line 3: .*{cause}"):
        read_rttm(saved(RTTM + line))


@pytest.mark.parametrize(("line", "cause"), [("a 7 8", "expected"), ("a 1 8 7", "ends before")])
def test_a_bad_uem_line_is_named(saved, line, cause):
    with pytest.raises(IndexerError, match=f"labels, line 3: .*{cause}"):
        read_uem(saved(UEM + line))


def test_a_file_of_several_recordings_is_not_taken_for_one(saved):
    for read, text in ((read_rttm, RTTM + "SPEAKER b 1 7 1 <NA> <NA> B <NA> <NA>"), (read_uem, UEM + "b 1 7 8")):
        with pytest.raises(IndexerError, match="'b' is a second recording"):
            read(saved(text))


def test_an_empty_rttm_is_silence_but_an_empty_uem_is_a_mistake(saved):
    assert read_rttm(saved("")) == []
    with pytest.raises(IndexerError, match="no region"):
        read_uem(saved(""))
