"""Both pages must make of a log what Python makes of it, and must write the edits that Python writes."""

import json
import random
from contextlib import suppress
from dataclasses import replace

import pytest

from online_indexer.events import Edit, Speaker, Turn, Unrecognised, Word
from online_indexer.output import edits
from online_indexer.output.alignment import WINDOW, align
from online_indexer.output.log import to_line
from online_indexer.output.names import called, distinct_names
from online_indexer.output.timeline import Timeline
from online_indexer.output.transcript import machine_words, paragraphs, spoken_words, text_of
from online_indexer.output.turns import joined
from online_indexer.output.unrecognised import omissions
from online_indexer.runtime.errors import IndexerError
from tests.report.reading import script
from tests.server.serving import serving
from tests.support.meetings import long_meeting, said

PIECES = [" garden", " Garden", " water", " the", " we", " should,", " wait.", "-old", " café", "我们", "明天。", " 😀"]
PHRASES = ["garden", "the", "we should", "café", "明天", "wait.", "old"]


def tangled(seed):
    """A meeting with overlaps, two channels, words of no length, lost words, and edits while the machine goes on."""
    chance = random.Random(seed)
    start, *turns, end = long_meeting(120, speakers=6, mean_turn=4)
    turns = [replace(turn, channel=1) for turn in turns]
    turns += [Turn(900 + place, 17 * place, 17 * place + 2.5, "S7", None, 0.5, 2) for place in range(7)]
    events = [start, *turns]
    for turn in turns:
        time = turn.start + 0.1
        if chance.random() < 0.15:
            events.append(Unrecognised(turn.start, turn.end, chance.choice([None, turn.channel])))
            continue
        while time < turn.end:
            seconds = chance.choice([0, 0.2, 0.3, 0.45])
            events.append(Word(round(time, 2), round(time + seconds, 2), chance.choice(PIECES), turn.channel))
            time += seconds + chance.choice([0, 0, 0.25])
    timeline = Timeline(events)
    for step in range(50):
        with suppress(IndexerError):
            for event in next_events(chance, timeline, step):
                timeline.apply(event)
                events.append(event)
    return [*events, end]


def next_events(chance, timeline, step):
    (one, other), start = chance.sample(list(timeline.totals), 2), round(chance.uniform(0, 110), 2)
    whole, end = chance.choice(timeline.turns), round(start + chance.choice([0.5, 3, 9]), 2)
    typed = "".join(chance.choices(PIECES, k=chance.choice([0, 1, 3, 12]))).strip()
    crowded = len(timeline.totals) > 4
    match chance.randrange(11):
        case 0:
            return [Edit("name", one, name=chance.choice(["Ada", "Bo", "S2"]))]
        case 1 if crowded:
            return [Edit("merge", one, other)]
        case 2:
            return [edits.assign(timeline, start, end, one)]
        case 3:
            return [edits.assign(timeline, whole.start, whole.end, f"New {step}", whole.speaker, new=True)]
        case 4:
            return [Edit("text", start=start, end=end, text=typed, format=2)]
        case 5:
            return [edits.text(timeline, whole.start, whole.end, typed, whole.speaker)]
        case 6:
            return edits.replace(timeline, chance.choice(PHRASES), typed[:12])[0]
        case 7:
            return [edits.undo(timeline)]
        case 8 if crowded and {one, other} <= timeline.unedited().totals.keys():
            return [
                Speaker(one, "merged", into=other),
                Speaker(one, "established"),
                Turn(step + 1000, 1, 2, one, None, 1),
            ]
        case 9:
            return [replace(chance.choice(timeline.unedited().turns), speaker="S1", name=chance.choice([None, "Cy"]))]
    return [edits.text(timeline, start, end, typed)]


def drawn_turns(timeline):
    names = distinct_names(timeline)
    return sorted([turn.start, turn.end, names[turn.speaker]] for turn in joined(timeline.turns))


@pytest.fixture(scope="module")
def live(browser):
    """The live page, from which the shared modules can be imported as it imports them."""
    with serving() as server:
        page = browser.new_page()
        page.goto(server.url)
        page.evaluate(
            """async () => {
                const names = "clock names turns alignment wording transcript unrecognised phrases edits".split(" ");
                const paths = ["meeting", ...names.map((name) => `web/${name}`)];
                window.web = Object.assign({}, ...await Promise.all(paths.map((path) => import(`./page/${path}.js`))));
                window.fold = ([lines, words]) => {
                    const meeting = new web.Meeting();
                    for (const line of lines) meeting.apply(JSON.parse(line));
                    const { timeline } = meeting;
                    return { meeting, timeline, wording: new web.Wording(JSON.parse(words), timeline.edits) };
                };
            }"""
        )
        yield page
        page.close()


def for_the_page(events):
    """The lines of the log, and its words under the speakers that Python gives them."""
    words = machine_words(Timeline(events))
    records = [
        word._asdict() | {"turn": word.turn and {"start": word.turn.start, "end": word.turn.end}} for word in words
    ]
    return [list(map(to_line, events)), json.dumps(records)]


def test_the_report_shows_what_python_reads(show):
    timeline = Timeline(events := tangled(0))
    names, words = distinct_names(timeline), spoken_words(timeline)
    missing = omissions(timeline, words)
    expected = [(each[0].start, each[0].speaker, text_of(each)) for each in paragraphs(words, missing)]
    expected += [(each.start, each.speaker, f"[not recognised] {each.end - each.start:.1f} s") for each in missing]
    assert missing and len(timeline.edits) > 20
    for options in ([], ["--read-only"]):
        page = show(events, *options)
        assert script(page) == [
            f"{called(who, names)}: {text}" for _, who, text in sorted(expected, key=lambda e: e[0])
        ]
        drawn = page.locator(".turn").evaluate_all(
            """(all) => all.map(({ style, title }) =>
                [+style.getPropertyValue("--start"), +style.getPropertyValue("--end"), title.split(",")[0]])"""
        )
        assert sorted(drawn) == drawn_turns(timeline)


@pytest.mark.parametrize("seed", range(8))
def test_the_live_page_folds_events_as_python_does(live, seed):
    timeline = Timeline(events := tangled(seed))
    found = live.evaluate(
        """(log) => {
            const { meeting, timeline, wording } = fold(log);
            const [lanes, missing] = [meeting.lanes(), web.omissionsOf(timeline, wording)];
            const names = meeting.names(lanes);
            return JSON.stringify({
                turns: web.joined([...lanes.values()].flat())
                    .map((turn) => [turn.start, turn.end, names.get(turn.speaker)]),
                paragraphs: web.paragraphsOf(wording.words, missing)
                    .map((words) => words.map((word) => [word.start, word.end, word.text, word.speaker])),
                missing: missing.map(({ start, end, speaker }) => [start, end, speaker]),
            });
        }""",
        for_the_page(events),
    )
    found, words = json.loads(found), spoken_words(timeline)
    missing = omissions(timeline, words)
    assert sorted(found["turns"]) == drawn_turns(timeline)
    assert found["paragraphs"] == [[list(word[:4]) for word in each] for each in paragraphs(words, missing)]
    assert found["missing"] == list(map(list, missing))


@pytest.mark.parametrize("seed", range(2))
def test_the_pages_write_the_edits_that_python_writes(live, seed):
    timeline = Timeline(events := tangled(seed))
    expected, asked = [], []
    for phrase in PHRASES:
        with suppress(IndexerError):
            expected += edits.replace(timeline, phrase, "new one")[0]
    for words in paragraphs(spoken_words(timeline)):
        start, end, speaker = words[0].start, min(words[-1].end, timeline.duration), words[0].speaker
        with suppress(IndexerError):
            expected.append(edits.assign(timeline, start, end, "Di", speaker, new=True))
            asked.append({"start": start, "end": end, "speaker": speaker, "newcomer": "Di"})
    written = live.evaluate(
        """([log, phrases, asked]) => {
            const { timeline, wording } = fold(log);
            const shown = web.paragraphsOf(wording.words, web.omissionsOf(timeline, wording));
            const found = (phrase) => shown.flatMap((words) => web.replacements(words, phrase, "new one"));
            const replacing = phrases.flatMap((phrase) => web.replacingEdits(wording, found(phrase)));
            return [...replacing, ...asked.map((each) => web.assignEdit(timeline, wording, each))].map(web.toLine);
        }""",
        [for_the_page(events), PHRASES, asked],
    )
    assert written == list(map(to_line, expected))
    assert len(expected) > len(asked) > 10


@pytest.mark.parametrize("phrase", ["don", "5", "O'Brian"])
def test_the_pages_know_the_same_punctuation_within_words(live, phrase):
    events = [Turn(1, 0, 9, "S1", None, 1), *said(0, 9, "Don said DON’T to O’Brian, and 3.5 or 5,000 is not 5.")]
    found = live.evaluate(
        "([log, phrase]) => web.replacements(fold(log).wording.words, phrase, 'x').map((each) => each.text.trim())",
        [for_the_page(events), phrase],
    )
    assert found == [edit.text for edit in edits.replace(Timeline(events), phrase, "x")[0]]


def test_a_long_text_is_aligned_alike(live):
    chance = random.Random(0)
    words = chance.choices(PIECES, k=WINDOW + 50)
    text = "".join(word if chance.random() < 0.9 else chance.choice(["", " x", " x y"]) for word in words)
    segments = live.evaluate("([words, text]) => JSON.stringify(web.align(words, text))", [words, text])
    assert json.loads(segments) == [segment._asdict() for segment in align(words, text)]
