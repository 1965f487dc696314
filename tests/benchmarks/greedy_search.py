"""The greedy search beside the exhaustive one, on eight routes and 2,000 rows.

python -m tests.benchmarks.greedy_search MASSIVE_DIR
"""

import sys
import tempfile
import time
from pathlib import Path

from slu_port.porting.job import prepare
from slu_port.porting.recipe import make_recipe
from slu_port.porting.selection import search_models, search_workers
from slu_port.porting.translation import translate_corpus
from tests.benchmarks.crf_search import only_translations_cached
from tests.benchmarks.inputs import FR_ES_ROUTES, massive

ROWS = 2_000
ROUTES = [
    *FR_ES_ROUTES,
    "apertium:fra-cat+cat-eng+eng-spa",
    "apertium:fra-cat+cat-eng+en-gl+gl-es",
    "apertium:fra-oci_gascon+oc_aran-es",
]


def compare(massive_dir, scratch):
    train, dev = massive(massive_dir, "fr-FR", "train", ROWS), massive(massive_dir, "es-ES", "dev")
    options = {"source": "fr", "target": "es", "dev": dev, "translators": ROUTES, "models": ["crf"]}
    ports = translate_corpus(prepare(make_recipe(train, options)))
    for strategy in ("greedy", "exhaustive"):
        job = prepare(make_recipe(train, options | {"search": {"strategy": strategy}}))
        with only_translations_cached(scratch):
            start = time.perf_counter()
            with search_workers(job) as workers:
                search = search_models(job, ports, workers)[0].search
            seconds = time.perf_counter() - start
        copies = sum(len(entry.names) for entry in search.scores)
        print(
            f"{strategy}: {search.best.score:.2f} on dev; {len(search.scores)} subsets, "
            f"{copies} copies of the corpus, {seconds:.0f} s",
            flush=True,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        compare(Path(sys.argv[1]), Path(folder))
