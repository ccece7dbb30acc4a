"""A timeline's turns and words in other programs' formats. Whatever a name holds, it stays text."""

import csv as csv_format
import io
import json
import re
from collections import Counter

from online_indexer.output.names import called, distinct_names, one_line
from online_indexer.output.origin import left_out
from online_indexer.output.subtitles import srt as srt
from online_indexer.output.subtitles import vtt as vtt
from online_indexer.output.subtitles import whole_words
from online_indexer.output.text import clock
from online_indexer.output.timeline import Timeline
from online_indexer.output.transcript import paragraphs, sentences, spoken_words, text_of
from online_indexer.output.turns import joined
from online_indexer.output.unrecognised import NOT_RECOGNISED, omissions
from online_indexer.output.utterances import utterances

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
    """A row per turn, for spreadsheets. If the log has words, each row has its text."""
    table = io.StringIO()
    rows = utterances(timeline)
    has_words = any(row.words for row in rows)
    columns = ["id", "start", "end", "duration", "speaker", "name", "confidence", *["text"] * has_words]
    writer = csv_format.DictWriter(table, columns, extrasaction="ignore")
    writer.writeheader()
    for start, end, speaker, words, turn in rows:
        row = {"start": f"{start:.3f}", "end": f"{end:.3f}", "duration": f"{end - start:.3f}"}
        if speaker is not None:
            row |= {"speaker": _cell(speaker), "name": _cell(timeline.name_of(speaker) or "")}
        if turn:
            row |= {"id": str(turn.id), "confidence": f"{turn.confidence:.3f}"}
        writer.writerow(row | {"text": _cell(text_of(words))})
    content = table.getvalue()
    return content if content.isascii() else "\N{BYTE ORDER MARK}" + content  # without it, Excel garbles accents


def text(timeline: Timeline) -> str:
    """A plain transcript, with a line per paragraph, so that grep finds a phrase. Without words, it lists the turns."""
    names = distinct_names(timeline)
    missing = omissions(timeline, words := spoken_words(timeline))
    lines = [
        (each[0].start, f"{called(each[0].speaker, names)}: {text_of(each)}") for each in paragraphs(words, missing)
    ]
    lines += ((each.start, f"{called(each.speaker, names)}: {NOT_RECOGNISED}") for each in missing)
    if not lines:
        lines = [(turn.start, f"{names[turn.speaker]}, until {clock(turn.end)}") for turn in joined(timeline.turns)]
    lines += ((gap.start, f"(not heard until {clock(gap.end)}: {one_line(gap.reason)})") for gap in timeline.gaps)
    return "\n".join(f"[{clock(start)}] {line}\n" for start, line in sorted(lines, key=lambda line: line[0]))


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
            "words": [
                {"word": w.text.strip(), "start": w.start, "end": w.end, "speaker": who} for w in whole_words(sentence)
            ],
        }
        for paragraph in paragraphs(spoken_words(timeline))
        for sentence in sentences(paragraph)
    ] or [
        {"start": turn.start, "end": turn.end, "speaker": names[turn.speaker], "text": "", "words": []}
        for turn in timeline.turns
    ]
    languages = Counter(word.language for word in timeline.words if word.language)
    document: dict[str, object] = {
        "segments": segments,
        "language": max(languages, key=languages.__getitem__, default=None),
    }
    if timeline.end and timeline.end.cut_short:
        document["cut_short"] = timeline.end.cut_short
    if remarks := left_out(timeline.start):
        document["left_out"] = remarks
    return json.dumps(document, ensure_ascii=False) + "\n"


def _rttm_field(text: str) -> str:
    field = one_line(text).replace(" ", "_").replace('"', "'")
    return f"{field}_" if _MISSING.fullmatch(field) else field


def _cell(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the text as a formula.

    Where the list separator is a semicolon, each semicolon starts a cell too.
    """
    return re.sub(r"(^|;)(?=[ \"]*[=+\-@])", r"\1'", one_line(text))
