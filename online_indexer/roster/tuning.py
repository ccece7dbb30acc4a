"""The parameters that are fitted between the segments and the turns, each with its range, unit and reason.

Variances are in units of the scatter of one second of speech about its speaker's voice, and log-odds in nats. Each
engine's values are in `models/`.
"""

import json
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from online_indexer.runtime.errors import IndexerError

TUNING_FORMAT = 1


def _between(low: float, high: float) -> Any:
    return field(metadata={"range": (low, high)})


@dataclass(frozen=True)
class Tuning:
    # The recording's own within-speaker covariance:
    second_view_weight: float = _between(0.05, 20)  # a ratio of variances: the voice model's say against the network's
    second_view_merge_weight: float = _between(0.05, 20)  # the same in a merge, where slow drift matters and not noise
    covariance_prior_pairs: float = _between(100, 20000)  # of neighbours, at which its shape counts as much as a sphere
    scale_prior_pairs: float = _between(1, 300)  # the same for its size, which is learnt far sooner
    pair_limit_variance: float = _between(0.8, 3)  # neighbours further apart than this may be two people

    # The PLDA model:
    between_variance: float = _between(0.1, 8)  # of the difference between two people's voices
    noise_exponent: float = _between(0.5, 1.2)  # noise falls as this power of the seconds; less than 1, as it is slow
    saturation_seconds: float = _between(10, 1000)  # beyond which more speech tells little more, as a voice drifts
    acoustic_scale: float = _between(20, 800)  # the number of independent dimensions that the evidence is worth

    # How far apart one person's clusters may lie:
    modulation_variance: float = _between(0, 1)  # per squared difference in modulation, which noise and echo change
    cohesion_variance: float = _between(0, 6)  # per squared share of unbroken speech that runs from one to the other
    spread_share: float = _between(0, 1.5)  # of the variance between the recording's speakers

    # The HMM:
    stay_log_odds: float = _between(0.5, 6)  # that the speaker goes on in unbroken speech
    pause_exponent: float = _between(0, 1.5)  # they fall as this power of a pause's length
    change_log_odds: float = _between(0, 8)  # against that, for each unit of the segmenter's evidence of a change
    stranger_log_odds: float = _between(-60, 0)  # that a segment is of someone new: θ_id

    # Speakers and turns:
    speaker_log_odds: float = _between(-10, 25)  # against one more speaker, for each factor of e in the speech
    hysteresis_log_odds: float = _between(0, 30)  # by which founding must beat merging, so that labels do not flicker
    founding_seconds: float = _between(1, 6)  # of speech that a new speaker needs: θ_RC-MES
    bridge_seconds: float = _between(0.2, 2)  # of silence that a turn runs on through


RANGES: dict[str, tuple[float, float]] = {each.name: each.metadata["range"] for each in fields(Tuning)}


def tuning_text(tuning: Tuning, engine: str) -> str:
    return json.dumps({"format": TUNING_FORMAT, "engine": engine, "parameters": asdict(tuning)}, indent=2) + "\n"


def read_tuning(path: Path | str, engine: str) -> Tuning:
    """Read a file that `tune` wrote for this engine."""
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            record = json.loads(file.read(2**16))
        if record["format"] > TUNING_FORMAT:
            raise IndexerError(f"{path} is a tuning in the newer format {record['format']}: upgrade online-indexer")
        if record["engine"] != engine:
            raise IndexerError(f"{path} tunes the {record['engine']!s:.20} engine, not {engine}: check --engine")
        tuning = Tuning(**record["parameters"])
    except OSError as error:
        raise IndexerError(f"cannot read the tuning {path} ({error.strerror}): check the path") from error
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise IndexerError(f"{path} is not a tuning: give a file that `online-indexer tune` wrote") from error
    for name, (low, high) in RANGES.items():
        if type(value := getattr(tuning, name)) not in (int, float) or not low <= value <= high:
            raise IndexerError(f"{path}: {name} must be a number from {low:g} to {high:g}, not {value!r:.20}")
    return tuning
