"""`make bench-large`: what ten times the corpus costs a default port, in time and in memory.

Each port has one Apertium route, no dev set and an empty cache, so it converts the encoder too.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from slu_port.formats.registry import write_corpus
from tests.benchmarks.inputs import FR_ES_ROUTES, massive

ROWS = 2_000


def port_cost(massive_dir, rows, scratch):
    """The CPU seconds of the port and its programs, and the peak gigabytes of the largest."""
    write_corpus(massive(massive_dir, "fr-FR", "train", rows), scratch / "train.jsonl")
    command = [sys.executable, "-m", "slu_port", "port", "train.jsonl", "--from=fr", "--to=es"]
    command += ["--out=out", f"--translator={FR_ES_ROUTES[0]}"]
    environment = os.environ | {"SLU_PORT_CACHE": str(scratch / "cache"), "OMP_NUM_THREADS": "1"}
    process = subprocess.Popen(command, stdout=sys.stderr, cwd=scratch, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError("the port failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6


if __name__ == "__main__":
    for rows in (ROWS, 10 * ROWS):
        with tempfile.TemporaryDirectory() as folder:
            seconds, gigabytes = port_cost(Path(sys.argv[1]), rows, Path(folder))
        print(f"{rows:,} rows: {seconds:,.0f} CPU seconds, {gigabytes:.1f} GB", flush=True)
