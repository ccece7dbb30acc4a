import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.conftest import require
from tests.support.meetings import SAMPLE_LOG

ROOT = Path(__file__).resolve().parents[1]


def test_the_wheel_runs_its_demo_and_makes_a_report_outside_the_checkout(tmp_path):
    require(shutil.which("uv"), "needs uv")
    subprocess.run(["uv", "build", "-q", "--wheel", "--out-dir", tmp_path, ROOT], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    script = "import online_indexer.cli as cli; print(cli.__file__); cli.main()"
    done = subprocess.run(
        [sys.executable, "-c", script, "demo", "--speed", "max"], cwd=tmp_path / "site", capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith(str(tmp_path / "site"))
    assert "S3" in done.stdout

    shared = [
        sorted(path.name for path in (top / "online_indexer" / "web").iterdir()) for top in (ROOT, tmp_path / "site")
    ]
    assert shared[0] == shared[1]
    report = [sys.executable, "-c", script, "report", SAMPLE_LOG, tmp_path / "a.html"]
    subprocess.run(report, cwd=tmp_path / "site", check=True, capture_output=True)
    assert "class Timeline" in (tmp_path / "a.html").read_text(encoding="utf-8")


def test_the_core_imports_nothing_heavy():
    script = "import sys, online_indexer; online_indexer.Indexer(); print(*sys.modules)"
    imported = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "online_indexer.roster.roster" in imported
    assert not imported & {"rich", "sounddevice", "sklearn", "onnxruntime", "scipy.signal"}
