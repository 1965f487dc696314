"""Scoring beside seqeval and sclite.

python -m tests.benchmarks.scoring MASSIVE_DIR [UTTERANCES]
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import zlib
from itertools import cycle, islice
from pathlib import Path

from msgspec.structs import replace

from slu_port.core.bio import to_tags
from slu_port.lang.tokens import tokenize
from slu_port.metrics.scoring import concept_accuracy, score
from tests.benchmarks.inputs import MASSIVE_ROWS, massive
from tests.benchmarks.timing import Ratio, seconds

UTTERANCES = 1_000_000
SEQEVAL_SAMPLE = 50_000
TARGET = 5

SEQEVAL_SCRIPT = """
import sys
from seqeval.metrics import classification_report
print(classification_report(*([line.split() for line in open(path)] for path in sys.argv[1:])))
"""
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print([time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024])
"""


def run(massive_dir, rows, scratch):
    """A million utterances for the whole of MASSIVE, and in proportion for less."""
    return compare(massive_dir, min(UTTERANCES, UTTERANCES * rows // MASSIVE_ROWS), scratch)


def compare(massive_dir, count, scratch):
    """The peers get their own input ready-made: tags for seqeval, label strings for sclite."""
    sides = _references_and_hypotheses(massive(massive_dir, "es-ES", "train"), count)
    jsonl = _write(scratch, "jsonl", ((row.to_json() for row in side) for side in sides))
    api, fast = seconds(lambda: score(*sides)), seconds(lambda: concept_accuracy(*sides))
    cli, megabytes = _measure([sys.executable, "-m", "slu_port", "score", *jsonl, "--json"])
    seqeval, seqeval_script = _seqeval(sides, scratch)
    one_run = _sclite(sides, scratch, lambda row, span: span.label)
    two_runs = one_run + _sclite(sides, scratch, _label_and_value)

    work = f"scoring {count:,} utterances"
    sample = f"classification_report, timed on {min(count, SEQEVAL_SAMPLE):,}"
    both = "sclite runs twice, without and with values"
    memory = f"; we peak at {megabytes:.0f} MB"
    return [
        Ratio(work, "API", "seqeval", api, seqeval, TARGET, sample),
        Ratio(work, "CLI", "seqeval", cli, seqeval_script, TARGET, sample + memory),
        Ratio(work, "API", "sclite", api, two_runs, TARGET, both),
        Ratio(work, "CLI", "sclite", cli, two_runs, TARGET, both + memory),
        Ratio(f"{work}, concept accuracy alone", "API", "sclite", fast, one_run, TARGET),
    ]


def _seqeval(sides, scratch):
    """Its seconds in memory and as a script, scaled up from a sample."""
    from seqeval.metrics import classification_report

    sample = [side[:SEQEVAL_SAMPLE] for side in sides]
    scale = len(sides[0]) / len(sample[0])
    tags = [[to_tags(tokenize(row.text), row.spans) for row in side] for side in sample]
    files = _write(scratch, "tags", (map(" ".join, side) for side in tags))
    in_memory = seconds(lambda: classification_report(*tags, zero_division=0))
    script, _ = _measure([sys.executable, "-c", SEQEVAL_SCRIPT, *files])
    start_up, _ = _measure([sys.executable, "-c", "import seqeval.metrics"])
    return scale * in_memory, start_up + scale * (script - start_up)


def _sclite(sides, scratch, word_of):
    def line(row):
        words = " ".join(word_of(row, span) for span in row.spans)
        return f"{words} (s{int(row.id) // 1_000}_{row.id})"  # a speaker for each thousand

    references, hypotheses = _write(scratch, "trn", (map(line, side) for side in sides))
    files = ["-r", references, "trn", "-h", hypotheses, "trn", "-i", "spu_id"]
    return _measure(["sctk", "sclite", *files, "-f", "0", "-o", "rsum", "stdout"])[0]


def _label_and_value(row, span):
    """Opaque, because sclite reads some characters as syntax."""
    return f"{span.label}_{zlib.crc32(row.surface(span).encode())}"


def _references_and_hypotheses(corpus, count):
    """The corpus over and over, with fresh random errors at about a ported model's rate."""
    chooser = random.Random(0)
    labels = [span.label for row in corpus for span in row.spans]
    references = [replace(row, id=str(n)) for n, row in enumerate(islice(cycle(corpus), count))]
    return references, [_with_errors(row, labels, corpus, chooser) for row in references]


def _with_errors(row, labels, corpus, chooser):
    spans = []
    for span in row.spans:
        luck = chooser.random()
        if luck < 0.1:
            span = replace(span, label=chooser.choice(labels))
        elif luck < 0.2:
            span = replace(span, end=span.start + len(row.surface(span).split()[0]))
        if luck < 0.8:
            spans.append(replace(span, confidence=round(luck, 4)))
    intent = row.intent if chooser.random() < 0.75 else chooser.choice(corpus).intent
    return replace(row, spans=tuple(spans), intent=intent, intent_confidence=0.9)


def _write(scratch, suffix, sides):
    paths = [scratch / f"{name}.{suffix}" for name in ("references", "hypotheses")]
    for path, lines in zip(paths, sides, strict=True):
        with path.open("w", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in lines)
    return paths


def _measure(command):
    """Seconds and peak megabytes. A small launcher keeps our own memory out of the count."""
    done = subprocess.run(
        [sys.executable, "-S", "-c", LAUNCHER, *map(os.fspath, command)],
        capture_output=True,
        check=True,
    )
    return json.loads(done.stdout)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        size = int(sys.argv[2]) if len(sys.argv) > 2 else UTTERANCES
        print(*compare(Path(sys.argv[1]), size, Path(folder)), sep="\n")
