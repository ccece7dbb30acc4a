"""Each module is a command: `python -m benchmarks.NAME`. They, and the commands that they start, use one embedder."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
os.environ.setdefault("ONLINE_INDEXER_EMBEDDER", str(SHARED / "models" / "campplus.onnx"))
