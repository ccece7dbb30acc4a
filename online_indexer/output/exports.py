"""A timeline's turns and words in other programs' formats. Whatever a name holds, it stays text."""

import csv as csv_format
import io
import json
import re

from online_indexer.output.names import called, distinct_names, one_line
from online_indexer.output.subtitles import srt as srt
from online_indexer.output.subtitles import vtt as vtt
from online_indexer.output.timeline import Timeline
from online_indexer.output.transcript import paragraphs, sentences, spoken_words, text_of

# pyannote reads RTTM with pandas, which takes these words for a missing value.
_MISSING = re.compile(r"<NA>|NA|#NA|#?N/A|#N/A_N/A|n/a|NULL|null|None|-?(NaN|nan|1\.#IND|1\.#QNAN)|")


def rttm(timeline: Timeline, recording_name: str) -> str:
    """NIST's Rich Transcription Time Marks, as diarization tools read them."""
    names = distinct_names(timeline, _rttm_field)
    recording = _rttm_field(recording_name)
    return "".join(
        f"SPEAKER {recording} 1 {turn.start:.3f} {round(turn.end, 3) - round(turn.start, 3):.3f} "
        f"<NA> <NA> {names[turn.speaker]} <NA> <NA>\n"
        for turn in timeline.turns
    )


def csv(timeline: Timeline) -> str:
    """A row per turn, for spreadsheets."""
    table = io.StringIO()
    writer = csv_format.writer(table)
    writer.writerow(["id", "start", "end", "duration", "speaker", "name", "confidence"])
    for turn in timeline.turns:
        times = [f"{seconds:.3f}" for seconds in (turn.start, turn.end, turn.end - turn.start)]
        who = [_cell(turn.speaker), _cell(timeline.name_of(turn.speaker) or "")]
        writer.writerow([turn.id, *times, *who, f"{turn.confidence:.3f}"])
    text = table.getvalue()
    return text if text.isascii() else "\N{BYTE ORDER MARK}" + text  # without it, Excel garbles accents


def txt(timeline: Timeline) -> str:
    """An Audacity label track."""
    names = distinct_names(timeline)
    return "".join(f"{turn.start:.6f}\t{turn.end:.6f}\t{names[turn.speaker]}\n" for turn in timeline.turns)


def whisperx(timeline: Timeline) -> str:
    """JSON in WhisperX's shape: a segment per sentence or, in a log without words, an empty one per turn."""
    names = distinct_names(timeline)
    segments = [
        {
            "start": sentence[0].start,
            "end": sentence[-1].end,
            "speaker": (who := called(sentence[0].speaker, names)),
            "text": text_of(sentence),
            "words": [{"word": w.text.strip(), "start": w.start, "end": w.end, "speaker": who} for w in sentence],
        }
        for paragraph in paragraphs(spoken_words(timeline))
        for sentence in sentences(paragraph)
    ] or [
        {"start": turn.start, "end": turn.end, "speaker": names[turn.speaker], "text": "", "words": []}
        for turn in timeline.turns
    ]
    return json.dumps({"segments": segments}, ensure_ascii=False) + "\n"


def _rttm_field(text: str) -> str:
    field = one_line(text).replace(" ", "_").replace('"', "'")
    return f"{field}_" if _MISSING.fullmatch(field) else field


def _cell(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the text as a formula.

    Where the list separator is a semicolon, each semicolon starts a cell too.
    """
    return re.sub(r"(^|;)(?=[ \"]*[=+\-@])", r"\1'", one_line(text))
