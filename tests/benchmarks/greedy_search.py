"""The greedy search beside the exhaustive one, on eight routes and 2,000 rows.

python -m tests.benchmarks.greedy_search MASSIVE_DIR
"""

import sys
from pathlib import Path

from slu_port import search_translators
from tests.benchmarks.inputs import FR_ES_ROUTES, massive

ROWS = 2_000
ROUTES = [
    *FR_ES_ROUTES,
    "apertium:fra-cat+cat-eng+eng-spa",
    "apertium:fra-cat+cat-eng+en-gl+gl-es",
    "apertium:fra-oci_gascon+oc_aran-es",
]


def compare(massive_dir):
    train, dev = massive(massive_dir, "fr-FR", "train", ROWS), massive(massive_dir, "es-ES", "dev")
    options = {"source": "fr", "target": "es", "dev": dev, "translators": ROUTES, "models": ["crf"]}
    for strategy in ("greedy", "exhaustive"):
        search = (
            search_translators(train, **options, search={"strategy": strategy}).models[0].search
        )
        print(f"{strategy}: {search.best.score:.1f} on dev, from {len(search.scores)} subsets")


if __name__ == "__main__":
    compare(Path(sys.argv[1]))
