"""Saving a stream and going on with it, and sharing an engine."""

import hashlib
import io
import json
import lzma
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soxr
from threadpoolctl import threadpool_info, threadpool_limits

from online_indexer import Engine, Indexer, IndexerError, Library
from online_indexer.output.log import to_line
from online_indexer.pipeline.snapshot import SNAPSHOT_FORMAT, IncompatibleSnapshot
from online_indexer.roster.tuning import tuning_text
from online_indexer.runtime.blas import Weights
from online_indexer.runtime.bundled import bundled
from online_indexer.runtime.clock import RATE
from online_indexer.runtime.settings import ENGINES
from online_indexer.store.known import known_voices
from tests.support.engines import demo_samples, final_turns, index, loaded

RESUME = """
import sys, numpy
from online_indexer import Indexer
from online_indexer.output.log import to_line
indexer = Indexer.restore(sys.stdin.buffer.read())
print(*map(to_line, indexer.push(numpy.load(sys.argv[1])) + indexer.finish()), sep="", end="")
"""


@pytest.fixture(scope="module")
def saved():
    indexer = Indexer()
    indexer.push(demo_samples(20))
    return indexer.snapshot()


@pytest.mark.parametrize("engine", ENGINES)
def test_a_stream_that_is_restored_again_and_again_says_the_same(engine):
    samples = np.outer(soxr.resample(demo_samples(24), RATE, 44100), [1, -0.5])
    indexer, events = Indexer(44100, loaded(engine), latency=0.7, max_speakers=5), []
    for block in np.array_split(samples, 7):
        indexer = Indexer.restore(indexer.snapshot(), engine=loaded(engine))
        events += indexer.push(block)
    assert indexer.received == pytest.approx(24)
    assert events + indexer.finish() == index(samples, 44100, engine=loaded(engine), latency=0.7, max_speakers=5)


def test_another_process_goes_on_exactly(tmp_path):
    indexer, rest = Indexer(), demo_samples()[300_007:]
    indexer.push(demo_samples()[:300_007])
    indexer.name("S1", "Zoë")
    indexer.skip(3, "paused")
    np.save(tmp_path / "rest.npy", rest)
    resumed = subprocess.check_output([sys.executable, "-c", RESUME, tmp_path / "rest.npy"], input=indexer.snapshot())
    assert resumed.decode().splitlines() == [to_line(event)[:-1] for event in indexer.push(rest) + indexer.finish()]


def test_a_snapshot_holds_nothing_of_the_library_and_recognition_goes_on(tmp_path):
    library = Library(tmp_path / "library")
    library.enroll("Latecomer", demo_samples()[13 * RATE : 22 * RATE])
    indexer = Indexer(library=library.path)
    indexer.push(demo_samples(10))
    data, rest = indexer.snapshot(), demo_samples()[10 * RATE :]
    assert b"Latecomer" not in data
    assert known_voices(library, Engine().voices).voiceprints[0].tobytes()[:64] not in data
    events = Indexer.restore(data, library=library.path).push(rest)
    assert events == indexer.push(rest)
    assert "Latecomer" in {turn.name for turn in final_turns(events)}


def flipped(data):
    return data[: len(data) // 2] + bytes([data[len(data) // 2] ^ 1]) + data[len(data) // 2 + 1 :]


def edited(old, new):
    def edit(data):
        arrays = dict(np.load(io.BytesIO(data)))
        assert old in arrays["state"].tobytes()
        arrays["state"] = np.frombuffer(arrays["state"].tobytes().replace(old, new), np.uint8)
        np.savez(file := io.BytesIO(), **arrays)
        return file.getvalue()

    return edit


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda data: data[:-100], "cut short or damaged"),
        (lambda data: b"", "cut short or damaged"),
        (lambda data: data + bytes(2**27), "none is larger than 128 MB"),
        (edited(b'"format":', b'"format":9'), "another version of online-indexer wrote this snapshot .it has format 9"),
        (edited(b'"fingerprint":"', b'"fingerprint":"0'), "another version .* default models or tuning differ"),
        (edited(b'"resampler"', b'"something"'), "damaged"),
        (edited(b'"cursor":', b'"cursor":99999'), "damaged"),
        (edited(b'"label":"S1"', b'"label":"../x"'), "damaged"),
        (edited(b'"samples_heard":', b'"samples_heard":9'), "damaged"),
        (edited(b'{"$array":"1"}', b'{"$array":"0"}'), "damaged"),
        (flipped, "damaged"),
    ],
)
def test_a_bad_snapshot_is_refused_in_one_line(saved, harm, message):
    with pytest.raises(IndexerError, match=message):
        Indexer.restore(harm(saved))


def test_a_snapshot_of_the_last_release_is_refused_as_another_version_s():
    checkpoint = lzma.decompress((Path(__file__).parent / "data/0.2.0/run.jsonl.checkpoint.xz").read_bytes())
    with pytest.raises(IndexerError, match=r"another version .* has format 1"):
        Indexer.restore(checkpoint.partition(b"\n")[2])


def keys_of(node, place=""):
    if isinstance(node, list):
        return {key for item in node for key in keys_of(item, place)}
    if isinstance(node, dict) and "$array" not in node:
        return {key for name, value in node.items() for key in keys_of(value, f"{place}/{name}")}
    return {place}


def test_the_format_is_raised_whenever_the_layout_changes():
    """If a stage's keys have changed since the last release, raise SNAPSHOT_FORMAT. Then note both here."""
    indexer = Indexer(channel_mode="separate")
    indexer.push(np.column_stack([demo_samples(15), demo_samples(15)[::-1]]))
    layout = sorted(keys_of(json.loads(np.load(io.BytesIO(indexer.snapshot()))["state"].tobytes())))
    assert (SNAPSHOT_FORMAT, hashlib.sha256(repr(layout).encode()).hexdigest()[:8]) == (4, "86c102c2")


def test_a_snapshot_of_another_tuning_is_refused(saved, tmp_path):
    (tmp_path / "own.json").write_text(tuning_text(replace(Engine().tuning, bridge_seconds=1.23), "gmm"))
    with pytest.raises(IndexerError, match="another engine, model or tuning"):
        Indexer.restore(saved, Engine(tuning=tmp_path / "own.json"))


def test_a_new_default_tuning_is_another_version_also_for_someone_with_their_own_model(monkeypatch):
    model, refitted = bundled("models/default.npz"), replace(Engine().tuning, bridge_seconds=1.23)
    saved = Indexer(model=model).snapshot()
    monkeypatch.setattr("online_indexer.engine.default_tuning", lambda _: refitted)
    with pytest.raises(IncompatibleSnapshot, match="its default models or tuning differ"):
        Indexer.restore(saved, Engine(model=model))


@pytest.mark.parametrize("engine", ENGINES)
def test_threads_share_an_engine(engine):
    clips = [demo_samples(20)[start * RATE :][: 8 * RATE] for start in (0, 5, 10)]
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(lambda clip: index(clip, engine=loaded(engine)), clips))
    assert together == [index(clip, engine=loaded(engine)) for clip in clips]


def test_the_host_program_s_blas_threads_are_left_alone_even_during_a_push(monkeypatch):
    def threads():
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    with threadpool_limits(3):
        if threads() != {3}:
            pytest.skip("this BLAS cannot be given three threads")
        during, indexer, multiply = set(), Indexer(), Weights.applied_to
        monkeypatch.setattr(Weights, "applied_to", lambda *operands: during.update(threads()) or multiply(*operands))
        indexer.push(demo_samples(5))
        indexer.finish()
        assert during == threads() == {3}
