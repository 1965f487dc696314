"""Running a mode's programs on a batch, so that none hangs a run or outlives it.

A mode is a pipeline of programs, or stages. Each stage runs on the whole batch before the next,
on all cores. A NUL ends each segment, and at a NUL a stage flushes and passes the NUL on.
"""

import atexit
import re
import shlex
import subprocess
import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, groupby
from math import ceil
from pathlib import Path
from tempfile import TemporaryFile, gettempdir

from slu_port.core.errors import TranslatorError
from slu_port.core.files import writing
from slu_port.core.threads import CORES, map_in_threads

CommandLine = tuple[str, ...]

PATIENCE_SECONDS = 120.0
_SLOWEST_BYTES_A_SECOND = 20_000
_FEWEST_SEGMENTS_A_PROCESS = 1_000
_NEW_CLASS = re.compile(r"New ambiguity class: (.*)")
_running: set[subprocess.Popen[bytes]] = set()
_starting = threading.Lock()
BLANKS = r"(?:\[\[[^\]]*\]\])*"
"""A pattern for the marks between two units of the programs' stream."""


def read_stages(mode_file: Path) -> list[CommandLine]:
    """The commands that `apertium -u -z` would run."""
    script = _run_program(("apertium-wblank-mode", "-z", str(mode_file)), "")
    words = [{"$1": "-n"}.get(word, word) for word in shlex.split(script) if word != "$2"]
    return [tuple(stage) for is_pipe, stage in groupby(words, "|".__eq__) if not is_pipe]


def run_stages(stages: Sequence[CommandLine], segments: Sequence[str]) -> Sequence[str]:
    """Each segment's output, which does not depend on the other segments."""
    for stage in stages:
        is_hmm_tagger = stage[0] == "apertium-tagger" and "-g" in stage and "-x" not in stage
        segments = _tag(stage, segments) if is_hmm_tagger else _run_stage(stage, segments)
    return segments


def _run_stage(stage: CommandLine, segments: Sequence[str], warnings: bool = False) -> list[str]:
    # lt-proc spends its time loading a dictionary, which each further process would do again.
    processes = 1 if stage[0] == "lt-proc" else CORES
    size = max(ceil(len(segments) / processes), _FEWEST_SEGMENTS_A_PROCESS)
    shares = [segments[start : start + size] for start in range(0, len(segments), size)]
    outputs = map_in_threads(lambda share: _run_share(stage, share, warnings), shares, len(shares))
    return list(chain.from_iterable(outputs))


def _run_share(stage: CommandLine, segments: Sequence[str], warnings: bool = False) -> list[str]:
    outputs = _run_program(stage, "\0".join([*segments, ""]), warnings).split("\0")
    if len(outputs) <= len(segments):
        raise _make_error(stage, "stopped before the end of its input")
    return outputs[: len(segments)]


def _tag(tagger: CommandLine, segments: Sequence[str]) -> list[str]:
    """Run the HMM tagger so that no segment sways another.

    A word with an ambiguity class that the tagger never saw changes it for all later words. So a
    first pass finds those classes, and the segments that share them get a tagger of their own,
    which one of them has already changed.
    """
    groups = defaultdict(list)
    reports = _run_stage((tagger[0], "-d", *tagger[1:]), segments, warnings=True)
    for index, report in enumerate(reports):
        groups[tuple(dict.fromkeys(_NEW_CLASS.findall(report)))].append(index)
    tagged = list(segments)
    for indexes in groups.values():
        outputs = _run_share(tagger, [segments[index] for index in (indexes[0], *indexes)])
        for index, output in zip(indexes, outputs[1:], strict=True):
            tagged[index] = output
    return tagged


def _run_program(command: CommandLine, text: str, warnings: bool = False) -> str:
    """A program's output for `text`, with its `warnings` mixed in if they are wanted."""
    # Files, since a pipe would wake its reader at the end of every segment.
    with (
        writing(gettempdir()),
        TemporaryFile() as given,
        TemporaryFile() as output,
        TemporaryFile() as errors,
    ):
        n_bytes = given.write(text.encode())
        given.seek(0)
        with _starting:
            try:
                process = subprocess.Popen(
                    command, stdin=given, stdout=output, stderr=output if warnings else errors
                )
            except FileNotFoundError:
                raise _make_error(command, "is not installed") from None
            _running.add(process)
        if status := _wait(command, process, n_bytes):
            errors.seek(0)
            said = errors.read().decode(errors="replace").strip()[-200:]
            raise _make_error(command, f"died with status {status} {said}")
        output.seek(0)
        return output.read().decode(errors="replace")


def _wait(command: CommandLine, process: subprocess.Popen[bytes], n_bytes: int) -> int:
    """The exit status of a process. One that takes too long for its input is killed."""
    limit, start = PATIENCE_SECONDS + n_bytes / _SLOWEST_BYTES_A_SECOND, time.monotonic()
    # `wait` with a timeout polls, which would add up to 50 ms to each of a route's stages.
    watchdog = threading.Timer(limit, process.kill)
    watchdog.daemon = True
    try:
        watchdog.start()
        status = process.wait()
    finally:
        watchdog.cancel()
        _stop(process)
    if status and time.monotonic() - start >= limit:
        raise _make_error(command, f"hung for {limit:.0f} s")
    return status


def _make_error(command: CommandLine, what: str) -> TranslatorError:
    return TranslatorError(
        f"Apertium's {command[0]} on {command[-1]} {what.strip()}; check for free memory and "
        "disk space and run again, and if it recurs reinstall this pair"
    )


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.wait()
    _running.discard(process)


@atexit.register
def _stop_all() -> None:
    """Stop the programs that other threads are still running after Ctrl-C."""
    _starting.acquire()  # never released, so that no thread starts one behind our back
    for process in list(_running):
        _stop(process)
