"""Running a mode's programs."""

import shlex
import subprocess
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from slu_port.core.errors import TranslatorError

Stage = tuple[str, ...]


def read_stages(mode_file: Path) -> list[Stage]:
    """The commands that `apertium -u -z` would run."""
    script = run_stages([("apertium-wblank-mode", "-z", str(mode_file))], b"").decode()
    words = [{"$1": "-n"}.get(word, word) for word in shlex.split(script) if word != "$2"]
    return [tuple(stage) for is_pipe, stage in groupby(words, "|".__eq__) if not is_pipe]


def run_stages(stages: Sequence[Stage], data: bytes) -> bytes:
    for stage in stages:
        done = subprocess.run(stage, input=data, capture_output=True)
        if done.returncode:
            raise TranslatorError(f"{stage[0]} failed: {done.stderr[-200:]!r}")
        data = done.stdout
    return data
