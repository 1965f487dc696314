"""A mode's stages, run one after another on a whole batch, each on all cores."""

import re
import shlex
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from math import ceil
from pathlib import Path

from slu_port.core.threads import CORES
from slu_port.translators.apertium.programs import Command, failure, run_program

_NEW_CLASS = re.compile(rb"New ambiguity class: (.*)")
_FEWEST_SEGMENTS_A_PROCESS = 1_000


def read_stages(mode_file: Path) -> list[Command]:
    """The commands that `apertium -u -z` would run."""
    [script] = run_program(("apertium-wblank-mode", "-z", str(mode_file)), [b""])
    words = [{"$1": "-n"}.get(word, word) for word in shlex.split(script.decode()) if word != "$2"]
    return [tuple(stage) for is_pipe, stage in groupby(words, "|".__eq__) if not is_pipe]


def run_stages(stages: Sequence[Command], segments: Sequence[bytes]) -> Sequence[bytes]:
    """Each segment's output, which does not depend on the other segments."""
    for stage in stages:
        is_hmm_tagger = stage[0] == "apertium-tagger" and "-g" in stage and "-x" not in stage
        segments = _tag(stage, segments) if is_hmm_tagger else run_stage(stage, segments)
    return segments


def run_stage(
    stage: Command, segments: Sequence[bytes], with_warnings: bool = False
) -> list[bytes]:
    """One program's output for each segment. At a NUL it flushes and passes the NUL on."""
    # lt-proc spends its time loading a dictionary, which each further process would do again.
    processes = 1 if stage[0] == "lt-proc" else CORES
    size = max(ceil(len(segments) / processes), _FEWEST_SEGMENTS_A_PROCESS)
    shares = [segments[start : start + size] for start in range(0, len(segments), size)]
    return _run_shares(stage, shares, with_warnings)


def _run_shares(
    stage: Command, shares: Sequence[Sequence[bytes]], with_warnings: bool = False
) -> list[bytes]:
    streams = run_program(stage, [b"\0".join([*share, b""]) for share in shares], with_warnings)
    outputs = []
    for share, stream in zip(shares, streams, strict=True):
        if stream.count(b"\0") < len(share):
            raise failure(stage, "stopped before the end of its input")
        outputs += stream.split(b"\0")[: len(share)]
    return outputs


def _tag(tagger: Command, segments: Sequence[bytes]) -> list[bytes]:
    """A word with an ambiguity class that the tagger never saw changes it for all later words.

    So a first pass finds those classes, and the segments that share them get a tagger of their
    own, which one of them has already changed.
    """
    groups = defaultdict(list)
    for index, report in enumerate(run_stage((tagger[0], "-d", *tagger[1:]), segments, True)):
        groups[tuple(dict.fromkeys(_NEW_CLASS.findall(report)))].append(index)
    tagged = list(segments)
    for indexes in groups.values():
        outputs = _run_shares(tagger, [[segments[index] for index in (indexes[0], *indexes)]])
        for index, output in zip(indexes, outputs[1:], strict=True):
            tagged[index] = output
    return tagged
