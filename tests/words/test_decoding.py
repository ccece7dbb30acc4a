"""What is decoded, given the turns, and what is kept of it. The words are tones, so every answer is exact."""

from time import sleep

import numpy as np
import pytest
import soundfile
from hypothesis import example, given, settings
from hypothesis import strategies as st

from online_indexer.batch.diarizing import transcribe_recording
from online_indexer.batch.recording import AudioInput
from online_indexer.events import End, Label, Turn, Unrecognised, Word
from online_indexer.output.timeline import Timeline
from online_indexer.output.transcript import spoken_words
from online_indexer.runtime.clock import RATE
from online_indexer.runtime.state import from_bytes, to_bytes
from online_indexer.words import loops
from online_indexer.words.accounting import Ledger
from online_indexer.words.recording import transcribe_blocks
from online_indexer.words.signals import ChannelSignals
from online_indexer.words.streaming import EFFORT, StreamingTranscriber
from online_indexer.words.transcriber import Transcriber
from tests.support.meetings import said, turn
from tests.support.speech import until
from tests.support.tones import FIRST_FRENCH, Talk, ToneRecogniser, numbers


def from_file(talk, recogniser):
    timeline = talk.timeline
    return transcribe_blocks(np.array_split(talk.samples, 50), RATE, timeline, timeline.turns, recogniser)


def labels_of(talk, start, end):
    own = talk.timeline.between(start, end)
    return [Label(max(t.start, start), min(t.end, end), t.speaker, False, channel=t.channel) for t in own]


def live(talk, recogniser):
    """In steps of two seconds, with the labels a second late. It checks the promise of `words_until` at each step."""
    signals, transcriber, events = ChannelSignals(RATE, history=2.5), Transcriber(recogniser, EFFORT), []
    for time in range(0, len(talk.samples) // RATE + 1, 2):
        promised, due = transcriber.words_until, labels_of(talk, time - 1, time + 1)
        chunks = signals.follow(label.channel for label in due)
        transcriber.add(chunks + signals.push(talk.samples[time * RATE : (time + 2) * RATE]), due)
        events += (new := transcriber.decode(time + 1, promptly=True))
        assert all(event.end > promised for event in new if isinstance(event, Word))
    transcriber.add(signals.flush(signals.received), labels_of(talk, time + 1, time + 3))
    return events + transcriber.flush(signals.received)


both_ways = pytest.mark.parametrize("transcribed", [from_file, live])


def marks(events):
    return [(round(e.start, 1), round(e.end, 1), e.channel) for e in events if isinstance(e, Unrecognised)]


@both_ways
@settings(max_examples=12, deadline=None, derandomize=True)
@given(
    turns=st.lists(st.tuples(st.integers(1, 80), st.floats(0, 4), st.sampled_from([1, 2])), min_size=1, max_size=4),
    most_words=st.sampled_from([7, 1000]),
    stereo=st.booleans(),
)
@example(turns=[(37, 0.0, 1)], most_words=7, stereo=False)  # it breaks off just before the last word
@example(turns=[(8, 0.0, 1)], most_words=7, stereo=False)  # the same, from a file
def test_every_word_comes_exactly_once(transcribed, turns, most_words, stereo):
    talk = Talk(sum(count / 2 + pause for count, pause, _ in turns) + 1, channels=1 + stereo)
    time, script = 0.0, {None: [], 1: [], 2: []}
    for count, pause, side in turns:
        own, channel = [10 + (sum(map(len, script.values())) + place) % 100 for place in range(count)], stereo and side
        time = talk.say(round(time + pause, 2), own, f"S{side}", channel or None)
        script[channel or None] += own
    events = transcribed(talk, ToneRecogniser(most_words))
    assert {channel: numbers(events, channel) for channel in script} == script
    assert marks(events) == []


@both_ways
def test_a_turn_without_words_is_decoded_again_by_itself(transcribed):
    talk = Talk(12)
    talk.say(talk.say(talk.say(0.5, range(10, 18)), range(20, 24), "S2"), range(30, 38))
    events = transcribed(talk, ToneRecogniser(skipped=range(20, 24), skips_from=3))
    assert (numbers(events), marks(events)) == ([*range(10, 18), *range(20, 24), *range(30, 38)], [])


@both_ways
def test_a_second_try_that_breaks_off_keeps_its_last_word(transcribed):
    talk = Talk(12)
    talk.say(talk.say(talk.say(0.5, range(10, 14)), range(20, 28), "S2"), range(30, 34))

    class Forgetful(ToneRecogniser):
        """It leaves out the second speaker's words, unless the window holds nobody else's."""

        def recognise(self, samples, language, effort):
            result = ToneRecogniser().recognise(samples, language, effort)
            others = [word for word in result.words if int(word.text) not in range(20, 28)]
            return result._replace(words=others) if others else super().recognise(samples, language, effort)

    assert numbers(transcribed(talk, Forgetful(most_words=7))) == [*range(10, 14), *range(20, 28), *range(30, 34)]


def test_the_parts_of_a_repetitive_window_go_on_where_they_break_off():
    talk = Talk(10)
    talk.say(0.5, range(10, 26))

    class Repetitive(ToneRecogniser):
        def recognise(self, samples, language, effort):
            return super().recognise(samples, language, effort)._replace(repetitive=True)

    assert numbers(from_file(talk, Repetitive(most_words=7))) == list(range(10, 26))


@both_ways
def test_what_still_has_no_words_is_marked_unless_it_is_short(transcribed):
    talk = Talk(20)
    talk.say(0.5, range(10, 14))
    talk.say(3, range(20, 23), "S2")
    talk.say(6, [24, 25], "S2")
    talk.say(8, [30, 31, *range(20, 26), 32, 33])
    events = transcribed(talk, ToneRecogniser(skipped=range(20, 30)))
    assert numbers(events) == [*range(10, 14), *range(30, 34)]
    assert marks(events) == [(3, 4.5, None), (8.9, 12, None)]


@both_ways
def test_a_long_turn_that_is_hardly_speech_ends_and_is_marked(transcribed):
    talk = Talk(150)
    for place in range(5):
        talk.say(2 + 30 * place, [10 + place], turn=False)
    talk.turns.append(turn(1, 0, 150, "S1"))
    events = transcribed(talk, ToneRecogniser())
    assert numbers(events) == [10, 11, 12, 13, 14]
    assert sum(end - start for start, end, _ in marks(events)) == pytest.approx(148, abs=3)


@both_ways
def test_speech_that_no_turn_covers_is_decoded_once(transcribed):
    talk = Talk(14, channels=2)
    talk.say(0.5, [10, 11], "S1", 1)
    talk.say(2, [12, 13], "S2", 2)
    talk.say(8, [20, 21], channel=2, turn=False)
    events = transcribed(talk, ToneRecogniser())
    assert [numbers(events, channel) for channel in (1, 2, None)] == [[10, 11], [12, 13], [20, 21]]


@both_ways
def test_a_loudspeaker_in_the_microphone_is_not_transcribed_twice(transcribed):
    talk, time = Talk(20, channels=2), 0.5
    for first in (10, 30, 50):
        time = talk.say(talk.say(time, range(first, first + 6), "S1", 1), range(first + 10, first + 16), "S2", 2)
    talk.samples[:, 0] += 0.7 * talk.samples[:, 1]
    events = transcribed(talk, ToneRecogniser())
    assert numbers(events, 1) == [first + place for first in (10, 30, 50) for place in range(6)]
    assert numbers(events, 2) == [first + place for first in (20, 40, 60) for place in range(6)]
    assert numbers(events) == []


@both_ways
def test_an_isolated_channel_keeps_the_words_that_its_turn_lost_in_an_overlap(transcribed):
    talk = Talk(16, channels=2)
    talk.say(0.5, range(10, 14), "S2", 2)
    talk.say(3, range(20, 40), "S1", 1)
    talk.say(talk.say(8, range(50, 54), "S2", 2), range(54, 57), channel=2, turn=False)
    events = transcribed(talk, ToneRecogniser())
    assert numbers(events, 2) == [*range(10, 14), *range(50, 57)]
    words = spoken_words(Timeline([*talk.turns, *events]))
    assert {(word.channel, word.speaker) for word in words} == {(1, "S1"), (2, "S2")}


def test_two_channels_cost_no_more_windows_than_their_speech_fills():
    talk, time, recogniser = Talk(115, channels=2), 0.5, ToneRecogniser()
    for place in range(20):
        time = talk.say(time, range(10, 20), f"S{place % 2 + 1}", place % 2 + 1) + 0.5
    assert len(from_file(talk, recogniser)) == 200
    assert len(recogniser.windows) == 4


@both_ways
def test_each_speaker_keeps_their_language(transcribed):
    talk, time, french = Talk(60), 0.5, list(range(FIRST_FRENCH, FIRST_FRENCH + 10))
    script = [("S1", range(10, 50)), ("S2", french), ("S1", range(50, 60)), ("S2", french[:2]), ("S3", [60, 61])]
    for speaker, own in script:
        time = talk.say(time, own, speaker) + 1
    assert numbers(transcribed(talk, ToneRecogniser())) == [number for _, own in script for number in own]


@both_ways
@pytest.mark.parametrize("count", range(12, 16))
def test_a_guest_whose_first_labels_alternate_takes_nobody_into_their_language(transcribed, count):
    talk, time, french = Talk(25), 0.5, list(range(FIRST_FRENCH, FIRST_FRENCH + 16))
    script = [("S1", range(10, 10 + count)), ("S2", french[:2]), ("S1", french[2:3]), ("S2", french[3:5])]
    for speaker, own in [*script, ("S1", french[5:6]), ("S2", french[6:])]:
        time = talk.say(time, own, speaker)
    assert numbers(transcribed(talk, ToneRecogniser())) == [*range(10, 10 + count), *french]


@pytest.mark.parametrize("pause", [0, 2])
def test_the_first_live_words_wait_until_their_language_is_clear(pause):
    class Doubtful(ToneRecogniser):
        def language_probabilities(self, samples):
            return np.array([0.4, 0.6]) if len(samples) < 2.5 * RATE else super().language_probabilities(samples)

    talk = Talk(10)
    talk.say(talk.say(0.2, [10]) + pause, range(11, 20))
    assert numbers(live(talk, recogniser := Doubtful())) == list(range(10, 20))
    assert recogniser.windows[0] >= 2.5


@pytest.mark.parametrize("period", [3, 5])
def test_a_stream_that_is_resumed_again_and_again_gives_each_word_once(period):
    """Whatever a transcriber finds after its snapshot is lost with it."""
    talk, french = Talk(24, channels=2), list(range(FIRST_FRENCH, FIRST_FRENCH + 20))
    talk.say(talk.say(0.3, range(10, 36), "S1", 1) - 1, french, "S2", 2)
    transcriber, events = StreamingTranscriber(ToneRecogniser(), RATE, latency=1.0), []
    for time in range(24):
        transcriber.push(talk.samples[time * RATE : (time + 1) * RATE], time, labels_of(talk, time - 1, time))
        until(lambda transcriber=transcriber: transcriber.backlog < 3)
        events += transcriber.words()
        if time % period == 0:
            snapshot = to_bytes(transcriber.state_dict())
            transcriber.close()
            (transcriber := StreamingTranscriber(ToneRecogniser(), RATE, 1.0)).load_state_dict(from_bytes(snapshot))
    transcriber.flush(24)
    events += transcriber.finish()
    assert [numbers(events, channel) for channel in (1, 2, None)] == [list(range(10, 36)), french, []]


def test_a_flush_does_not_stop_to_check_a_language_that_is_sure():
    class Counting(ToneRecogniser):
        def language_probabilities(self, samples):
            self.windows.append("sample")
            return super().language_probabilities(samples)

    talk = Talk(9)
    talk.say(0.5, range(10, 27))
    assert numbers(live(talk, recogniser := Counting())) == list(range(10, 27))
    assert [each == "sample" for each in recogniser.windows[-3:]] == [True, False, False]


def test_audio_that_is_pushed_at_once_with_a_flush_is_decoded_once():
    talk = Talk(5)
    talk.say(0.5, range(10, 19))
    transcriber = StreamingTranscriber(recogniser := ToneRecogniser(), RATE, latency=1.0)
    with transcriber.at_once():
        transcriber.push(talk.samples, 0, labels_of(talk, 0, 5))
        sleep(0.2)  # in which its thread would begin
        transcriber.flush(5)
    assert (numbers(transcriber.finish()), len(recogniser.windows)) == (list(range(10, 19)), 1)


def test_a_recording_with_other_channels_than_its_log(tmp_path):
    talk = Talk(8, channels=2)
    talk.say(0.5, range(10, 14), "S1", 1)
    talk.say(4, range(20, 24), "S2", 2)
    soundfile.write(stereo := tmp_path / "stereo.wav", talk.samples, RATE)
    soundfile.write(short := tmp_path / "short.wav", talk.samples[: 3 * RATE].sum(axis=1), RATE)
    chosen = transcribe_recording(AudioInput(stereo, 2), talk.timeline, ToneRecogniser()).events
    assert (numbers(chosen, 2), len(chosen)) == ([20, 21, 22, 23], 5)
    mixed = transcribe_recording(AudioInput(short), talk.timeline, ToneRecogniser()).events
    assert (numbers(mixed), marks(mixed)) == ([10, 11, 12, 13], [(4, 6, None)])


def test_the_ledger_marks_a_turn_that_another_drowns_but_not_one_that_lost_its_words_to_a_sentence():
    ledger = Ledger()
    ledger.apply([turn(1, 0, 10, "S1"), turn(2, 3, 5, "S2"), *said(0, 10, "We plant the beds and then we wait a bit.")])
    ledger.apply([turn(3, 11, 13, "S1"), turn(4, 13, 15, "S2"), turn(5, 15, 17, "S1")])
    ledger.apply(said(11, 17, "We plant them and then wait."))
    assert ledger.close() == [Unrecognised(3, 5)]


def test_the_ledger_marks_a_live_turn_once_and_leaves_an_earlier_run_alone():
    ledger, found = Ledger(since=100), []
    ledger.apply([turn(0, 10, 20, "S1"), End(0, 0, 0, 0)])
    for start in range(100, 400, 10):
        ledger.apply(
            [Turn(start, start, start + 5, "S1", None, 1.0, 2), *said(start, start + 5, "Yes.") * (start != 150)]
        )
        found += ledger.settle(start + 10)
    ledger.apply([turn(150, 150, 155, "S2")])
    assert (found, ledger.close(393)) == ([Unrecognised(150, 155, 2)], [Unrecognised(393, 395, 2)])


def test_a_loop_is_told_from_repetition_by_the_time_that_it_takes():
    votes = "I vote in favor. " * 6
    assert loops.squeezed_loop(said(0, 10, votes)) is None
    assert loops.squeezed_loop([*said(0, 3, "Good. I vote in favor."), *said(3, 4, votes)]) == 5
    assert loops.squeezed_loop(said(0, 2, "ஒரு " + "ட்" * 9)) == 1
    assert loops.endless_loop([1, 2, *[3, 4, 5] * 9, 3]) == 2
    assert loops.endless_loop([*[3, 4, 5] * 9, 6, 7]) is None
