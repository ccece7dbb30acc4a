"""Working through recordings with one engine: on one core, on many, or on a Dask cluster."""

import os
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, closing
from functools import lru_cache, partial
from typing import TypeVar

from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from online_indexer.engine import Engine
from online_indexer.runtime.errors import IndexerError
from online_indexer.runtime.extras import import_extra
from online_indexer.runtime.orphans import exit_with_parent
from online_indexer.runtime.settings import Settings

CONNECTING = 5  # seconds

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def in_this_process(count: int, jobs: int, scheduler: str | None) -> bool:
    return not scheduler and min(jobs, count) in (0, 1)


def attempts(
    task: Callable[[_Item, Engine], _Result],
    items: Sequence[_Item],
    engine: Engine,
    jobs: int = 1,
    scheduler: str | None = None,
    in_order: bool = False,
) -> Generator[_Result | IndexerError, None, None]:
    """The task's result for each item, or why it has none. A worker loads the engine once, and may be in any folder."""
    if in_this_process(len(items), jobs, scheduler):
        yield from (_attempt(task, item, engine) for item in items)
        return
    recipe = engine.settings.with_absolute_paths(), engine.fingerprint
    work = [partial(_attempt, task, item, recipe) for item in items]
    if scheduler:
        yield from _on_cluster(work, scheduler, in_order)
    else:
        yield from on_cores(work, jobs, in_order)


def on_cores(work: Sequence[Callable[[], _Result]], jobs: int, in_order: bool) -> Iterator[_Result]:
    """The result of each call. The worker processes end with this one, even if it is killed."""
    warnings.filterwarnings("ignore", ".*adjusting the input task iterator", module="joblib")  # a caller may stop early
    parallel = Parallel(
        n_jobs=max(min(jobs, len(work)), 1),
        return_as="generator" if in_order else "generator_unordered",
        batch_size=1,
        max_nbytes=None,  # or large arrays, which describe people's voices, would travel through temporary files
        initializer=exit_with_parent,
        initargs=(os.getpid(),),
    )
    try:
        yield from parallel(delayed(call)() for call in work)
    except BrokenExecutor as error:
        raise IndexerError("a worker process was killed, perhaps for lack of memory: give fewer --jobs") from error


def until_failure(results: Generator[_Result | IndexerError, None, None]) -> Iterator[_Result]:
    """For those who cannot go on after a failed attempt. It is raised, and the other attempts are given up at once."""
    with closing(results):
        for result in results:
            if isinstance(result, IndexerError):
                raise result
            yield result


def _on_cluster(work: Iterable[Callable[[], _Result]], scheduler: str, in_order: bool) -> Iterator[_Result]:
    """Not through joblib, which does the work itself if the cluster has only one thread."""
    distributed = import_extra("distributed", "cluster", "--scheduler")
    with ExitStack() as stack:
        try:
            client = stack.enter_context(distributed.Client(scheduler, timeout=CONNECTING))
            client.wait_for_workers(1, timeout=CONNECTING)
        except (OSError, ValueError) as error:
            raise IndexerError(
                f"no Dask scheduler with a worker answers at {scheduler}: give its address as tcp://HOST:PORT"
            ) from error
        futures = (client.submit(call, pure=False) for call in work)
        for future in list(futures) if in_order else distributed.as_completed(futures):
            yield future.result()


@lru_cache(maxsize=1)
def _loaded(settings: Settings, fingerprint: str) -> Engine:
    engine = Engine.of(settings)
    if engine.fingerprint != fingerprint:
        raise IndexerError("a worker has another model than this machine: give them all the same version and files")
    return engine


def _attempt(
    task: Callable[[_Item, Engine], _Result], item: _Item, engine: Engine | tuple[Settings, str]
) -> _Result | IndexerError:
    try:
        with threadpool_limits(1):  # so that every machine adds up in the same order
            return task(item, engine if isinstance(engine, Engine) else _loaded(*engine))
    except IndexerError as error:
        return error
