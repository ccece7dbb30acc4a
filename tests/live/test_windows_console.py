"""Windows' console, behind a stand-in that gives its records byte for byte."""

import ctypes
import struct

from online_indexer.live.windows_console import ConsoleKeys

KEY, MOUSE = 1, 2
RECORD = struct.Struct("<HxxiHHHHI")


class Kernel32:
    def __init__(self):
        self.records = []

    def add(self, unit, down=True, repeats=1, kind=KEY):
        self.records.append(RECORD.pack(kind, down, repeats, 0, 0, unit, 0))

    def PeekConsoleInputW(self, _handle, _records, most, count):
        count[0] = min(len(self.records), most)
        return True

    def ReadConsoleInputW(self, _handle, records, most, count):
        assert self.records, "this would wait for a key"
        taken, self.records = b"".join(self.records[:most]), self.records[most:]
        ctypes.memmove(records, taken, len(taken))
        count[0] = len(taken) // RECORD.size
        return True


def test_only_keys_that_type_something_are_read():
    pressed = ConsoleKeys(console := Kernel32(), handle=3)
    assert pressed() == []
    for unit, options in [("n", {}), ("n", {"down": False}), ("\0", {}), ("x", {"kind": MOUSE}), ("à", {"repeats": 2})]:
        console.add(ord(unit), **options)
    console.add(0xD842)
    assert pressed() == ["n", "à", "à"]
    console.add(0xDFB7)
    console.add(ord("\r"))
    assert pressed() == ["𠮷", "\r"]
