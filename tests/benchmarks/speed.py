"""`make bench`: each piece of work beside its peer, in one run on the same cores."""

import argparse
import os
import tempfile
from importlib import import_module
from pathlib import Path

BENCHMARKS = (
    "crf_search",
    "two_level",
    "language_model",
    "crf_parsing",
    "neural_parsing",
    "lists",
    "neural_port",
    "scoring",
    "translating",
    "serving",
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("massive_dir", type=Path)
    parser.add_argument("--rows", type=int, nargs="+", required=True)
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=BENCHMARKS)
    arguments = parser.parse_args()
    print("| rows | work | way | peer | ours, s | peer, s | ratio | target | note |")
    print("| --- " * 9 + "|")
    with tempfile.TemporaryDirectory() as cache:
        os.environ.setdefault("SLU_PORT_CACHE", cache)
        for rows in arguments.rows:
            for name in arguments.only:
                with tempfile.TemporaryDirectory() as scratch:
                    run = import_module(f"tests.benchmarks.{name}").run
                    for ratio in run(arguments.massive_dir, rows, Path(scratch)):
                        print(table_row(rows, ratio), flush=True)


def table_row(rows, ratio):
    times = ratio.peer_seconds / ratio.ours_seconds
    cells = (
        f"{rows:,}",
        *(ratio.work, ratio.way, ratio.peer),
        *(f"{seconds:.2f}" for seconds in (ratio.ours_seconds, ratio.peer_seconds)),
        f"{times:.1f}×",
        f"{ratio.target:g}× {'met' if times >= ratio.target else 'missed'}",
        ratio.note,
    )
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    main()
