"""The default CRF's search over 31 subsets, beside a loop over CRFsuite."""

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import joblib
from msgspec.structs import replace
from sklearn_crfsuite import CRF

import slu_port
from slu_port.core.bio import to_spans, to_tags
from slu_port.core.cache import cache_folder
from slu_port.core.corpus import Corpus
from slu_port.lang.tokens import tokenize
from slu_port.metrics.scoring import concept_accuracy
from tests.benchmarks.inputs import FR_ES_ROUTES, massive, ported
from tests.benchmarks.timing import Ratio, run_cli, seconds

SUBSETS_PER_ROUTE = 2 ** (len(FR_ES_ROUTES) - 1)
LBFGS_ITERATIONS, TIMED_LBFGS_ITERATIONS = 100, 10


def run(massive_dir, rows, scratch):
    """Our side also reads the cached translations, moves the labels and searches the n-grams."""
    ported(massive_dir, rows)
    train = massive(massive_dir, "fr-FR", "train", rows)
    dev = massive(massive_dir, "es-ES", "dev", min(rows // 5, 2033))
    bare = without_intents(train), without_intents(dev)
    with_intents, accuracy = _api_search(train, dev, scratch)
    ours = [
        ("31 subsets, CRF", "API", with_intents, accuracy),
        ("31 subsets, CRF", "CLI", cli_search(train, dev, scratch, "--model=crf"), accuracy),
        ("31 subsets, CRF, no intents", "API", *_api_search(*bare, scratch)),
    ]
    parts = [port.rows for port in ported(massive_dir, rows, paper=True).values()]
    peers = _peers(parts, dev)
    return [
        Ratio(work, way, peer, time, peer_time, target, f"concept accuracy {best:.1f}; {note}")
        for work, way, time, best in ours
        for peer, peer_time, target, note in peers
    ]


def without_intents(corpus):
    return Corpus(tuple(replace(row, intent=None) for row in corpus))


@contextmanager
def only_translations_cached(scratch):
    fresh = Path(tempfile.mkdtemp(dir=scratch))
    (fresh / "translations.sqlite3").symlink_to(cache_folder() / "translations.sqlite3")
    with patch.dict(os.environ, SLU_PORT_CACHE=str(fresh)):
        yield


def _api_search(train, dev, scratch):
    options = {"source": "fr", "target": "es", "translators": FR_ES_ROUTES, "models": ["crf"]}
    options["transfer"] = {"embeddings": False}  # the peers have no encoder either
    found = []
    with only_translations_cached(scratch):
        time = seconds(lambda: found.append(slu_port.search_translators(train, dev=dev, **options)))
    return time, found[0].models[0].search.best.score


def cli_search(train, dev, scratch, *flags):
    files = scratch / "train.jsonl", scratch / "dev.jsonl"
    for corpus, path in zip((train, dev), files, strict=True):
        slu_port.write_corpus(corpus, path)
    routes = [f"--translator={route}" for route in FR_ES_ROUTES]
    (recipe := scratch / "recipe.toml").write_text(
        'train = "train.jsonl"\ndev = "dev.jsonl"\nfrom = "fr"\nto = "es"\n'
        "transfer = {embeddings = false}\n"
    )
    with only_translations_cached(scratch):
        return seconds(lambda: run_cli("search", recipe, *routes, *flags))


def _peers(parts, dev):
    """Training time is linear in the rows. The loop is taken to use all cores perfectly."""
    union, cores = [row for part in parts for row in part], joblib.cpu_count()
    perceptron = CRF(algorithm="ap", max_iterations=10)
    loop = seconds(lambda: _fit(perceptron, union)) * SUBSETS_PER_ROUTE / cores
    tagged = [_tagged(perceptron, row) for row in dev]
    lbfgs = CRF(algorithm="lbfgs", c2=0.1, max_iterations=TIMED_LBFGS_ITERATIONS)
    _fit(lbfgs, parts[0])
    iterations = [step["time"] for step in lbfgs.training_log_.iterations]
    per_row = min(iterations) * LBFGS_ITERATIONS / len(parts[0])
    return [
        (
            "CRFsuite's perceptron",
            loop,
            3,
            f"the peer is timed on the union of all routes, where it has "
            f"{concept_accuracy(dev, tagged):.1f}",
        ),
        (
            "CRFsuite's L-BFGS",
            per_row * len(union) * SUBSETS_PER_ROUTE / cores,
            35,
            f"the peer is timed by the fastest of {len(iterations)} iterations on one route",
        ),
    ]


def _window(tokens):
    words = ["<s>", "<s>", *(token.word for token in tokens), "</s>", "</s>"]
    return [[f"{step}={words[at + step]}" for step in range(5)] for at in range(len(tokens))]


def _fit(crf, rows):
    tokenized = [tokenize(row.text) for row in rows]
    tags = [to_tags(tokens, row.spans) for tokens, row in zip(tokenized, rows, strict=True)]
    crf.fit(map(_window, tokenized), tags)


def _tagged(crf, row):
    tokens = tokenize(row.text)
    return row.with_spans(to_spans(tokens, crf.predict_single(_window(tokens))))
