import os
import socket
import subprocess
import sys
import time

import pytest

from slu_port.core.errors import SettingsError, WorkerError
from slu_port.search.settings import SearchSettings
from slu_port.search.subsets import search_subsets
from slu_port.search.workers import open_workers


def search_on(settings, names, scorer):
    with open_workers(settings, len(names)) as workers:
        return search_subsets(names, scorer, workers=workers)


def make_scorer(seconds=0.0):
    """A closure, which travels to workers by value."""
    worth = dict(zip("abcdefgh", [5, -1, 3, 0, 2, -4, 1, -2], strict=True))

    def scorer(subset):
        time.sleep(seconds)
        return sum(worth[name] for name in subset)

    return scorer


def recording(calls, fail_after=None):
    def scorer(subset):
        if len(calls) == fail_after:
            raise KeyboardInterrupt
        calls.append(subset)
        return make_scorer()(subset)

    return scorer


def keys(names):
    return {name: f"rows of {name}" for name in names}


def test_five_names_make_31_subsets_and_ties_go_to_the_smaller():
    result = search_subsets("abcde", make_scorer())
    assert (result.method, len(result.scores)) == ("exhaustive", 31)
    assert result.best.names == ("a", "c", "e")
    assert [entry.score for entry in result.best_by_size] == [5, 8, 10, 10, 9]


def test_lower_can_be_better():
    result = search_subsets("abc", make_scorer(), higher_is_better=False)
    assert result.best.names == ("b",)


def test_eight_names_are_searched_greedily_at_a_fifth_of_the_cost():
    calls = []
    result = search_subsets("abcdefgh", recording(calls))
    assert (result.method, result.best.names) == ("greedy", ("a", "c", "e", "g"))
    assert len(calls) == len(set(calls))
    assert sum(map(len, calls)) <= 8 * 2**7 / 5


def test_an_interrupted_search_resumes():
    first, second = [], []
    with pytest.raises(KeyboardInterrupt):
        search_subsets("abc", recording(first, fail_after=4), keys=keys("abc"))
    resumed = search_subsets("abc", recording(second), keys=keys("abc"))
    assert len(second) == 3
    assert resumed == search_subsets("abc", make_scorer())


def test_a_new_or_changed_name_costs_only_its_own_subsets():
    search_subsets("ab", make_scorer(), keys=keys("ab"))
    added, changed = [], []
    search_subsets("abc", recording(added), keys=keys("abc"))
    search_subsets("abc", recording(changed), keys=keys("abc") | {"a": "new"})
    assert len(added) == 4 and all("c" in subset for subset in added)
    assert len(changed) == 4 and all("a" in subset for subset in changed)


def test_the_result_is_the_same_for_any_number_of_workers():
    parallel = search_on(SearchSettings(jobs=3), "abcdefg", make_scorer())
    assert parallel == search_subsets("abcdefg", make_scorer())


def test_workers_serve_one_search_after_another():
    with open_workers(SearchSettings(jobs=2), 3) as workers:
        assert search_subsets("abc", make_scorer(), workers=workers).best.score == 8
        assert search_subsets("abc", len, workers=workers).best.score == 3


def test_a_single_subset_needs_no_other_process():
    assert search_on(SearchSettings(jobs=2), "a", lambda _: os.getpid()).best.score == os.getpid()


def test_a_dead_worker_is_one_message():
    with pytest.raises(WorkerError, match="run the same command again"):
        search_on(SearchSettings(jobs=2), "ab", lambda _: os._exit(9))


def test_an_impossibly_large_exhaustive_search_is_refused():
    with pytest.raises(SettingsError, match="greedy"):
        search_subsets("abcdefghijklm", len, strategy="exhaustive")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A real scheduler and four workers on loopback, each process in a folder of its own."""
    from distributed import Client

    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", address, "--no-nanny", "--nthreads", "2"]
    processes = []
    try:
        for role in [["scheduler", "--port", str(port)], *[worker] * 4]:
            home = tmp_path_factory.mktemp("dask")
            environment = os.environ | {"SLU_PORT_CACHE": str(home)}
            command = [sys.executable, "-m", "dask", *role, *quiet]
            processes.append(subprocess.Popen(command, cwd=home, env=environment))
        with Client(address, timeout=120) as client:
            client.wait_for_workers(4, timeout=120)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_same_result_although_a_worker_dies_midway(cluster):
    address, (doomed, *_) = cluster
    pid, slow, done = doomed.pid, make_scorer(0.03), []

    def scorer(subset):
        done.append(subset)
        if os.getpid() == pid and len(done) == 3:
            os._exit(9)
        return slow(subset)

    result = search_on(SearchSettings(scheduler=address), "abcde", scorer)
    assert doomed.wait(timeout=10) == 9
    assert result == search_subsets("abcde", make_scorer())


def test_a_cluster_survives_losing_every_copy_of_the_work(cluster):
    """An idle cluster thins copies down to one. Here, the workers that hold any are lost."""
    from distributed import Client

    address, processes = cluster
    with open_workers(SearchSettings(scheduler=address), 1) as workers, Client(address) as client:
        results = workers(make_scorer(0.5), [("a",)])
        while not (holders := [w for ws in client.who_has().values() for w in ws]):
            time.sleep(0.01)
        pids = client.run(os.getpid, workers=holders).values()
        for process in (process for process in processes if process.pid in pids):
            process.kill()
        assert list(results) == [(("a",), 5)]
