"""A stream's snapshot: the indexer's own, with one more member in its ZIP file for what only the server holds.

So `Indexer.restore` takes a server's snapshot, and the server takes one from `Indexer.snapshot`.
"""

import io
import zipfile
from base64 import b64decode, b64encode

from online_indexer.runtime import state
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.state import DamagedState, StateDict, StateReader, require

MEMBER = "server"
FORMAT = 1


def pack(indexer_snapshot: bytes, own: StateDict) -> str:
    """As base64."""
    with zipfile.ZipFile(file := io.BytesIO(indexer_snapshot), "a") as archive:
        archive.writestr(MEMBER, state.to_bytes(own | {"format": FORMAT}))
    return b64encode(file.getvalue()).decode()


def decode(text: str) -> bytes:
    try:
        return b64decode(text, validate=True)
    except ValueError:
        raise IndexerError('"data" is not base64: send it as the snapshot gave it') from None


def own_state(snapshot: bytes) -> StateReader:
    """The server's part, which is empty if there is none."""
    try:
        with zipfile.ZipFile(io.BytesIO(snapshot)) as archive:
            if MEMBER not in archive.namelist():
                return StateReader({})
            require(archive.getinfo(MEMBER).compress_type == zipfile.ZIP_STORED)
            own = state.from_bytes(archive.read(MEMBER))
    except Exception as error:  # the errors of a damaged ZIP file have no common base
        raise DamagedState from error
    if own.integer("format") != FORMAT:
        raise IndexerError("another version of online-indexer wrote this snapshot: resume with it, or start afresh")
    return own
