import contextlib
import os
import signal
import subprocess
import sys
import time

import pytest

from slu_port.api import port

STALLED_SEARCH = """
import sys, time
from pathlib import Path
from slu_port.search.settings import SearchSettings
from slu_port.search.subsets import search_subsets
from slu_port.search.workers import open_workers

started = Path(sys.argv[1])
with open_workers(SearchSettings(jobs=2), 2) as workers:
    search_subsets("ab", lambda _: (started.touch(), time.sleep(600)), workers=workers)
"""


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def running_in_group(group):
    listing = subprocess.run(["ps", "-eo", "pgid=,stat="], capture_output=True, text=True).stdout
    rows = (line.split() for line in listing.splitlines())
    return sum(int(pgid) == group and not state.startswith("Z") for pgid, state in rows)


@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
def test_a_stopped_search_leaves_no_process_behind(tmp_path, blow):
    command = [sys.executable, "-c", STALLED_SEARCH, tmp_path / "started"]
    search = subprocess.Popen(
        command,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        wait_until((tmp_path / "started").exists)
        assert running_in_group(search.pid) >= 3
        search.send_signal(blow)
        wait_until(lambda: running_in_group(search.pid) == 0)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(search.pid, signal.SIGKILL)
        search.wait()


def test_damaged_entries_in_the_cache_are_computed_again(french, spanish, options):
    first = port(french, dev=spanish, **options)
    for folder, _, names in os.walk(os.environ["SLU_PORT_CACHE"]):
        for name in (name for name in names if not name.startswith("translations")):
            os.truncate(f"{folder}/{name}", 0)
    assert port(french, dev=spanish, **options) == first
