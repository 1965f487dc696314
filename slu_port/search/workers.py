"""Where subsets are scored: in this process, on every core, or on a Dask cluster."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, as_completed
from contextlib import AbstractContextManager, contextmanager, nullcontext

from slu_port.core.errors import SettingsError, WorkerError
from slu_port.core.extras import require
from slu_port.search.settings import SearchSettings
from slu_port.search.strategies import Subset

Scorer = Callable[[Subset], float]
ScoreAll = Callable[[Sequence[Subset]], Iterator[tuple[Subset, float]]]
"""Yields each subset with its score as soon as it is finished."""

_CLUSTER_TIMEOUT_SECONDS = 30
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_RESUME = "finished subsets are kept, so run the same command again"

_installed_scorer: Scorer
# Trainers share C's random state, so a worker with several threads still takes turns.
_turn = threading.Lock()


def open_workers(scorer: Scorer, settings: SearchSettings) -> AbstractContextManager[ScoreAll]:
    """Workers that each hold the scorer. None of them outlives the block."""
    from joblib import cpu_count

    if settings.scheduler:
        return _cluster(scorer, settings.scheduler)
    jobs = settings.jobs or cpu_count()
    if jobs == 1:
        return nullcontext(lambda subsets: ((subset, scorer(subset)) for subset in subsets))
    return _processes(scorer, jobs)


@contextmanager
def _processes(scorer: Scorer, jobs: int) -> Iterator[ScoreAll]:
    # Unlike multiprocessing, loky does not run the user's script again in each worker.
    from joblib.externals.loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(
        jobs, initializer=_install, initargs=(scorer, os.getpid()), env=_ONE_THREAD
    )

    def score_all(subsets: Sequence[Subset]) -> Iterator[tuple[Subset, float]]:
        futures = {pool.submit(_score_installed, subset): subset for subset in subsets}
        return ((futures[future], future.result()) for future in as_completed(futures))

    try:
        yield score_all
    except BrokenExecutor:
        raise WorkerError(
            f"a search worker died, perhaps for lack of memory; {_RESUME}, with a lower --jobs"
        ) from None
    finally:
        pool.shutdown(kill_workers=True)


def _install(scorer: Scorer, parent_pid: int) -> None:
    global _installed_scorer
    _installed_scorer = scorer
    threading.Thread(target=_die_with, args=(parent_pid,), daemon=True).start()


def _die_with(parent_pid: int) -> None:
    """A parent that is killed outright cannot stop its workers."""
    while os.getppid() == parent_pid:
        time.sleep(0.2)
    os._exit(1)


def _score_installed(subset: Subset) -> float:
    return _installed_scorer(subset)


@contextmanager
def _cluster(scorer: Scorer, address: str) -> Iterator[ScoreAll]:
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

    with client:
        # Every worker gets a copy, so none needs our disk and any may die.
        [shared] = client.scatter([scorer], broadcast=True, hash=False)

        def score_all(subsets: Sequence[Subset]) -> Iterator[tuple[Subset, float]]:
            futures = [
                client.submit(_score_in_turn, shared, subset, pure=False, priority=-position)
                for position, subset in enumerate(subsets)
            ]
            return (f.result() for f in distributed.as_completed(futures, loop=client.loop))

        try:
            yield score_all
        except (distributed.KilledWorker, CancelledError):
            raise WorkerError(f"{address}: the cluster lost its workers; {_RESUME}") from None


def _score_in_turn(scorer: Scorer, subset: Subset) -> tuple[Subset, float]:
    with _turn:
        return subset, scorer(subset)
