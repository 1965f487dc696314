"""CPU time to read one corpus in each format, beside bare `json.loads` on its JSON lines.

python -m tests.benchmarks.reading CORPUS
"""

import json
import sys
import tempfile
import time
from collections import deque
from pathlib import Path

import pyarrow.json
import pyarrow.parquet

from slu_port.formats.corpora.tagged import tag_words
from slu_port.formats.registry import FORMATS, write_corpus
from slu_port.reading import read_corpus, stream_corpus


def report(name, rows, count):
    """`rows` makes an iterable of `count` rows; the best of three passes is printed."""
    seconds = []
    for _ in range(3):
        start = time.process_time()
        deque(rows(), maxlen=0)
        seconds.append(time.process_time() - start)
    print(f"{name:14}{count / min(seconds):12,.0f} rows a second")


def loaded(path):
    with path.open(encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def hugging_face_files(corpus, folder):
    lines, table = Path(folder, "tokens.jsonl"), Path(folder, "tokens.parquet")
    with lines.open("w", encoding="utf-8") as file:
        for row in corpus:
            words, tags = tag_words(row)
            print(json.dumps({"tokens": words, "ner_tags": tags, "label": row.intent}), file=file)
    pyarrow.parquet.write_table(pyarrow.json.read_json(lines), table)
    return {"tokens, jsonl": lines, "parquet": table}


def main(source):
    corpus = read_corpus(source, role="train")
    with tempfile.TemporaryDirectory() as folder:
        paths = {format: Path(folder, FORMATS[format].native_name) for format in FORMATS}
        for format, path in paths.items():
            write_corpus(corpus, path, format=format)
        for name, path in (paths | hugging_face_files(corpus, folder)).items():
            report(name, lambda path=path: stream_corpus(path), len(corpus))
        report("json.loads", lambda: loaded(paths["jsonl"]), len(corpus))


if __name__ == "__main__":
    main(sys.argv[1])
