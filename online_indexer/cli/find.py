"""`find`: every time that someone spoke in the archive."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from online_indexer.cli.display import marked, print_table, timestamp
from online_indexer.cli.enroll import From, To
from online_indexer.cli.index import ArchiveEngine
from online_indexer.cli.notes import note
from online_indexer.cli.options import LibraryPath, with_voice_files
from online_indexer.output.text import counted
from online_indexer.runtime.settings import ModelFiles

if TYPE_CHECKING:
    from online_indexer.library.finding import Hit


@with_voice_files
def find(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="An enrolled person.")] = None,
    like: Annotated[Path | None, Option(metavar="AUDIO", help="A clip of the person instead. It is not kept.")] = None,
    start: From = None,
    end: To = None,
    as_json: Annotated[bool, Option("--json", help="Print a line of JSON for each hit.")] = False,
    metric: Annotated[
        str, Option(metavar="NAME", help="voiceprint, or the less accurate correlation, angle, euclidean or gmm-ubm.")
    ] = "voiceprint",
    threshold: Annotated[float | None, Option(metavar="SCORE", help="The lowest score to list.")] = None,
    library: LibraryPath = None,
    engine: ArchiveEngine = None,
    *,
    own: ModelFiles,
) -> None:
    """List a person's turns in the indexed recordings, best first, with their words if those are indexed."""
    from online_indexer.library.library import Library

    findings = Library(library, engine, **own.files).find(
        name, like=like, start=start, end=end, metric=metric, threshold=threshold, on_fault=note
    )
    hits = findings.hits
    if findings.left_out:
        note(findings.why_left_out)
    if stale := {hit.recording for hit in hits if hit.file != "unchanged"}:
        note(
            f"the hits in {counted(len(stale), 'recording')} are in audio that has changed or is missing: "
            "`index` reads changed files again, and `index PATH` finds moved ones"
        )
    if as_json:
        print("".join(json.dumps(hit._asdict()) + "\n" for hit in hits), end="")
    elif hits:
        rows = ((f"{hit.score:.2f}", timestamp(hit.start), timestamp(hit.end), _place(hit)) for hit in hits)
        print_table(["Score", "Start", "End", "Recording"], rows)
    else:
        note(f"no hits in {counted(findings.searched, 'recording')} with a score of {findings.threshold:g} or more")


def _place(hit: "Hit") -> str:
    return marked(hit.recording, hit.file) + (f": {hit.text}" if hit.text else "")
