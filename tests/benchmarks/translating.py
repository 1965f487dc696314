"""Translating a corpus with five routes and an empty cache, beside each route's own pipeline.

python -m tests.benchmarks.translating MASSIVE_DIR ROWS
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

from slu_port.core.threads import map_in_threads
from slu_port.formats.registry import write_corpus
from slu_port.translators.apertium.engine import encode
from slu_port.translators.marks import Marked
from slu_port.translators.registry import open_translators
from tests.benchmarks.inputs import FR_ES_ROUTES, massive
from tests.benchmarks.timing import Ratio, run_cli, seconds

PEER = "each route's apertium pipeline in turn"
TARGET = 2.0
MAX_ROWS = 3_000  # both sides run on this sample, since five passes over MASSIVE take too long


def run(massive_dir: Path, rows: int, scratch: Path) -> list[Ratio]:
    """A port by segments needs each sentence and each segment; the peer is sent them all."""
    corpus = massive(massive_dir, "fr-FR", "train", min(rows, MAX_ROWS))
    write_corpus(corpus, corpus_file := scratch / "translating.jsonl")
    sentences = [row.text for row in corpus]
    segments = [s.text.strip() for row in corpus if row.spans for s in row.segments()]
    texts = sentences + [segment for segment in segments if segment]
    note = f"{len(corpus):,} rows: {len(texts):,} texts, {len(set(texts)):,} distinct"
    peer = seconds(lambda: by_pipelines(texts))
    api = uncached(scratch, lambda: by_api(texts))
    cli = uncached(scratch, lambda: by_cli(corpus_file, scratch / "translated.jsonl"))
    whole_peer = seconds(lambda: by_pipelines(sentences))
    whole_api = uncached(scratch, lambda: by_api(sentences))
    work = "Translating a corpus with five routes"
    return [
        Ratio(work, "API", PEER, api, peer, TARGET, note),
        Ratio(work, "CLI", PEER, cli, peer, TARGET, "five `translate` commands at once"),
        Ratio(f"{work}, whole sentences only", "API", PEER, whole_api, whole_peer, TARGET),
    ]


def by_pipelines(texts):
    data = "".join(
        encode(Marked(text, ()), i, "fr") + "\0" for i, text in enumerate(texts)
    ).encode()
    for spec in FR_ES_ROUTES:
        modes = spec.removeprefix("apertium:").split("+")
        pipeline = " | ".join(f"apertium -u -z -f none {mode}" for mode in modes)
        done = subprocess.run(pipeline, shell=True, input=data, capture_output=True, check=True)
        assert done.stdout.count(b"[][#") == len(texts), spec


def by_api(texts):
    routes = open_translators(FR_ES_ROUTES, "fr", "es")
    for answers in map_in_threads(lambda route: route.translate(texts), routes, len(routes)):
        assert answers.count(None) < len(texts) / 10


def by_cli(corpus_file, out):
    def translate(spec):
        pair = ("--from", "fr", "--to", "es", "--method", "segments")
        run_cli("translate", corpus_file, *pair, "--translator", spec, "--out", out)

    list(map_in_threads(translate, FR_ES_ROUTES, len(FR_ES_ROUTES)))


def uncached(scratch, work):
    with (
        tempfile.TemporaryDirectory(dir=scratch) as cache,
        mock.patch.dict(os.environ, SLU_PORT_CACHE=cache),
    ):
        return seconds(work)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for ratio in run(Path(sys.argv[1]), int(sys.argv[2]), Path(folder)):
            print(f"{ratio.peer_seconds / ratio.ours_seconds:.2f}x", *ratio, sep="\t")
