"""What ten times the input costs, in time and in memory.

python -m tests.benchmarks.scaling MASSIVE_DIR [--routes N]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import typer

from slu_port.formats.writing import write_corpus
from tests.benchmarks.inputs import FR_ES_ROUTES, MASSIVE_ROWS, massive

PARSED_LINES = 100_000


def cost(arguments, cache):
    """The CPU seconds of a command and its programs, and the peak megabytes of the largest."""
    command = [sys.executable, "-m", "slu_port", *map(str, arguments)]
    environment = os.environ | {"SLU_PORT_CACHE": str(cache), "OMP_NUM_THREADS": "1"}
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{arguments[0]} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def port_cost(massive_dir, rows, routes, scratch):
    write_corpus(massive(massive_dir, "fr-FR", "train", rows), train := scratch / f"{rows}.jsonl")
    data = [train, "--from=fr", "--to=es", "--dev", massive_dir / "es-ES.jsonl"]
    options = ["--jobs=1", "--out", scratch / f"{rows}", *(f"--translator={r}" for r in routes)]
    return cost(["port", *data, *options, "--model=crf"], scratch / f"cache-{rows}")


def parse_cost(massive_dir, lines, scratch):
    """Each line has a word of its own, so that no cache can stay small."""
    texts = [row.text for row in massive(massive_dir, "es-ES", "train")]
    with (scratch / "lines.txt").open("w", encoding="utf-8") as file:
        file.writelines(f"{texts[number % len(texts)]} x{number}\n" for number in range(lines))
    return cost(["parse", scratch / f"{MASSIVE_ROWS}" / "model", file.name], scratch)


def show(work, small, large):
    cells = (f"{a:,.0f} | {b:,.0f} | {b / a:.1f}×" for a, b in zip(small, large, strict=True))
    print(f"| {work} | {' | '.join(cells)} |", flush=True)


def main(massive_dir: Path, routes: int = len(FR_ES_ROUTES)):
    with tempfile.TemporaryDirectory() as folder:
        scratch, chosen = Path(folder), FR_ES_ROUTES[:routes]
        show("port", *(port_cost(massive_dir, n * MASSIVE_ROWS, chosen, scratch) for n in (1, 10)))
        show("parse", *(parse_cost(massive_dir, n * PARSED_LINES, scratch) for n in (1, 10)))


if __name__ == "__main__":
    typer.run(main)
