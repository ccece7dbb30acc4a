"""`tune`: fit the free parameters to your own labelled recordings."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from online_indexer.cli.display import progress_bar
from online_indexer.cli.notes import note
from online_indexer.cli.options import Engine, Latency, with_model_files
from online_indexer.output.text import printable
from online_indexer.runtime.settings import ModelFiles, Settings, refuse_classic


@with_model_files
def tune(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="Labelled recordings; each subfolder is a corpus.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The tuning to write.")] = Path(
        "tuning.json"
    ),
    trials: Annotated[
        int, Option(metavar="N", min=2, max=10_000, help="How many settings to try on each recording.")
    ] = 40,
    jobs: Annotated[
        int | None,
        Option("--jobs", metavar="N", min=1, help="Try this many recordings at once. By default, one for each core."),
    ] = None,
    engine: Engine = Settings.engine,
    latency: Latency = Settings.latency,
    *,
    own: ModelFiles,
) -> None:
    """Fit the free parameters to labelled recordings, for --tuning. It starts from --tuning, or from the defaults."""
    import numpy as np
    from joblib import cpu_count
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    from online_indexer import engine as engines
    from online_indexer.evaluation import tuner
    from online_indexer.evaluation.corpus import find_recordings
    from online_indexer.roster.tuning import tuning_text
    from online_indexer.runtime.files import check_new, write

    refuse_classic(engine, "be tuned")
    loaded = engines.Engine.of(Settings(engine, latency, **own.files))
    recordings, unlabelled = find_recordings(folder)
    for audio in unlabelled:
        note(f"{audio} is left out: it has no RTTM")
    check_new(output)
    with progress_bar() as bar:
        tuned = tuner.tune(
            recordings,
            loaded,
            latency,
            trials,
            jobs or cpu_count(only_physical_cores=True),
            lambda steps, text, total: bar.track(steps, total, description=text),
        )
    write(output, [tuning_text(tuned.tuning if tuned.improved else loaded.tuning, engine)])

    heads = ("Start:\nlive", "\nfinal", "Tuned without it:\nlive", "\nfinal")
    table = Table("DER, %", *(Column(head, justify="right") for head in heads), box=box.SIMPLE_HEAD, show_edge=False)
    rows = {name: (tuned.before[name], tuned.left_out[name]) for name in tuned.before}
    for name, sides in [*rows.items(), ("Pooled", np.sum(list(rows.values()), axis=0))]:
        figures = (100 * error / speech for speech, *errors, _ in sides for error in errors)
        table.add_row(Text(printable(name)), *(f"{figure:.1f}" for figure in figures))
    Console().print(table)
    verdict = (
        "Tuned on all of them" if tuned.improved else "Tuning did not help on what was left out, so the start is kept"
    )
    print(printable(f"{verdict}. Use it with --tuning {output}"))
