"""Running a mode's programs, one after another on a whole batch."""

import os
import re
import shlex
import subprocess
import tempfile
import threading
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from slu_port.core.errors import TranslatorError
from slu_port.core.files import writing

Stage = tuple[str, ...]

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
PATIENCE_SECONDS = 120
_SLOWEST_BYTES_A_SECOND = 20_000
_NEW_CLASS = re.compile(rb"New ambiguity class: (.*)")
_free_cores = threading.Semaphore(CORES)


def read_stages(mode_file: Path) -> list[Stage]:
    """The commands that `apertium -u -z` would run."""
    script = _run(("apertium-wblank-mode", "-z", str(mode_file)), b"").decode()
    words = [{"$1": "-n"}.get(word, word) for word in shlex.split(script) if word != "$2"]
    return [tuple(stage) for is_pipe, stage in groupby(words, "|".__eq__) if not is_pipe]


def run_stages(stages: Sequence[Stage], segments: Sequence[bytes]) -> Sequence[bytes]:
    """Each segment's output, which does not depend on the other segments."""
    for stage in stages:
        is_hmm_tagger = stage[0].endswith("apertium-tagger") and "-g" in stage and "-x" not in stage
        segments = _tag(stage, segments) if is_hmm_tagger else run_stage(stage, segments)
    return segments


def run_stage(stage: Stage, segments: Sequence[bytes], with_warnings: bool = False) -> list[bytes]:
    """One program's output for each segment. At a NUL it flushes and passes the NUL on."""
    output = _run(stage, b"\0".join([*segments, b""]), with_warnings).split(b"\0")
    if len(output) <= len(segments):
        raise TranslatorError(_failure(stage, "stopped before the end of its input"))
    return output[: len(segments)]


def _tag(tagger: Stage, segments: Sequence[bytes]) -> list[bytes]:
    """A word with an ambiguity class that the tagger never saw changes it for all later words.

    So a first pass finds those classes, and the segments that share them get a tagger of their
    own, which one of them has already changed.
    """
    groups = defaultdict(list)
    for index, report in enumerate(run_stage((tagger[0], "-d", *tagger[1:]), segments, True)):
        groups[tuple(dict.fromkeys(_NEW_CLASS.findall(report)))].append(index)
    tagged = list(segments)
    for indexes in groups.values():
        outputs = run_stage(tagger, [segments[index] for index in (indexes[0], *indexes)])
        for index, output in zip(indexes, outputs[1:], strict=True):
            tagged[index] = output
    return tagged


def _run(command: Stage, data: bytes, with_warnings: bool = False) -> bytes:
    limit = PATIENCE_SECONDS + len(data) / _SLOWEST_BYTES_A_SECOND
    # Output goes to a file, since a pipe would wake this process at every flush.
    with _free_cores, writing(tempfile.gettempdir()), tempfile.TemporaryFile() as output:
        errors = output if with_warnings else subprocess.PIPE
        try:
            done = subprocess.run(command, input=data, stdout=output, stderr=errors, timeout=limit)
        except subprocess.TimeoutExpired:
            raise TranslatorError(_failure(command, f"hung for {limit:.0f} s")) from None
        except FileNotFoundError:
            raise TranslatorError(_failure(command, "is not installed")) from None
        if done.returncode:
            said = (done.stderr or b"").decode(errors="replace").strip()[-200:]
            raise TranslatorError(_failure(command, f"died with status {done.returncode} {said}"))
        output.seek(0)
        return output.read()


def _failure(command: Stage, what: str) -> str:
    return (
        f"Apertium's {command[0]} on {command[-1]} {what.strip()}; "
        "run again, and if it recurs reinstall this pair"
    )
