"""Live DER against latency and against CPU, for each engine and diart; draws docs/trade-offs.png.

python -m benchmarks.trade_offs GMM HYBRID NEURAL DIART

The arguments are their CPU milliseconds per second of audio, from one run of benchmarks.cost.
"""

import sys

from matplotlib.figure import Figure

from benchmarks import SHARED
from benchmarks.material import Labelled, pooled, recordings, save_plot, table
from online_indexer.evaluation.rttm import read_rttm
from online_indexer.evaluation.score import Errors, score
from online_indexer.runtime.settings import ENGINES

LATENCIES, FEWER = (0.5, 1, 2, 5), (1, 5)  # for gmm, and for the costly ones


def diart(material: list[Labelled], latency: int) -> float:
    folder = SHARED / "peers" / "diart" / f"latency-{latency}s"
    errors = (score(each.reference, read_rttm(folder / f"{each.name}.rttm"), each.uem) for each in material)
    return sum(errors, Errors()).der


def main() -> None:
    cpu = dict(zip([*ENGINES, "diart"], map(float, sys.argv[1:]), strict=True))
    material = recordings("discussions")
    curves = {
        engine: {
            latency: pooled(material, engine=engine, latency=latency).live.der
            for latency in (LATENCIES if engine == "gmm" else FEWER)
        }
        for engine in ENGINES
    }
    curves["diart"] = {latency: diart(material, latency) for latency in FEWER}
    rows = ([name, *(curve.get(latency, "") for latency in LATENCIES)] for name, curve in curves.items())
    table(["Live DER at a latency of", *(f"{latency} s" for latency in LATENCIES)], rows)

    figure = Figure(figsize=(9, 3.6))
    by_latency, by_cpu = figure.subplots(1, 2, sharey=True)
    for name, curve in curves.items():
        by_latency.plot(list(curve), list(curve.values()), "o-", label=name)
        by_cpu.plot(cpu[name], curve[1], "o")
        by_cpu.annotate(name, (cpu[name], curve[1]), (0, 7), textcoords="offset points", ha="center")
    by_latency.set(xscale="log", xlabel="Latency, s", ylabel="Live DER, %", ylim=(0, None))
    by_latency.set_xticks(LATENCIES, map(str, LATENCIES))
    by_latency.set_xticks([], minor=True)
    by_latency.legend(frameon=False, ncols=2, loc="lower center")
    by_cpu.set(xscale="log", xlabel="CPU ms per second of audio, at a latency of 1 s", xlim=(2, 300))
    by_cpu.set_xticks([3, 10, 30, 100, 300], ["3", "10", "30", "100", "300"])
    save_plot(figure, "trade-offs.png")


if __name__ == "__main__":
    main()
