"""Where work is done: in this process, on every core, or on a Dask cluster."""

import os
import pickle
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import lru_cache, partial
from typing import Any

from slu_port.core.errors import SettingsError, WorkerError
from slu_port.core.extras import require
from slu_port.search.settings import SearchSettings

Work = Callable[[Any], Any]
Workers = Callable[[Work, Sequence[Any]], Iterator[tuple[Any, Any]]]
"""Starts the work on the items in order, and yields each with its result once it is finished.

A worker keeps one copy of the work for all its items, so what that prepares is prepared once.
"""

_CLUSTER_TIMEOUT_SECONDS = 30
_IDLE_SECONDS = 10
_RESUME = "finished subsets are kept, so run the same command again"
# Trainers share C's random state, so a worker with several threads still takes turns.
_turn = threading.Lock()
_unpacked = lru_cache(maxsize=1)(pickle.loads)


def in_this_process(work: Work, items: Sequence[Any]) -> Iterator[tuple[Any, Any]]:
    """The `Workers` for work that takes less time than sending it away."""
    return ((item, work(item)) for item in items)


def open_workers(settings: SearchSettings, n_names: int) -> AbstractContextManager[Workers]:
    """Workers for the subsets of so many names."""
    from joblib import cpu_count

    if settings.scheduler:
        return _cluster(settings.scheduler)
    jobs = min(settings.jobs or cpu_count(), 2**n_names - 1)
    return nullcontext(in_this_process if jobs <= 1 else partial(_in_processes, jobs))


def _in_processes(jobs: int, work: Work, items: Sequence[Any]) -> Iterator[tuple[Any, Any]]:
    from joblib import Parallel, delayed, parallel_config

    lifetime = {"initializer": _die_with, "initargs": (os.getpid(),)}
    with parallel_config(
        "loky", inner_max_num_threads=1, idle_worker_timeout=_IDLE_SECONDS, **lifetime
    ):
        parallel = Parallel(jobs, batch_size=1, return_as="generator_unordered")
    packed = _packed(work)
    try:
        yield from parallel(delayed(_do)(packed, item) for item in items)
    except BrokenExecutor:
        raise WorkerError(
            f"a worker died, perhaps for lack of memory; {_RESUME}, with a lower --jobs"
        ) from None


def _die_with(parent_pid: int) -> None:
    """A parent that is killed outright cannot stop its workers."""

    def watch() -> None:
        while os.getppid() == parent_pid:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _cluster(address: str) -> Iterator[Workers]:
    """joblib's Dask back end scatters large arguments, and those are lost with their worker."""
    require("distributed", purpose="--scheduler", extra="cluster")
    import distributed

    try:
        client = distributed.Client(address, timeout=_CLUSTER_TIMEOUT_SECONDS, set_as_default=False)
        client.wait_for_workers(1, timeout=_CLUSTER_TIMEOUT_SECONDS)
    except (OSError, ValueError):
        raise SettingsError(
            f"{address}: no Dask scheduler with a worker answers there; "
            "start `dask scheduler` and `dask worker`, or leave out --scheduler"
        ) from None

    def workers(work: Work, items: Sequence[Any]) -> Iterator[tuple[Any, Any]]:
        # As a task, the work stays with the scheduler, which can hand it to any worker again.
        with warnings.catch_warnings(action="ignore"):  # Dask would rather have it scattered
            sent = client.submit(bytes, _packed(work), pure=False)
        futures = [
            client.submit(_do, sent, item, pure=False, priority=-position)
            for position, item in enumerate(items)
        ]
        return (future.result() for future in distributed.as_completed(futures, loop=client.loop))

    with client:
        try:
            yield workers
        except (distributed.KilledWorker, CancelledError):
            raise WorkerError(f"{address}: the cluster lost its workers; {_RESUME}") from None


def _packed(work: Work) -> bytes:
    import cloudpickle

    return cloudpickle.dumps(work)


def _do(work: bytes, item: Any) -> tuple[Any, Any]:
    with _turn:
        return item, _unpacked(work)(item)
