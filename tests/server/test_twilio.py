import asyncio
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from online_indexer.output.log import read_log
from online_indexer.runtime.errors import IndexerError
from online_indexer.server.switchboard import KEPT_LINES, Feed
from tests.server.serving import (
    encoded,
    indexed,
    of_type,
    packets,
    read,
    send_media,
    serving,
    speech,
    start_call,
    turns_in,
)
from tests.support.speech import until


def called(server, sid, media, tracks=("inbound",), stop=True, **parameters):
    """What a subscriber gets who was there first."""
    with server.socket(f"/v1/streams/CA{sid}/events") as subscriber:
        with server.socket("/v1/twilio") as twilio:
            start_call(twilio, sid, tracks, **parameters)
            twilio.send(json.dumps({"event": "dtmf", "dtmf": {"track": "inbound_track", "digit": "1"}}))
            send_media(twilio, media, stop)
            if stop:
                assert read(twilio) == []
        events = read(subscriber)
    assert subscriber.close_code == 1000
    return events


def sent_events(text):
    return [(int(id), json.loads(data)) for id, data in re.findall(r"^id: (\d+)\ndata: (.*)\n\n", text, re.MULTILINE)]


def test_a_call_is_one_stream_of_two_channels_even_if_a_track_is_late_or_misstamped(server, shared):
    samples = speech(shared)
    sides = np.zeros((12 * 8000, 2), np.float32)
    sides[: 7 * 8000, 0], sides[6 * 8000 :, 1] = samples[: 7 * 8000], samples[12 * 8000 : 18 * 8000]
    inbound, outbound = packets("inbound", sides[:, 0]), packets("outbound", sides[:, 1])
    arrivals = [*enumerate(inbound), *enumerate(outbound, start=60)]  # 1.2 s behind
    inbound[100]["timestamp"] = "4294967295"
    media = [each for _, each in sorted(arrivals, key=lambda arrival: arrival[0])]
    start, *events = called(server, "late", media, ("outbound", "inbound"))

    assert start["settings"]["tracks"] == ["inbound", "outbound"]
    tracks = {(event.pop("track"), event["channel"]) for event in events[:-1]}
    assert tracks == {("inbound", 1), ("outbound", 2)}
    assert events == indexed(encoded(sides, "mulaw"), encoding="mulaw", channels=2, channel_mode="separate")


def test_one_voice_on_both_tracks_is_two_speakers_and_the_limit_is_for_each_track(server, shared):
    samples = speech(shared)
    media = packets("inbound", samples[: 5 * 8000]) + packets("outbound", samples[5 * 8000 : 18 * 8000], at=5)
    turns = turns_in(called(server, "same", media, ("inbound", "outbound"), max_speakers="1"))
    assert {(turn["track"], turn["speaker"]) for turn in turns} == {("inbound", "S1"), ("outbound", "S2")}


def test_a_call_that_falls_silent_gets_its_last_turn(server, shared):
    with server.socket("/v1/streams/CAquiet/events") as subscriber, server.socket("/v1/twilio") as twilio:
        start_call(twilio, "quiet", ("inbound", "outbound"))
        send_media(twilio, packets("inbound", speech(shared, seconds=3)), stop=False)
        while read(subscriber, "turn")[-1]["end"] < 2.9:
            pass
        assert server.metric("streams") == 1


def test_a_subscriber_who_reconnects_gets_each_event_once(shared):
    media, path = packets("inbound", speech(shared, seconds=5)), "/v1/streams/CA1/events"
    with serving("--idle", 6, "--workers", 2) as server, server.socket(path) as steady:
        with server.socket("/v1/twilio") as twilio, server.sent(path) as first:
            start_call(twilio, "1")
            send_media(twilio, media[:100], stop=False)
            response, text = first.getresponse(), ""
            while not text.endswith(": heartbeat\n\n"):
                text += response.readline().decode()
            send_media(twilio, media[100:])
            whole = read(steady)
        before = sent_events(text)
        for _ in range(3):  # after the call is over, and at either worker
            after = sent_events(server.request(path, headers={"Last-Event-ID": str(before[-1][0])}).text)
            assert len(before) > 1 and before + after == list(enumerate(whole))
        for last, status in ((after[-1][0], 204), (9999, 404), ("x", 400)):
            assert server.request(path, headers={"Last-Event-ID": str(last)}).status == status


def test_the_manuals_twiml_does_not_hang_up():
    manual = (Path(__file__).parents[2] / "docs" / "server.md").read_text()
    response = ElementTree.fromstring(re.search(r"```xml\n(.*?)```", manual, re.DOTALL)[1])
    assert [verb.tag for verb in response] == ["Start", "Dial"]


def test_one_track_gives_the_indexers_turns_despite_jitter_and_repeats(server, shared):
    samples = speech(shared, seconds=16)
    media = packets("inbound", samples)
    for place in range(1, len(media), 3):
        media[place]["timestamp"] = str(int(media[place]["timestamp"]) + (-7, 12)[place % 2])
    events = called(server, "one", media[:301] + media[294:295] + media[301:])
    expected = indexed(encoded(samples, "mulaw"), encoding="mulaw")
    assert [(turn["start"], turn["end"]) for turn in turns_in(events)] == [
        (turn["start"], turn["end"]) for turn in turns_in(expected)
    ]
    assert events[-1] == expected[-1]


def test_two_tracks_keep_their_speakers_and_times_through_gaps(server, shared, tmp_path):
    samples = speech(shared)
    caller, agent = samples[: 9 * 8000], samples[12 * 8000 : 22 * 8000]
    media = packets("inbound", caller) + packets("outbound", agent, at=7) + packets("inbound", caller, at=20)
    del media[100:103]  # 60 ms
    events = called(server, "two", sorted(media, key=lambda each: int(each["timestamp"])), ("inbound", "outbound"))

    assert [(gap["start"], gap["end"]) for gap in of_type(events, "gap")] == [(17, 20)]
    assert events[-1]["duration"] == 29
    turns = turns_in(events)
    inbound, outbound = ([turn for turn in turns if turn["track"] == track] for track in ("inbound", "outbound"))
    assert not {turn["speaker"] for turn in inbound} & {turn["speaker"] for turn in outbound}
    assert 7 <= outbound[0]["start"] < 8 and 16 < outbound[-1]["end"] < 17.2
    assert all(turn["end"] < 9.2 or turn["start"] >= 20 for turn in inbound)
    assert 28 < inbound[-1]["end"] < 29.2
    assert inbound[0]["speaker"] == inbound[-1]["speaker"]
    labels = [(label["track"], label["end"]) for label in of_type(events, "label") if label["end"] < 17]
    last = max(place for place, (track, _) in enumerate(labels) if track == "inbound")
    assert max(end for _, end in labels[:last]) < 11  # a track that stops sending is not left hanging
    (log := tmp_path / "call.jsonl").write_text("".join(f"{json.dumps(event)}\n" for event in events))
    timeline = read_log(log)
    assert (len(timeline.turns), len(timeline.totals)) == (events[-1]["turns"], events[-1]["speakers"])


def test_a_call_that_breaks_off_still_ends_its_log(server, shared):
    events = called(server, "cut", packets("inbound", speech(shared, seconds=2)), stop=False)
    assert "before Twilio's stop" in events[-1]["cut_short"]


def test_a_latecomer_gets_the_call_from_its_start_as_server_sent_events(server, shared):
    media = packets("inbound", speech(shared, seconds=8))
    with server.socket("/v1/streams/CAlate/events") as early, server.socket("/v1/twilio") as twilio:
        start_call(twilio, "late")
        send_media(twilio, media[:300], stop=False)
        events = read(early, "label")
        with server.sent("/v1/streams/MZlate/events") as late:
            response = late.getresponse()
            send_media(twilio, media[300:])
            blocks = sent_events(response.read().decode())
        assert blocks == list(enumerate(events + read(early)))
    until(lambda: server.metric("subscribers") == 0)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"track": "outbound"}, "track inbound"),
        ({"timestamp": "-5"}, "timestamp"),
        ({"timestamp": "9" * 21}, "timestamp"),
        ({"payload": "*"}, "base64"),
    ],
)
def test_bad_media_ends_the_call_with_its_cause(server, change, cause):
    with server.socket("/v1/streams/MZbad/events") as subscriber, server.socket("/v1/twilio") as twilio:
        start_call(twilio, "bad")
        send_media(twilio, [{"track": "inbound", "timestamp": "0", "payload": "////"} | change], stop=False)
        assert cause in read(twilio)[-1]["message"]
        assert cause in read(subscriber)[-1]["cut_short"]


def test_a_subscriber_that_falls_behind_is_dropped_and_the_call_goes_on():
    async def scenario():
        feed = Feed()
        feed.publish(["start", "0"])
        slow = feed.read()
        assert [await anext(slow), await anext(slow)] == [(0, "start"), (1, "0")]
        feed.publish([str(number) for number in range(1, 3 * KEPT_LINES)])
        feed.close()
        with pytest.raises(IndexerError, match="behind"):
            await anext(slow)
        return [line.text async for line in feed.read()]

    assert asyncio.run(scenario()) == ["start", *map(str, range(5000, 6000))]
