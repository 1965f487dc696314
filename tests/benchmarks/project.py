"""Time to port a Rasa project of 5,000 examples and 300 responses, from an empty cache.

python -m tests.benchmarks.project MASSIVE_DIR [EXAMPLES]

The examples are MASSIVE's English training rows, and other rows stand in for responses.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

from slu_port.core.cache import PRETRAINED
from slu_port.formats.registry import write_corpus
from slu_port.reading import read_corpus

RESPONSES = 300


def write_project(massive, examples, folder):
    rows = read_corpus(massive / "en-US.jsonl", partition="train")
    step = len(rows) / examples
    write_corpus([rows[int(n * step)] for n in range(examples)], folder / "data/nlu.yml")
    texts = (
        f"Hello {{name}}! {row.text.capitalize()}?" for row in rows[1 :: len(rows) // RESPONSES]
    )
    responses = {
        f"utter_{n}": [{"text": text}] for n, text in zip(range(RESPONSES), texts, strict=False)
    }
    (folder / "domain.yml").write_text(yaml.safe_dump({"responses": responses}))


def main(massive, examples=5000):
    with tempfile.TemporaryDirectory() as scratch:
        project, cache = Path(scratch, "bot"), Path(scratch, "cache")
        write_project(Path(massive), int(examples), project)
        cache.mkdir()
        PRETRAINED.path.mkdir(parents=True, exist_ok=True)
        (cache / PRETRAINED.name).symlink_to(PRETRAINED.path)  # a download is not timed
        command = [sys.executable, "-m", "slu_port", "port", project, "--from", "en", "--to", "es"]
        start = time.perf_counter()
        environment = os.environ | {"SLU_PORT_CACHE": str(cache)}
        subprocess.run([*command, "--out", Path(scratch, "out")], env=environment, check=True)
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        print(f"{time.perf_counter() - start:.0f} s, {used.ru_utime + used.ru_stime:.0f} s of CPU")


if __name__ == "__main__":
    main(*sys.argv[1:])
