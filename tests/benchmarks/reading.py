"""CPU time to read one corpus in each format, beside bare `json.loads` on its JSON lines.

python -m tests.benchmarks.reading CORPUS
"""

import json
import sys
import tempfile
import time
from collections import deque
from pathlib import Path

from slu_port.formats.reading import read_corpus, stream_corpus
from slu_port.formats.registry import FORMATS
from slu_port.formats.writing import native_name, write_corpus


def report(name, rows, count):
    """`rows` makes an iterable of `count` rows; the best of three passes is printed."""
    seconds = []
    for _ in range(3):
        start = time.process_time()
        deque(rows(), maxlen=0)
        seconds.append(time.process_time() - start)
    print(f"{name:12}{count / min(seconds):12,.0f} rows a second")


def loaded(path):
    with path.open(encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def main(source):
    corpus = read_corpus(source, role="train")
    with tempfile.TemporaryDirectory() as folder:
        for format in FORMATS:
            path = Path(folder, native_name(format))
            write_corpus(corpus, path, format=format)
            report(format, lambda path=path: stream_corpus(path), len(corpus))
        report("json.loads", lambda: loaded(Path(folder, native_name("jsonl"))), len(corpus))


if __name__ == "__main__":
    main(sys.argv[1])
