"""What cannot be read is named."""

import os
import shutil
import subprocess

from online_indexer.runtime.bundled import bundled
from tests.support.speech import COMMAND, ffmpeg

DEMO = bundled("demos/discussion.opus")
AS_A_USER = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.getuid() == 0 else []  # root reads all


def test_a_damaged_file_and_a_closed_folder_are_named(tmp_path):
    ffmpeg("-i", DEMO, "-t", 6, audio := tmp_path / "discussion.m4a")
    content = bytearray(audio.read_bytes())
    content[len(content) // 3 : len(content) // 3 + 900] = b"\xff" * 900
    audio.write_bytes(content)
    shutil.copy(DEMO.with_suffix(".rttm"), tmp_path)
    (tmp_path / "closed").mkdir(mode=0)
    evaluated, indexed = (
        subprocess.run([*AS_A_USER, COMMAND, word, tmp_path], capture_output=True, text=True)
        for word in ("evaluate", "index")
    )
    assert "discussion.m4a is damaged in places" in evaluated.stderr
    assert "closed is left out: the folder cannot be read" in evaluated.stderr
    assert "closed (Permission denied)" in indexed.stderr
    assert (indexed.returncode, indexed.stdout) == (1, "Indexed 1 recording; 0 unchanged, 1 failed\n")
