"""Indexing logs, searching their words, and erasing them. The logs are made up, and have no recordings."""

import json
import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from online_indexer import IndexerError, Library, read_log
from online_indexer.events import End, Word
from online_indexer.output import edits
from online_indexer.output.log import append_to_log
from online_indexer.store.terms import Phrase, composed, index_terms
from tests.conftest import require
from tests.support.meetings import START, TALK, said, turn, write_log
from tests.support.speech import COMMAND, command, refusal
from tests.support.tmux import Terminal

SENTENCES = [
    "The ten-year-old sent an e-mail about the COVID test.",
    "L'avion de Zoë était à Łódź, près de la Straße.",
    'Say NEAR(this) OR "that" AND terms: 100% of it*.',
    "我们明天讨论预算问题。",
    "来週の会議で予算について話します。",
    "พรุ่งนี้เราจะคุยเรื่องงบประมาณ",
    "내일 예산을 논의합니다.",
    "הַתַּקְצִיב גדול مُحَمَّد",
    "वह किताब है",
    "新的iPhone 15很贵。",
    "Cafe\u0301 [bold]budgets[/bold] \x1b[2J.",
    "A follow-up e-mail of 20,000 words, and 3000 check in forms for the coop.",
    'צה"ל می\u200cخواهم',
]


def words_of(start, text):
    """As a recogniser gives them: in pieces of two characters where there are no spaces."""
    if " " in text:
        return said(start, start + 4, text)
    return [Word(start + at / 10, start + (at + 2) / 10, text[at : at + 2]) for at in range(0, len(text), 2)]


def log_of(path, sentences):
    turns = [turn(n + 1, 10 * n, 10 * n + 4, f"S{n % 2 + 1}") for n in range(len(sentences))]
    words = [word for n, text in enumerate(sentences) for word in words_of(10 * n, text)]
    return write_log(path, [START, *turns, End(10 * len(turns), 4 * len(turns), 2, len(turns)), *words])


@pytest.fixture(scope="module")
def languages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("languages")
    (library := Library(folder / "library")).index(log_of(folder / "log", SENTENCES))
    return library


@pytest.fixture
def library(tmp_path):
    (library := Library(tmp_path / "library")).index(write_log(tmp_path / "talk.jsonl", TALK))
    return library


def highlighted(library, text, **options):
    return [hit.text[start:end] for hit in library.search(text, **options).hits for start, end in hit.matches]


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("covid   TEST", "COVID test"),
        ("covid-test", "COVID test"),
        ("year old", "year-old"),
        ("an email", "an e-mail"),
        ("tenyear old sent an email", "ten-year-old sent an e-mail"),
        ("follow up email", "follow-up e-mail"),
        ("check-in forms for the co-op", "check in forms for the coop"),
        ("20000 words and 3,000", "20,000 words, and 3000"),
        ("צהל", 'צה"ל'),
        ("می خواهم", "می\u200cخواهم"),
        ("میخواهم", "می\u200cخواهم"),
        ("an e\u2011mail", "an e-mail"),
        ("avion de zoe etait", "avion de Zoë était"),
        ("l’avion", "L'avion"),
        ("lodz", "Łódź"),
        ("STRASSE", "Straße"),
        ("café", "Café"),
        ('near(this) or "that', 'NEAR(this) OR "that'),
        ("AND terms:", "AND terms"),
        ("预算", "预算"),
        ("讨", "讨"),
        ("题", "题"),
        ("讨论 预算问题", "讨论预算问题"),
        ("予算について", "予算について"),
        ("งบประมาณ", "งบประมาณ"),
        ("เรื่อง", "เรื่อง"),
        ("예산", "예산"),
        ("התקציב", "הַתַּקְצִיב"),
        ("محمد", "مُحَمَّد"),
        ("किताब", "किताब"),
        ("的ｉＰｈｏｎｅ 15很", "的iPhone 15很"),
    ],
)
def test_case_accents_and_hyphens_do_not_matter_in_any_script(languages, typed, found):
    assert highlighted(languages, typed) == [found]


@pytest.mark.parametrize(
    "typed", ["test covid", "budget", "bud*", "covid OR avion", "covid NOT x", "算预", "कताब", "*", '"', "-", "\udcff"]
)
def test_what_is_not_there_is_not_found_and_nothing_is_syntax(languages, typed):
    assert languages.search(typed).hits == []


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.text(min_size=1).filter(str.strip))
def test_any_text_is_found_in_itself(text):
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE VIRTUAL TABLE phrases USING fts5 (a, b, tokenize = ascii)")
        database.execute("INSERT INTO phrases VALUES (?, ?)", index_terms(sentence := composed(f"so {text} then")))
        if phrase := Phrase(text):
            assert database.execute("SELECT 1 FROM phrases WHERE phrases MATCH ?", [phrase.query]).fetchall()
            assert phrase.spans_in(sentence)


@pytest.mark.parametrize("between", [" ", "-"])
def test_a_phrase_of_hundreds_of_words_is_found(tmp_path, between):
    words = list(map(chr, range(0xA000, 0xA000 + 400)))
    (library := Library(tmp_path / "library")).index(log_of(tmp_path / "log", [" ".join(words)]))
    assert highlighted(library, between.join(words)) == [" ".join(words)]


def test_a_word_is_printed_with_its_joiners(languages):
    assert "می\u200cخواهم" in command("search", "میخواهم", "--library", languages.path).stdout


def test_a_hit_is_a_sentence_with_its_times_and_the_command_says_the_same(library, tmp_path):
    (hit,) = library.search("empty lock").hits
    assert hit[:6] == (str(tmp_path / "talk.jsonl"), 2, 9, "S1", "We must decide about the empty lock.", [(25, 35)])
    assert [each.text for each in library.search("morning we").hits] == [f"Good morning. {hit.text}"]
    assert [each.start for each in library.search("the").hits] == [2, 12, 16]
    where = "--library", library.path
    assert json.loads(command("search", "empty lock", "--json", *where).stdout) == json.loads(json.dumps(hit._asdict()))
    done = command("search", "empty", "lock", *where)
    assert (done.stdout, done.stderr) == (f"{hit.recording}  0:00:02.0  0:00:09.0  S1: {hit.text}\n", "")
    done = command("search", "the", "--limit", 2, *where)
    assert (done.stdout.count("\n"), "--limit 0" in done.stderr) == (2, True)
    done = command("search", "the", "--speaker", "Cy", *where)
    assert (done.returncode, done.stdout, "is called Cy" in done.stderr) == (0, "", True)


def test_a_terminal_shows_the_match_and_obeys_nothing_in_the_words(languages, tmp_path):
    require(shutil.which("tmux"), "needs tmux")
    with Terminal(tmp_path) as terminal:
        terminal.start("script", "-qc", f"{COMMAND} search cafe --library {languages.path}", tmp_path / "typescript")
        terminal.wait_for("exit 0")
    assert "\x1b[1m\x1b[7mCafé\x1b[0m [bold]budgets[/bold] [2J." in (tmp_path / "typescript").read_text("utf-8")


def test_a_search_loads_no_numpy(library):
    arguments = "-X", "importtime", COMMAND, "search", "lock", "--library", library.path
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    assert ("empty lock" in done.stdout, "sqlite3" in done.stderr, "numpy" in done.stderr) == (True, True, False)


def test_only_the_words_near_a_match_are_shown_of_an_endless_sentence(tmp_path):
    text = "word " * 150 + "needle " + "word " * 150
    library = Library(tmp_path / "library")
    library.index(write_log(tmp_path / "log", [START, turn(1, 0, 60, "S1"), End(60, 60, 1, 1), *said(0, 60, text)]))
    (hit,) = library.search("needle").hits
    assert (len(hit.text) < 420, round(hit.start), round(hit.end)) == (True, 22, 38)


def test_corrections_and_names_are_stored_and_a_changed_log_is_noticed(library, tmp_path):
    log = tmp_path / "talk.jsonl"
    assert library.index().unchanged == [log]
    append_to_log(log, [edits.text(read_log(log), 8, 9, "lot."), edits.name(read_log(log), "S1", "Zoë")])
    assert [hit.file for hit in library.search("lock").hits] == ["changed"]
    assert library.index().indexed == [log]
    assert (highlighted(library, "empty lock"), highlighted(library, "empty lot")) == ([], ["empty lot"])
    assert b"empty lock" not in library.path.read_bytes()
    for who in ("ZOE\u0308", "s1"):
        assert [(hit.speaker, hit.start) for hit in library.search("the", speaker=who).hits] == [
            ("Zoë", 2),
            ("Zoë", 12),
        ]
    assert not library.search("the", speaker="x' OR '1'='1").speaker_known


def test_a_search_without_hits_tells_of_a_log_that_was_corrected_since(library, tmp_path):
    append_to_log(log := tmp_path / "talk.jsonl", [edits.text(read_log(log), 8, 9, "lot.")])
    assert f"such as {log}: run `index`" in command("search", "empty lot", "--library", library.path).stderr


def test_a_speaker_may_be_given_without_accents_and_a_part_of_a_name_is_completed(library, tmp_path):
    log = tmp_path / "talk.jsonl"
    append_to_log(log, [edits.name(read_log(log), "S1", "Zoë Li-Ray")])
    library.index()
    assert [hit.speaker for hit in library.search("lock", speaker="zoe li ray").hits] == ["Zoë Li-Ray"]
    found = library.search("lock", speaker="Zoe")
    assert (found.hits, found.speaker_known, found.similar_names) == ([], False, ["Zoë Li-Ray"])


def test_a_moved_log_is_found_once_and_another_meeting_does_not_take_its_place(library, tmp_path):
    renamed = (tmp_path / "talk.jsonl").rename(tmp_path / "monday.jsonl")
    assert library.index(renamed).unchanged == [renamed]
    assert [(hit.log, hit.file) for hit in library.search("lock").hits] == [(str(renamed), "unchanged")]
    renamed.unlink()
    (tmp_path / "later").mkdir()
    assert library.index(log_of(tmp_path / "later" / renamed.name, ["Another lock."])).moved == {}
    assert len(library.search("lock").hits) == 2


def test_files_that_look_alike_move_with_their_folders(tmp_path):
    library, old, new = Library(tmp_path / "library"), tmp_path / "old", tmp_path / "new"
    for folder, word in (("a", "lock"), ("b", "plot")):
        (old / folder).mkdir(parents=True)
        log_of(old / folder / "talk.jsonl", [f"The {word}."])
    library.index(old)
    old.rename(new)
    assert library.index(new / "b").moved == {old / "b" / "talk.jsonl": new / "b" / "talk.jsonl"}


def test_the_copy_that_the_report_saved_takes_the_place_of_its_log(library, tmp_path):
    log, copy = tmp_path / "talk.jsonl", tmp_path / "talk-corrected.jsonl"
    append_to_log(shutil.copy(log, copy), [edits.text(read_log(log), 8, 9, "lot.")])
    for _ in range(2):
        assert library.index(tmp_path).superseded == {log: copy}
        assert [hit.log for hit in library.search("empty").hits] == [str(copy)]
    append_to_log(log, [edits.name(read_log(log), "S1", "Ada")])  # now each has a correction of its own
    library.index(tmp_path)
    assert len(library.search("empty").hits) == 2


def test_a_library_without_the_latest_tables_is_read_as_it_is_and_gains_them(library, tmp_path):
    with closing(sqlite3.connect(library.path)) as database:
        database.executescript("DROP TABLE tracks; DROP TABLE speaker_details")
    before = library.path.read_bytes()
    assert (highlighted(library, "lock"), library.path.read_bytes()) == (["lock"], before)
    library.index(log_of(tmp_path / "other.jsonl", ["Another lock."]))
    assert highlighted(library, "lock") == ["lock", "lock"]


def test_a_folder_is_indexed_past_a_bad_log_and_another_programs_file(tmp_path):
    (folder := tmp_path / "logs" / "2026").mkdir(parents=True)
    write_log(folder / "talk.jsonl", TALK)
    write_log(folder / "mute.jsonl", [event for event in TALK if event.type != "word"])
    (folder / "bad.jsonl").write_text("no log")
    (folder / "prompts.jsonl").write_text('{"prompt": "hello"}\n')
    assert "no words are indexed" in refusal("search", "lock")
    done = command("index", folder.parent)
    assert (done.returncode, done.stdout) == (1, "Indexed 2 logs; 0 unchanged, 1 failed\n")
    assert ("bad.jsonl, line 1" in done.stderr, f"no words to search in {folder}/mute" in done.stderr) == (True, True)
    assert command("recordings").stdout.splitlines()[2].split() == ["0:00:25.0", "21", "no", f"{folder}/talk.jsonl"]
    assert "put it beside the log" in command("search", "lock", "--play").stderr
    assert command("recordings", "remove", folder).stdout == "Removed 2 logs\n"


@pytest.mark.parametrize("text", ["", " ", "a" * 1001])
def test_an_empty_or_endless_phrase_is_refused(library, text):
    with pytest.raises(IndexerError, match="give a word or a phrase"):
        library.search(text)


def test_removing_a_log_leaves_none_of_its_words_in_the_file(tmp_path):
    """There are enough logs for SQLite to move rows between pages, and for FTS5 to merge its segments."""
    chance, library = random.Random(0), Library(tmp_path / "store" / "library")
    words = [["".join(chance.choices("bcdfghjklmnpqrstvwxz", k=12)) for _ in range(240)] for _ in range(24)]
    logs = [
        log_of(tmp_path / f"{n}.jsonl", [" ".join(own[at : at + 6]) for at in range(0, 240, 6)])
        for n, own in enumerate(words)
    ]
    append_to_log(logs[0], [edits.name(read_log(logs[0]), "S1", "Lovelace")])
    library.index(*logs)

    def traces(number):
        held = b"".join(path.read_bytes() for path in library.path.parent.iterdir())
        return sum(word[4:].encode() in held for word in words[number])  # FTS5 shares the starts of terms

    assert traces(0) == 240
    for number in (0, 7, 8, 23):
        assert library.remove(logs[number]) == 1
        assert (traces(number), library.search(words[number][0]).hits) == (0, [])
    assert b"ovelace" not in library.path.read_bytes()
    assert highlighted(library, words[1][5]) == [words[1][5]]
    with closing(sqlite3.connect(library.path)) as database:
        database.execute("INSERT INTO phrases (phrases) VALUES ('integrity-check')")
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
