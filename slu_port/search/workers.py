"""Where work is done: in this process, on every core, or on a Dask cluster."""

import os
import pickle
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, as_completed
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import lru_cache
from importlib import import_module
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
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_RESUME = "finished subsets are kept, so run the same command again"

# Trainers share C's random state, so a worker with several threads still takes turns.
_turn = threading.Lock()


def in_this_process(work: Work, items: Sequence[Any]) -> Iterator[tuple[Any, Any]]:
    """The `Workers` for work that takes less time than sending it away."""
    return ((item, work(item)) for item in items)


def open_workers(
    settings: SearchSettings, n_names: int, preload: Sequence[str] = ()
) -> AbstractContextManager[Workers]:
    """Workers for the subsets of so many names. None outlives the block.

    New processes import `preload` while the block begins.
    """
    from joblib import cpu_count

    if settings.scheduler:
        return _cluster(settings.scheduler)
    jobs = min(settings.jobs or cpu_count(), 2**n_names - 1)
    return nullcontext(in_this_process) if jobs <= 1 else _processes(jobs, preload)


@contextmanager
def _processes(jobs: int, preload: Sequence[str]) -> Iterator[Workers]:
    # Unlike multiprocessing, loky does not run the user's script again in each worker.
    import cloudpickle
    from joblib.externals.loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(
        jobs, initializer=_start, initargs=(os.getpid(), preload), env=_ONE_THREAD
    )

    def workers(work: Work, items: Sequence[Any]) -> Iterator[tuple[Any, Any]]:
        packed = cloudpickle.dumps(work)
        futures = {pool.submit(_do_packed, packed, item): item for item in items}
        return ((futures[future], future.result()) for future in as_completed(futures))

    try:
        if preload:
            pool.submit(int)  # processes start with the first task
        yield workers
    except BrokenExecutor:
        raise WorkerError(
            f"a worker died, perhaps for lack of memory; {_RESUME}, with a lower --jobs"
        ) from None
    finally:
        pool.shutdown(kill_workers=True)


def _start(parent_pid: int, preload: Sequence[str]) -> None:
    threading.Thread(target=_die_with, args=(parent_pid,), daemon=True).start()
    for module in preload:
        import_module(module)


def _die_with(parent_pid: int) -> None:
    """A parent that is killed outright cannot stop its workers."""
    while os.getppid() == parent_pid:
        time.sleep(0.2)
    os._exit(1)


_unpacked = lru_cache(maxsize=1)(pickle.loads)


def _do_packed(work: bytes, item: Any) -> Any:
    return _unpacked(work)(item)


@contextmanager
def _cluster(address: str) -> Iterator[Workers]:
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
    last_sent: list[Any] = [None, None]

    def workers(work: Work, items: Sequence[Any]) -> Iterator[tuple[Any, Any]]:
        if last_sent[0] is not work:
            # Every worker gets a copy, so none needs our disk and any may die.
            last_sent[:] = work, *client.scatter([work], broadcast=True, hash=False)
        futures = [
            client.submit(_do_in_turn, last_sent[1], item, pure=False, priority=-position)
            for position, item in enumerate(items)
        ]
        return (future.result() for future in distributed.as_completed(futures, loop=client.loop))

    with client:
        try:
            yield workers
        except (distributed.KilledWorker, CancelledError):
            raise WorkerError(f"{address}: the cluster lost its workers; {_RESUME}") from None


def _do_in_turn(work: Work, item: Any) -> tuple[Any, Any]:
    with _turn:
        return item, work(item)
