"""Running Apertium's programs so that none hangs a run or outlives it."""

import atexit
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import IO, NamedTuple

from slu_port.core.errors import TranslatorError
from slu_port.core.files import writing

Command = tuple[str, ...]

PATIENCE_SECONDS = 120.0
_SLOWEST_BYTES_A_SECOND = 20_000
_running: set[subprocess.Popen[bytes]] = set()
_starting = threading.Lock()


class _Job(NamedTuple):
    process: subprocess.Popen[bytes]
    output: IO[bytes]
    errors: IO[bytes]


def run_program(
    command: Command, inputs: Sequence[bytes], with_warnings: bool = False
) -> list[bytes]:
    """The output for each input, from a process each, all at once."""
    limit = PATIENCE_SECONDS + sum(map(len, inputs)) / _SLOWEST_BYTES_A_SECOND
    with writing(tempfile.gettempdir()), ExitStack() as stack:
        jobs = [stack.enter_context(_started(command, data, with_warnings)) for data in inputs]
        return [_output(command, job, limit) for job in jobs]


def failure(command: Command, what: str) -> TranslatorError:
    """The error for a program that did `what`."""
    return TranslatorError(
        f"Apertium's {command[0]} on {command[-1]} {what.strip()}; check for free memory and "
        "disk space and run again, and if it recurs reinstall this pair"
    )


@contextmanager
def _started(command: Command, data: bytes, with_warnings: bool) -> Iterator[_Job]:
    # Files, since a pipe would wake its reader at the end of every segment.
    with ExitStack() as stack:
        given, output, errors = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(3))
        given.write(data)
        given.seek(0)
        with _starting:
            try:
                process = subprocess.Popen(
                    command, stdin=given, stdout=output, stderr=output if with_warnings else errors
                )
            except FileNotFoundError:
                raise failure(command, "is not installed") from None
            _running.add(process)
        stack.callback(_stop, process)
        yield _Job(process, output, errors)


def _output(command: Command, job: _Job, limit: float) -> bytes:
    # `wait` with a timeout polls, which would add up to 50 ms to each of a route's stages.
    watchdog = threading.Timer(limit, job.process.kill)
    watchdog.daemon = True
    start = time.monotonic()
    watchdog.start()
    try:
        status = job.process.wait()
    finally:
        watchdog.cancel()
    if status and time.monotonic() - start >= limit:
        raise failure(command, f"hung for {limit:.0f} s")
    if status:
        job.errors.seek(0)
        said = job.errors.read().decode(errors="replace").strip()[-200:]
        raise failure(command, f"died with status {status} {said}")
    job.output.seek(0)
    return job.output.read()


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.wait()
    _running.discard(process)


@atexit.register
def _stop_all() -> None:
    """After Ctrl-C, other threads' programs are still running."""
    _starting.acquire()  # never released, so that no thread starts one behind our back
    for process in list(_running):
        _stop(process)
