"""Lining up a call's tracks. Each packet's bytes tell where it belongs."""

import pytest

from online_indexer import IndexerError
from online_indexer.server.call import RATE, SILENCE, Call, Hole, Late, Packet

TRACKS = ("inbound", "outbound")


def sound(track, start, end):
    """In packets of 20 ms."""
    return b"".join(bytes([(number + 100 * TRACKS.index(track)) % 250]) * 160 for number in range(start, end))


def sent(track, start, end, delay=0.0):
    """The time of arrival, the track and the packet."""
    return [(n / 50 + delay, track, Packet(160 * n, sound(track, n, n + 1))) for n in range(start, end)]


def lined_up(arrivals):
    """Each track's audio, with holes as silence; the other parts; and the seconds handed on at each arrival."""
    call, audio, others, progress = Call(TRACKS, now=0.0), bytearray(), [], {}

    def take(parts):
        for part in parts:
            if isinstance(part, bytes):
                audio.extend(part)
            else:
                others.append(part)
                audio.extend(SILENCE * 2 * part.samples if isinstance(part, Hole) else b"")

    for now, track, packet in sorted(arrivals, key=lambda arrival: arrival[0]):
        call.add(track, packet, now)
        take(call.ready(now))
        progress[round(now, 2)] = len(audio) / 2 / RATE
    take(call.finish())
    return (audio[0::2], audio[1::2]), others, progress


WHOLE = sound("inbound", 0, 500), sound("outbound", 0, 500)


@pytest.mark.parametrize("delay", [0, 0.3, 1.2, 3.5])
def test_a_track_that_is_behind_is_waited_for(delay):
    audio, others, progress = lined_up(sent("inbound", 0, 500) + sent("outbound", 0, 500, delay))
    assert (audio, others) == (WHOLE, [])
    assert progress[8] == pytest.approx(8 - delay, abs=0.07)


@pytest.mark.parametrize(
    ("first", "count", "seconds"),
    [(0, 1, 3600), (200, 1, 3600), (200, 1, 10**7), (200, 4, 3600), (200, 6, 20), (200, 200, 3600), (499, 1, 3600)],
)
def test_packets_stamped_far_ahead_go_where_they_came(first, count, seconds):
    inbound = sent("inbound", 0, 500)
    for place in range(first, first + count):
        now, track, packet = inbound[place]
        inbound[place] = now, track, packet._replace(position=packet.position + seconds * RATE)
    assert lined_up(inbound + sent("outbound", 0, 500))[:2] == (WHOLE, [])


def test_a_track_that_stops_holds_nothing_up_for_long_and_may_start_again():
    audio, others, progress = lined_up(sent("inbound", 0, 500) + sent("outbound", 0, 50) + sent("outbound", 400, 500))
    assert audio == (WHOLE[0], sound("outbound", 0, 50) + SILENCE * 350 * 160 + sound("outbound", 400, 500))
    assert not others
    assert progress[3.1] > 2.9 and progress[7] > 6.8


def test_a_true_jump_is_a_hole():
    audio, others, _ = lined_up([each for track in TRACKS for each in sent(track, 0, 100) + sent(track, 400, 500)])
    assert others == [Hole(6 * RATE)]
    assert [each[8 * RATE :] for each in audio] == [each[8 * RATE :] for each in WHOLE]


def test_audio_that_comes_too_late_is_reported_once():
    audio, (late,), _ = lined_up(sent("inbound", 0, 500) + sent("outbound", 0, 500, delay=5))
    assert late == Late("outbound", 0, pytest.approx(4.9 * RATE, abs=0.1 * RATE))
    assert audio == (WHOLE[0], SILENCE * late.end + WHOLE[1][late.end :])


def test_timestamps_that_jump_and_stay_there_are_believed_up_to_48_hours():
    def jumping(packets):
        return [
            each
            for track in TRACKS
            for each in sent(track, 0, 100) + sent(track, packets, packets + 300, 2 - packets / 50)
        ]

    audio, others, _ = lined_up(jumping(3100))
    assert others == [Hole(60 * RATE)]
    assert [each[62 * RATE :] for each in audio] == [sound(track, 3100, 3400) for track in TRACKS]
    with pytest.raises(IndexerError, match="48 hours"):
        lined_up(jumping(49 * 3600 * 50))
