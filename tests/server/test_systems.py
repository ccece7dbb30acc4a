"""What differs on Windows and macOS, with those differences made on this system."""

import json
import os
import subprocess
import sys

from online_indexer.output.log import to_line
from tests.server.serving import serving, streamed
from tests.support.meetings import START, turn
from tests.support.speech import refusal

LIKE_WINDOWS = """
import mimetypes, socket, sys
sys.modules["resource"] = sys.modules["uvloop"] = None
del socket.send_fds, socket.recv_fds, socket.SOCK_SEQPACKET
mimetypes.add_type("text/plain", ".js")
mimetypes.add_type("text/plain", ".css")
"""


def test_one_worker_serves_without_what_windows_lacks(tmp_path, audio):
    (tmp_path / "sitecustomize.py").write_text(LIKE_WINDOWS)
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    with serving(PYTHONPATH=path) as server:
        assert streamed(server, audio[:16000])[-1]["duration"] == 1
        for script in ("/page/main.js", "/page/web/clock.js", "/swagger/swagger-ui-bundle.js"):
            assert server.request(script).headers.get_content_type() == "text/javascript"
        assert server.request("/page/style.css").headers.get_content_type() == "text/css"
    assert "--workers does not work" in refusal(
        "serve", "--port", 0, "--workers", 2, env=os.environ | {"PYTHONPATH": path}
    )


def test_a_report_has_its_log_where_standard_input_can_be_read_only_once(tmp_path):
    log = to_line(START) + to_line(turn(1, 0, 2, "S1", "Ada"))
    arguments = "report", json.dumps({"name": "talk"}), str(os.getpid()), tmp_path / "scratch"
    command = [sys.executable, "-m", "online_indexer.server.jobs", *arguments]
    page = subprocess.run(command, input=log.encode(), capture_output=True, check=True).stdout
    assert b"Ada" in page and b'<script type="text/plain" id="log">' in page
