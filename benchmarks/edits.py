"""What edits cost in a long log, and in a long report. The meetings are made up, with three words a second.

python -m benchmarks.edits [logs] [report]
"""

import random
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import median

from online_indexer.events import INTERRUPTED, Edit, Event, Gap, Turn
from online_indexer.output import minutes
from online_indexer.output.log import read_log
from online_indexer.output.timeline import Timeline
from online_indexer.report.page import page
from tests.support.browser import chromium
from tests.support.meetings import long_meeting, wordy, write_log

SPEAKERS = 6

DRAWN = "() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
# The milliseconds from an action until the frame after it has been drawn.
TIMED = f"""async (action) => {{
    const start = performance.now();
    if (action === "apply") document.querySelector("dialog form").requestSubmit();
    else document.getElementById(action).click();
    await ({DRAWN})();
    return performance.now() - start;
}}"""


def corrections(turns: list[Turn], count: int) -> list[Edit]:
    """Texts, assignments, names, and newcomers who are then merged away or undone."""
    chance, made = random.Random(0), []
    while len(made) < count:
        turn, other = chance.choice(turns), f"S{chance.randint(1, SPEAKERS)}"
        newcomer = Edit("assign", None, f"S{100 + len(made)}", f"Guest {len(made)}", turn.start, turn.end)
        made += [
            *(
                Edit("text", start=t.start, end=t.end, text="We should water the roses.")
                for t in chance.sample(turns, 3)
            ),
            Edit("assign", into=other, start=turn.start, end=turn.end),
            Edit("name", other, name=f"Name {len(made)}"),
            newcomer,
            chance.choice([Edit("merge", newcomer.into, other), Edit("undo")]),
        ]
    return made[:count]


def meeting(hours: float, edits: int, resumed: bool) -> list[Event]:
    """In a resumed one, the edits are of the first half, and the second half follows them. Each turn comes twice."""
    start, *rest = wordy(long_meeting(3600 * hours, SPEAKERS, mean_turn=4))
    (end,) = (event for event in rest if event.type == "end")
    said = sorted((event for event in rest if event is not end), key=lambda event: event.start)
    said = [each for e in said for each in ([replace(e, end=e.start + 0.2), e] if isinstance(e, Turn) else [e])]
    half = len(said) // 2 if resumed else len(said)
    made = corrections(Timeline(said[:half]).turns, edits)
    later = [Gap(said[half].start, said[half].start, INTERRUPTED), *said[half:], end] if resumed else []
    return [start, *said[:half], end, *made, *later]


def logs(folder: Path) -> None:
    print("| Log | CPU s to read | To read and write the minutes | Times the one-hour log's |\n|---|---|---|---|")
    for resumed in (False, True):
        paths = {hours: write_log(folder / f"{hours}.jsonl", meeting(hours, 50 * hours, resumed)) for hours in (1, 10)}
        runs = [{hours: _read_and_export(path) for hours, path in paths.items()} for _ in range(3)]
        least = {hours: [min(run[hours][step] for run in runs) for step in (0, 1)] for hours in paths}
        for hours, (read, whole) in least.items():
            name = f"{hours} h, {50 * hours} edits{', resumed' * resumed}"
            print(f"| {name} | {read:.2f} | {whole:.2f} | {read / least[1][0]:.1f}, {whole / least[1][1]:.1f} |")


def _read_and_export(path: Path) -> tuple[float, float]:
    start = time.process_time()
    timeline = read_log(path)
    assert timeline.totals  # the edits are applied when the answer is first asked for
    read = time.process_time() - start
    minutes.markdown(timeline, "meeting")
    return read, time.process_time() - start


def report(folder: Path) -> None:
    log = write_log(folder / "report.jsonl", meeting(3, 150, resumed=False))
    (html := folder / "report.html").write_text("".join(page(read_log(log), "meeting", log.read_bytes())), "utf-8")
    times: dict[str, list[tuple[float, float]]] = {}
    with chromium() as browser:
        tab = browser.new_page()
        tab.goto(html.as_uri())
        meter = tab.context.new_cdp_session(tab)
        meter.send("Performance.enable", {"timeDomain": "threadTicks"})

        def cpu() -> float:
            metrics = meter.send("Performance.getMetrics")["metrics"]
            return 1000 * next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

        def measure(name: str, action: str) -> None:
            tab.evaluate(DRAWN)
            before = cpu()
            wall = tab.evaluate(TIMED, action)
            times.setdefault(name, []).append((cpu() - before, wall))

        for attempt in range(5):
            for action in ("rename", "assign", "correct", "merge"):
                tab.evaluate("(place) => document.querySelectorAll('.turn')[place].click()", 100 + 301 * attempt)
                tab.evaluate("(id) => document.getElementById(id).click()", action)
                if action in ("rename", "correct"):
                    tab.keyboard.insert_text(f"Something else {attempt}")
                measure(action, "apply")
            measure("undo of a merge", "undo")
            measure("undo of a text", "undo")
            measure("redo", "redo")
        tab.click("#replace")
        tab.fill("#search", "roses")
        tab.fill("#replacement", "red tulips")
        for _ in range(5):
            measure(f"replace all, {tab.inner_text('#found')}", "replace-all")
            measure("undo of that", "undo")
    print(
        "| In a three-hour report with 150 edits | Median CPU ms | Most | Median ms on the clock |\n|---|---|---|---|"
    )
    for action, each in times.items():
        cpus, walls = zip(*each, strict=True)
        print(f"| {action} | {median(cpus):.0f} | {max(cpus):.0f} | {median(walls):.0f} |")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or ["logs", "report"]:
            {"logs": logs, "report": report}[name](Path(folder))


if __name__ == "__main__":
    main()
