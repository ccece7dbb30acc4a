"""The latest words under their speakers, newest last."""

from rich.cells import cell_len, chop_cells
from rich.segment import Segment

from online_indexer.live.dashboard.drawing import BOLD, CAUTION, SOFT, Line, colour_of, framed, pad_name
from online_indexer.live.dashboard.state import WINDOW, State
from online_indexer.output.attribution import share_channel
from online_indexer.output.names import UNKNOWN
from online_indexer.output.text import printable
from online_indexer.output.transcript import SpokenWord, paragraphs
from online_indexer.output.unrecognised import NOT_RECOGNISED

_BEHIND_SECONDS = 5.0


def captions(state: State, width: int, height: int) -> list[Line]:
    rows, latest = height - 2, paragraphs(_with_marks(state, height))[2 - height :]
    names = [
        state.call_during(speaker, words[0].start, words[-1].end) if (speaker := words[0].speaker) else UNKNOWN
        for words in latest
    ]
    name_width = min(max(map(cell_len, names), default=0), width // 5)
    body: list[Line] = []
    for words, name in zip(reversed(latest), reversed(names), strict=True):
        if len(body) == rows:
            break
        style = colour_of(speaker) + BOLD if (speaker := words[0].speaker) else SOFT
        lines = _wrapped(words, width - 6 - name_width)[len(body) - rows :]  # the name stays as its lines scroll away
        body[:0] = [
            [Segment(pad_name("" if row else name, name_width) + "  ", style), Segment(line)]
            for row, line in enumerate(lines)
        ]
    late = state.undecoded > _BEHIND_SECONDS
    note = [Segment(f" {state.undecoded:.0f} s behind ", CAUTION)] if late else None
    return framed("Words", body or [[Segment("Words appear here as they are recognised.", SOFT)]], width, height, note)


def _with_marks(state: State, most: int) -> list[SpokenWord]:
    """The latest words, with a mark for speech of the last minute that has none."""
    marks = []
    for speech in state.timeline.unrecognised[-most:]:
        if speech.end < state.time - WINDOW:
            continue
        turns = [turn for turn in state.timeline.between(speech.start, speech.end) if share_channel(turn, speech)]
        speaker = turns[0].speaker if turns else None
        marks.append(SpokenWord(speech.start, speech.end, f" {NOT_RECOGNISED}", speaker, channel=speech.channel))
    return sorted([*state.captions, *marks], key=lambda word: word.start)


def _wrapped(words: list[SpokenWord], width: int) -> list[str]:
    """Lines break between words, which in some scripts have no space between them."""
    lines = [""]
    for text in (printable(word.text) for word in words):
        if lines[-1] and cell_len(lines[-1] + text) <= width:
            lines[-1] += text
        else:
            lines += chop_cells(text.lstrip(), width)
    return lines[1:]
