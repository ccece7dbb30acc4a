"""`train`: make a model of your own."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from online_indexer.runtime.errors import IndexerError

FEWEST_SPEAKERS = 8
LEAST_SPEECH = 3.0  # seconds


def train(
    folder: Annotated[Path, Argument(help="Holds a subfolder of recordings for each speaker.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The model to write.")] = Path("model.npz"),
    rooms: Annotated[Path | None, Option(metavar="FOLDER", help="Impulse responses to add to synthetic ones.")] = None,
    noise: Annotated[Path | None, Option(metavar="FOLDER", help="Noises to add to synthetic ones.")] = None,
    hold_out: Annotated[int | None, Option(metavar="N", min=2, help="Keep every Nth speaker for tuning.")] = None,
    seed: Annotated[int, Option(metavar="N", min=0, help="The same seed gives the same model.")] = 0,
) -> None:
    """Train a model for --model from a folder of voices."""
    from rich.progress import track

    from online_indexer.output.files import create
    from online_indexer.training.bank import fit_bank
    from online_indexer.training.corpus import read_surroundings, read_talker, speaker_folders
    from online_indexer.training.trainer import Recipe, fit_model, simulate_calls, simulate_rooms

    folders, recipe = speaker_folders(folder), Recipe(seed=seed)
    with create(output) as file:  # claimed now, so that a bad path costs no training
        try:
            surroundings = read_surroundings(rooms, noise)
            everyone = [read_talker(speaker) for speaker in track(folders, "Reading voices")]
            talkers = [talker for place, talker in enumerate(everyone) if not hold_out or place % hold_out]
            talkers = [talker for talker in talkers if talker.seconds >= LEAST_SPEECH]
            if len(talkers) < FEWEST_SPEAKERS:
                raise IndexerError(
                    f"{folder} has {len(talkers)} speakers with {LEAST_SPEECH:g} s of speech: "
                    f"it takes {FEWEST_SPEAKERS}, each in a subfolder, and a good model takes hundreds"
                )
            simulated = simulate_rooms(talkers, surroundings, recipe, track)
            model = fit_model(simulated, recipe, track)
            calls = simulate_calls(talkers, surroundings, recipe, track)
            anchors = [talker for talker in everyone if talker.seconds >= LEAST_SPEECH]
            bank = fit_bank(model.background, anchors, simulated, calls, seed, track)
            replace(model, bank=bank).save(file.buffer)
        except BaseException:
            file.close()
            output.unlink()
            raise
    print(f"Trained on {len(talkers)} speakers, with {len(anchors)} anchors. Use it with --model {output}")
