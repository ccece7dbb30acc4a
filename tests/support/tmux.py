"""A real terminal to run commands in, on a tmux server of its own."""

import os
import shlex
import subprocess
import time


class Terminal:
    def __init__(self, folder, width=80, height=24, env=None):
        self._env = env
        self._tmux = ["tmux", "-u", "-f", os.devnull, "-S", str(folder / "tmux")]
        self._folder, self._size = folder, ["-x", str(width), "-y", str(height)]

    def __enter__(self):
        shell = "env -u NO_COLOR -u COLUMNS -u LINES TERM=tmux-256color LC_ALL=C.UTF-8 PS1='$ ' sh"
        self._run("new-session", "-d", *self._size, "-c", str(self._folder), shell, ";", "set", "status", "off")
        self._run("resize-window", *self._size)
        return self

    def __exit__(self, *_):
        self._run("kill-server")

    def start(self, *words, before=""):
        """Run a command. When it ends, the screen shows `exit` and its status."""
        script = self._folder / "command.sh"
        script.write_text(f"trap : INT\n{before} {shlex.join(map(str, words))}\necho exit $?\n")
        self.type("clear; sh command.sh")
        self.press("Enter")

    def type(self, text):
        self._run("send-keys", "-l", text)

    def press(self, *keys):
        self._run("send-keys", *keys)

    def resize(self, width, height):
        self._run("resize-window", "-x", str(width), "-y", str(height))

    def screen(self, colours=False):
        return self._run("capture-pane", "-p", *(["-e", "-N"] if colours else []))

    def wait_for(self, wanted, seconds=60):
        """The screen, once it holds this text or satisfies this function."""
        deadline = time.monotonic() + seconds
        while True:
            screen = self.screen()
            if wanted(screen) if callable(wanted) else wanted in screen:
                return screen
            assert time.monotonic() < deadline, f"the screen never showed {wanted!r}:\n{screen}"
            time.sleep(0.1)

    def _run(self, *words):
        return subprocess.run(
            [*self._tmux, *words], env=self._env, check=True, capture_output=True, encoding="utf-8"
        ).stdout
