"""Running each engine on samples, and reading its answer."""

from collections import Counter
from functools import cache

import numpy as np
import soundfile

from online_indexer import Engine, Indexer, IndexerError
from online_indexer.output.timeline import Timeline
from online_indexer.runtime.bundled import bundled
from online_indexer.runtime.clock import RATE
from online_indexer.segmentation.neural import SEGMENTATION
from tests.conftest import SHARED, require, require_extra

EMBEDDER = SHARED / "models" / "campplus.onnx"


@cache
def segmenter_file():
    require_extra("neural")
    try:
        return SEGMENTATION.fetch()
    except IndexerError:
        return None


def engine_options(engine):
    """The keyword arguments of `Indexer` for an engine; skips the test where its models cannot be had."""
    if engine == "gmm":
        return {}
    require(segmenter_file(), "needs the model hub")
    if engine == "hybrid":
        return {"engine": engine}
    require(EMBEDDER.exists(), "needs the embedder in ../shared")
    return {"engine": engine, "embedder": EMBEDDER}


@cache
def loaded(engine):
    return Engine(engine, embedder=engine_options(engine).get("embedder"))


@cache
def demo_samples(seconds=None):
    samples, rate = soundfile.read(bundled("demos/discussion.opus"), dtype="float32")
    assert rate == RATE
    return samples[: seconds and seconds * RATE]


def index(samples, sample_rate=RATE, **options):
    indexer = Indexer(sample_rate, **options)
    return indexer.push(samples) + indexer.finish()


def final_turns(events):
    return Timeline(events).turns


def seconds_by_speaker(spans, start=0.0, end=np.inf):
    heard = Counter()
    for span in spans:
        heard[span.speaker] += max(min(span.end, end) - max(span.start, start), 0)
    return +heard


def main_speaker(spans, start, end):
    return seconds_by_speaker(spans, start, end).most_common(1)[0][0]
