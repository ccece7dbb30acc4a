"""Every free parameter between the segments and the turns, with its range, unit and reason."""

import json
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from online_indexer.runtime.errors import IndexerError

TUNING_FORMAT = 1


def _tunable(low: float, high: float, default: float) -> Any:
    return field(default=default, metadata={"range": (low, high)})


@dataclass(frozen=True)
class Tuning:
    second_view_weight: float = _tunable(0.05, 20, 0.5)
    second_view_merge_weight: float = _tunable(0.05, 20, 0.14)
    covariance_prior_pairs: float = _tunable(100, 20000, 1900)
    scale_prior_pairs: float = _tunable(1, 300, 10)
    spread_share: float = _tunable(0, 1.5, 0)
    pair_limit: float = _tunable(0.8, 3, 1.3)
    modulation_variance: float = _tunable(0, 1, 0.2)
    between_variance: float = _tunable(0.1, 8, 0.45)
    saturation_seconds: float = _tunable(10, 1000, 120)
    noise_exponent: float = _tunable(0.5, 1.2, 0.78)
    acoustic_scale: float = _tunable(30, 800, 176)
    stay_log_odds: float = _tunable(0.5, 6, 2.3)
    pause_log_odds: float = _tunable(0, 3, 0.75)
    change_log_odds: float = _tunable(0, 8, 1)
    stranger_log_odds: float = _tunable(-100, 0, -20)
    newcomer_log_odds: float = _tunable(-120, 0, -25)
    speaker_cost: float = _tunable(-30, 50, 6)
    cohesion_variance: float = _tunable(0, 6, 1.5)
    hysteresis_log_odds: float = _tunable(0, 30, 6)
    founding_seconds: float = _tunable(1, 6, 2)
    bridge_seconds: float = _tunable(0.2, 2, 0.8)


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
