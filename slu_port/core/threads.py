"""Running work that waits on programs or servers, such as translators, at once."""

import os
from collections.abc import Callable, Iterable, Iterator
from multiprocessing.pool import ThreadPool
from typing import TypeVar

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_WAKE_SECONDS = 0.2

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_in_threads(
    function: Callable[[Item], Result], items: Iterable[Item], workers: int
) -> Iterator[Result]:
    """Apply a function to each item, and give the results in order.

    After a failure, running work finishes and nothing new starts. Unlike an executor's threads,
    these do not hold up Ctrl-C.
    """
    if workers <= 1:
        yield from map(function, items)
        return
    errors: list[Exception] = []

    def attempt(item: Item) -> list[Result]:
        try:
            return [] if errors else [function(item)]
        except Exception as error:
            errors.append(error)
            return []

    with ThreadPool(workers) as pool:
        for task in [pool.apply_async(attempt, (item,)) for item in items]:
            # A wait with no limit would miss a Ctrl-C that comes just as it starts.
            while not task.ready():
                task.wait(_WAKE_SECONDS)
            yield from [] if errors else task.get()
    if errors:
        raise errors[0]
