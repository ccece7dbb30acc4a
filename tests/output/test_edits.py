import resource

import pytest

from online_indexer.events import Edit
from online_indexer.output import edits
from online_indexer.output.log import append_to_log, read_log, to_line
from online_indexer.output.names import resolve_speaker
from online_indexer.output.timeline import Timeline
from online_indexer.output.transcript import paragraphs, spoken_words, text_of
from online_indexer.runtime import files
from online_indexer.runtime.errors import IndexerError
from tests.support.meetings import SAMPLE_LOG, TALK, assert_refused, named, said, turn, write_log
from tests.support.speech import command


def edited(events, *steps):
    timeline = Timeline(events)
    for make, *arguments in steps:
        timeline.apply(make(timeline, *arguments))
    return timeline


def spans(timeline):
    return [(each.start, each.end, each.name or each.speaker) for each in timeline.turns]


def script(timeline):
    return [f"{words[0].speaker}: {text_of(words)}" for words in paragraphs(spoken_words(timeline))]


def test_edits_are_appended_exported_and_undone(tmp_path):
    log = tmp_path / "a.jsonl"
    log.write_text(SAMPLE_LOG.read_text())
    steps = [["name", "s1", "Ada"], ["assign", "0:10", "12.5", "ada"], ["merge", "Zoë O'Neil", "Ada"], ["undo"]]
    assert [command("edit", log, *step).stdout for step in steps] == [
        "S1 is Ada\n",
        "From 10 to 12.5 s, the speaker is S1\n",
        "S2 is merged into S1\n",
        "Undone: S2 is merged into S1\n",
    ]
    assert log.read_text().startswith(SAMPLE_LOG.read_text())
    command("export", log, tmp_path / "a.txt")
    assert (tmp_path / "a.txt").read_text().splitlines()[1:4] == [
        "7.800000\t10.000000\tZoë O'Neil",
        "10.000000\t12.500000\tAda",
        "12.500000\t15.000000\tZoë O'Neil",
    ]
    assert read_log(log).unedited().turns == read_log(SAMPLE_LOG).turns


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ("name S9 Ada", "no speaker S9: it has S1, S2, S3"),
        ("merge S1 s1", "with itself"),
        ("assign 5 2 S1", "later than"),
        ("assign 30 40 S1", "ends at 0:25"),
        ("assign 1,5 2 S1", "no time"),
        ("assign 1 2 S1 --from S2", "does not speak"),
        ("text 9.2 9.8 hm", "no words"),
        ("undo", "no edit"),
    ],
)
def test_a_refused_edit_leaves_the_log_alone(tmp_path, step, cause):
    log = write_log(tmp_path / "a.jsonl", TALK)
    before = log.read_bytes()
    assert_refused(command("edit", log, *step.split()), cause)
    assert log.read_bytes() == before


def test_one_name_for_two_speakers_merges_them_until_it_is_undone():
    steps = [(edits.name, "S1", "Zoë"), (edits.name, "S3", " zoe\u0308")]
    assert edited(TALK, *steps).totals == {"S1": (17, 3), "S2": (3, 2)}
    assert script(edited(TALK, *steps))[2] == "S1: Behind the library. The café wants it too."
    assert edited(TALK, *steps, (edits.undo,), (edits.undo,)).turns == Timeline(TALK).turns


def test_a_merge_keeps_a_name_and_counts_overlap_once():
    timeline = edited([turn(1, 0, 5, "S1"), turn(2, 3, 8, "S2", "Bo"), turn(3, 1, 2, "S2")], (edits.merge, "Bo", "S1"))
    assert (spans(timeline), timeline.totals) == ([(0, 5, "Bo"), (5, 8, "Bo")], {"S1": (8, 1)})


def test_namesakes_must_be_told_apart_by_label():
    timeline = Timeline(named(["Al", "Al"]))
    assert resolve_speaker(timeline, "Al (S2)") == "S2"
    with pytest.raises(IndexerError, match="S1 and S2 are each called al"):
        resolve_speaker(timeline, "al")


def test_assigning_moves_speech_and_makes_a_turn_only_where_there_is_none():
    events = [turn(1, 0, 4, "S1"), turn(2, 1, 2, "S2"), turn(3, 8, 9, "S3")]
    assert spans(edited(events, (edits.assign, 0, 6, "S3"))) == [(0, 4, "S3"), (8, 9, "S3")]
    assert spans(edited(events, (edits.assign, 0, 6, "S3", "S1"))) == [(0, 4, "S3"), (1, 2, "S2"), (8, 9, "S3")]
    assert edited(events, (edits.assign, 5, 6, "Di", None, True)).turns[2].speaker == "S4"


def test_assigned_words_move_exactly_and_a_turn_takes_its_stragglers():
    assert script(edited(TALK, (edits.assign, 4, 5, "S3")))[:3] == [
        "S1: Good morning. We must",
        "S3: decide",
        "S1: about the empty lock.",
    ]
    events = [turn(1, 0.2, 2.2, "S1"), turn(2, 9, 10, "S2"), *said(0, 3, "All of this is mine.")]
    assert script(edited(events, (edits.assign, 0.2, 2.2, "S2"))) == ["S2: All of this is mine."]


def test_text_is_replaced_split_or_removed():
    timeline = edited(
        TALK, (edits.text, 8, 9, "parking lot."), (edits.text, 0, 2, ""), (edits.text, 10, 11, "Which two?")
    )
    assert script(timeline)[:2] == ["S1: We must decide about the empty parking lot.", "S2: Which two?"]
    assert [word[:2] for word in spoken_words(timeline)[6:9]] == [(8, 8.5), (8.5, 9), (10, 10.5)]


def test_speaker_lines_typed_after_the_end_are_edits(tmp_path):
    log = write_log(tmp_path / "a.jsonl", TALK)
    files.append(log, '{"type": "speaker", "speaker": "S3", "state": "named", "name": "Cy"}')
    files.append(log, '{"type": "speaker", "speaker": "S3", "state": "merged", "into": "S1"}')
    assert spans(read_log(log))[2:4] == [(12, 15, "Cy"), (16, 21, "Cy")]
    files.append(log, '{"type": "edit", "action": "name", "speaker": "S7", "name": "Di"}')
    with pytest.raises(IndexerError, match=r"line \d+: the log has no speaker S7"):
        read_log(log)


def test_a_torn_log_and_a_running_one_can_be_edited(tmp_path):
    (torn := tmp_path / "torn.jsonl").write_text(SAMPLE_LOG.read_text()[:-120])
    with files.create(running := tmp_path / "running.jsonl") as file:
        print(to_line(turn(1, 0, 1, "S1")), end="", file=file, flush=True)
        for log in (torn, running):
            append_to_log(log, [Edit("name", "S1", name="Ada")])
        file.write(to_line(turn(2, 2, 3, "S1")))
    assert read_log(torn).name_of("S1") == "Ada"
    assert spans(read_log(running)) == [(0, 1, "Ada"), (2, 3, "Ada")]


def test_an_edit_that_does_not_fit_on_the_disk_leaves_the_log_whole(tmp_path):
    log = write_log(tmp_path / "a.jsonl", TALK)
    before = log.read_bytes()
    limit = (len(before) + 20,) * 2
    result = command(
        "edit", log, "name", "S1", "Ada", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    )
    assert_refused(result, "cannot add to")
    assert log.read_bytes() == before
