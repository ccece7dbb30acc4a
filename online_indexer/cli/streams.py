"""The standard streams, whatever the shell has made of them."""

import io
import os
import sys


def prepare_streams() -> None:
    """A closed stream becomes the null device, or the next file opened would take its descriptor and its output.

    Redirected text is UTF-8, as Windows would otherwise use a code page that lacks most names.
    """
    for descriptor, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            discard(descriptor)
            setattr(sys, name, os.fdopen(descriptor, "w" if descriptor else "r", closefd=False))
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")


def discard(descriptor: int) -> None:
    """Point a descriptor at the null device."""
    null = os.open(os.devnull, os.O_RDWR)
    if null == descriptor:
        os.set_inheritable(null, True)
    else:
        os.dup2(null, descriptor)
        os.close(null)
