"""What every benchmark reports: our time beside a peer's, from one run."""

import subprocess
import sys
import time
from typing import NamedTuple


class Ratio(NamedTuple):
    work: str
    way: str  # "API" or "CLI"
    peer: str
    ours_seconds: float
    peer_seconds: float
    target: float
    note: str = ""  # the sample that a slow peer was timed on, or the accuracies


def seconds(work, repeats=1):
    """The shortest wall-clock time of `work()`."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def run_cli(*arguments, stdin=""):
    """The stdout of `slu-port`, started cold."""
    command = [sys.executable, "-m", "slu_port", *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout
