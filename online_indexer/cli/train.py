"""`train`: make a model of your own."""

import io
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.extras import import_extra

FEWEST_SPEAKERS = 8
LEAST_SPEECH = 3.0  # seconds


def train(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="Holds a subfolder of recordings for each speaker.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The model to write.")] = Path("model.npz"),
    rooms: Annotated[Path | None, Option(metavar="FOLDER", help="Impulse responses to add to synthetic ones.")] = None,
    noise: Annotated[Path | None, Option(metavar="FOLDER", help="Noises to add to synthetic ones.")] = None,
    hold_out: Annotated[int | None, Option(metavar="N", min=2, help="Keep every Nth speaker for tuning.")] = None,
    seed: Annotated[int, Option(metavar="N", min=0, help="The same seed gives the same model.")] = 0,
    networks: Annotated[
        int | None,
        Option(metavar="STEPS", min=1, help="Train the networks instead, and keep the GMMs. Needs the train extra."),
    ] = None,
    model: Annotated[Path | None, Option(metavar="FILE", help="The model whose other parts are kept.")] = None,
) -> None:
    """Train a model for --model from a folder of voices: its GMMs or, with --networks, its networks."""
    from rich.progress import track

    from online_indexer.embedding.model import Model
    from online_indexer.runtime.files import check_new, write
    from online_indexer.segmentation.vad import speech_frames
    from online_indexer.training.bank import fit_bank
    from online_indexer.training.corpus import read_surroundings, read_talker, speaker_folders
    from online_indexer.training.network.teacher import Teacher
    from online_indexer.training.trainer import Recipe, fit_model, simulate_rooms

    folders, recipe, base = speaker_folders(folder), Recipe(seed=seed), Model.load(model)
    check_new(output)
    if networks:
        import_extra("torch", "train", "--networks")
    surroundings, find_speech = read_surroundings(rooms, noise), Teacher().speech_frames if networks else speech_frames
    everyone = [read_talker(speaker, find_speech) for speaker in track(folders, "Reading voices")]
    talkers = [talker for place, talker in enumerate(everyone) if not hold_out or place % hold_out]
    talkers = [talker for talker in talkers if talker.seconds >= LEAST_SPEECH]
    if len(talkers) < FEWEST_SPEAKERS:
        raise IndexerError(
            f"{folder} has {len(talkers)} speakers with {LEAST_SPEECH:g} s of speech: "
            f"it takes {FEWEST_SPEAKERS}, each in a subfolder, and a good model takes hundreds"
        )
    if networks:
        from online_indexer.training.network.trainer import fit_networks

        trained, extent = replace(base, networks=fit_networks(talkers, surroundings, networks, seed, track)), ""
    else:
        simulated = simulate_rooms(talkers, surroundings, recipe, track)
        gmms = fit_model(simulated, recipe, track)
        anchors = [talker for talker in everyone if talker.seconds >= LEAST_SPEECH]
        bank = fit_bank(gmms.ubm, anchors, simulated, seed, track)
        trained, extent = replace(gmms, bank=bank, networks=base.networks), f", with {len(anchors)} anchors"
    trained.save(file := io.BytesIO())
    write(output, file.getvalue())
    print(f"Trained on {len(talkers)} speakers{extent}. Use it with --model {output}")
