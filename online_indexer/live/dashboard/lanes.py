"""A scrolling lane for each speaker, with talk time, share and turns."""

from collections import defaultdict

from rich.cells import cell_len
from rich.segment import Segment

from online_indexer.live.dashboard.drawing import (
    BOLD,
    CAUTION,
    FAINT,
    PLAIN,
    SOFT,
    Cell,
    Line,
    colour_of,
    framed,
    joined,
    pad_name,
)
from online_indexer.live.dashboard.ruler import Ruler
from online_indexer.live.dashboard.state import WINDOW, State
from online_indexer.output.text import clock
from online_indexer.output.timeline import Totals

SURE, PROVISIONAL, CORRECTED, GAP = "▇", "░", "▚", "╳"
OVERHEAD = 3  # rows of frame and ruler

_CORRECTED_SECONDS = 15.0
_TOTALS = f"{'talk':>8}{'share':>6}{'turns':>6}"
_LEGEND = [Segment(f" {SURE} sure  {PROVISIONAL} provisional  {CORRECTED} corrected ", SOFT)]


def speakers_of(state: State) -> list[str]:
    """Those who have turns, and those heard since the last turn, in order of arrival."""
    settled = max([state.time - WINDOW, *(turn.end for turn in state.timeline.latest(1))])
    fresh = {speaker for speaker, heard in state.last_heard.items() if heard > settled}
    return sorted(fresh.union(state.timeline.totals), key=lambda speaker: (len(speaker), speaker))


def lanes(state: State, speakers: list[str], width: int, height: int) -> list[Line]:
    rows = height - OVERHEAD
    shown = set(sorted(speakers, key=lambda speaker: -state.last_heard.get(speaker, 0.0))[:rows])
    name_width = min(max([4, *(cell_len(state.call(speaker)) + 1 for speaker in shown)]), max(4, width // 6))
    with_totals = width >= 56
    ruler = Ruler(state.time, max(1, width - 7 - name_width - with_totals * len(_TOTALS)))
    marks, totals, speaking = _marks(state, ruler), state.timeline.totals, state.speaking()
    speech = sum(total.seconds for total in totals.values())
    channels = {state.current(label.speaker): label.channel for label in state.labels}

    body: list[Line] = []
    for speaker in (speaker for speaker in speakers if speaker in shown):
        colour = colour_of(speaker)
        guessed = speaker in speaking and speaking[speaker].provisional
        name = pad_name(state.call(speaker) + "?" * guessed, name_width)
        track = _track(state, ruler, channels.get(speaker))
        lane = [
            (marks[speaker][place], colour) if place in marks[speaker] else cell for place, cell in enumerate(track)
        ]
        if rows > 2 * len(shown):
            body.append([])
        body.append([Segment(f"{'▶' if speaker in speaking else ' '} {name} ", colour + BOLD), *joined(lane)])
        if with_totals:
            body[-1].append(_totals(totals.get(speaker), speech))
    if not body:
        body = [[], [Segment("  Speakers appear here as they are heard.", SOFT)]]
    body = (body + [[]] * rows)[:rows]
    body.append([Segment(" " * (name_width + 3) + ruler.ticks() + _TOTALS * with_totals, SOFT)])
    title = "Speakers" if len(shown) == len(speakers) else f"Speakers (latest {len(shown)} of {len(speakers)})"
    return framed(title, body, width, height, _LEGEND)


def _track(state: State, ruler: Ruler, channel: int | None) -> list[Cell]:
    """An empty lane, for a speaker who was last heard on this channel."""
    track = [("·" if place < ruler.elapsed else " ", FAINT) for place in range(ruler.width)]
    for gap in (gap for gap in state.gaps if None in (gap.channel, channel) or gap.channel == channel):
        for place in ruler.cells(gap.start, gap.end):
            track[place] = GAP, CAUTION
    return track


def _marks(state: State, ruler: Ruler) -> dict[str, dict[int, str]]:
    """Each speaker's filled cells: the turns, and live labels wherever no turn has spoken yet."""
    marks: dict[str, dict[int, str]] = defaultdict(dict)
    for turn in state.timeline.between(ruler.start, float("inf")):
        correction = state.corrections.get(turn.id)
        mark = CORRECTED if correction and state.time < correction.time + _CORRECTED_SECONDS else SURE
        marks[turn.speaker].update(dict.fromkeys(ruler.cells(turn.start, turn.end), mark))
    settled = {place for cells in marks.values() for place in cells}
    for label in state.labels:
        for place in ruler.cells(label.start, label.end):
            if place not in settled:
                marks[state.current(label.speaker)][place] = PROVISIONAL if label.provisional else SURE
    return marks


def _totals(totals: Totals | None, speech: float) -> Segment:
    if totals is None or not speech:
        return Segment(f"{'–':>8}{'–':>6}{'–':>6}", FAINT)
    return Segment(f"{clock(totals.seconds):>8}{totals.seconds / speech:>6.0%}{totals.turns:>6}", PLAIN)
