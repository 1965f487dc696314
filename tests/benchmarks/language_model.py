"""The language model's subset search beside lmplz with kenlm, and its test perplexities.

python -m tests.benchmarks.language_model MASSIVE_DIR [--general TEXT] [--rows N]
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from itertools import combinations
from pathlib import Path

import joblib

from slu_port.core.files import read_lines
from slu_port.lang.tokens import Spelling
from slu_port.ngram.backoff import write_arpa
from slu_port.ngram.language_model import (
    _tokenize_line,
    build_language_model,
    make_subset_scorer,
    measure_perplexity,
    tokenize_lines,
)
from slu_port.ngram.settings import LmSettings
from slu_port.search.subsets import search_subsets
from tests.benchmarks.inputs import MASSIVE_ROWS, massive, ported
from tests.benchmarks.timing import Ratio, run_cli, seconds

LMPLZ = os.environ.get("LMPLZ") or shutil.which("lmplz")
SPELLING = Spelling.of("es")
WORK, PEER, TARGET = "31 subsets, language model", "lmplz with kenlm, on all cores", 2


def run(massive_dir, rows, scratch):
    """Both sides start from text. The CLI also starts Python and writes the chosen model."""
    if not LMPLZ:
        print(f"{WORK}: skipped, as lmplz is neither in $LMPLZ nor on the PATH", file=sys.stderr)
        return []
    texts = {name: port.sentences for name, port in ported(massive_dir, rows, True).items()}
    dev = _spanish(massive_dir, "dev")
    files = [_write(scratch / f"{n}.txt", lines) for n, lines in enumerate([dev, *texts.values()])]
    peer = _cold_seconds(lambda: _peer_search(texts, dev, scratch))
    options = ["--lang", "es", "--method", "union", "--out", scratch / "lm.arpa", "--dev", files[0]]
    times = [
        ("API", "union", _cold_seconds(lambda: _search(texts, dev, LmSettings.paper()))),
        ("API", "interpolate", _cold_seconds(lambda: _search(texts, dev, LmSettings()))),
        ("CLI", "union", seconds(lambda: run_cli("lm", *files[1:], *options))),
    ]
    return [
        Ratio(f"{WORK} ({method})", way, PEER, ours, peer, TARGET) for way, method, ours in times
    ]


def _cold_seconds(work):
    _tokenize_line.cache_clear()
    return seconds(work)


def _peer_search(texts, dev, scratch):
    files = [_write(scratch / f"peer{n}.txt", lines) for n, lines in enumerate(texts.values())]
    n_words = len(_words(texts.values())) + 2
    joblib.Parallel(n_jobs=-1, prefer="threads")(
        joblib.delayed(_lmplz_perplexity)(subset, dev, n_words, scratch)
        for size in range(1, len(files) + 1)
        for subset in combinations(files, size)
    )


def _spanish(massive_dir, partition):
    return [row.text for row in massive(massive_dir, "es-ES", partition)]


def _words(texts):
    return {
        word for lines in texts for sentence in tokenize_lines(lines, SPELLING) for word in sentence
    }


def _write(path, lines):
    path.write_text(
        "".join(" ".join(words) + "\n" for words in tokenize_lines(lines, SPELLING)), "utf-8"
    )
    return path


def _search(texts, dev, settings):
    scorer = make_subset_scorer(texts, dev, settings, "es")
    return search_subsets(list(texts), scorer, higher_is_better=False).best.names


def _lmplz_perplexity(files, lines, n_words, scratch):
    """A small sorting memory is lmplz's fastest setting on text of this size."""
    arpa = scratch / f"{'+'.join(file.stem for file in files)}.arpa"
    command = [LMPLZ, "-o", "3", "-S", "64M", "--vocab_estimate", "50000", "--discount_fallback"]
    command += ["--vocab_pad", str(n_words), "-T", scratch, "--arpa", arpa]
    text = b"".join(file.read_bytes() for file in files)
    subprocess.run(command, input=text, capture_output=True, check=True)
    found = measure_perplexity(arpa, lines)
    arpa.unlink()
    return found.value


def print_perplexities(massive_dir, rows, general, scratch):
    """Every model knows the words of the five routes' sentences, and no others."""
    ports = ported(massive_dir, rows)
    texts = {
        name: [own[0].text if own[0].kind == "utterance" else "" for own in port.outcomes]
        for name, port in ports.items()
    }
    dev, test = _spanish(massive_dir, "dev"), _spanish(massive_dir, "test")
    words, arpa = _words(texts.values()), scratch / "lm.arpa"

    def show(title, settings, **options):
        model = build_language_model(
            texts, settings=settings, language="es", vocabulary=words, **options
        )
        write_arpa(model.model, arpa)
        found = measure_perplexity(arpa, test)
        print(f"{title}: {len(model.model):,} n-grams, {found}", flush=True)

    best = _search(texts, dev, LmSettings.paper())
    show(f"union of the best subset, {best}", LmSettings.paper(), chosen=best)
    show("union of all", LmSettings.paper())
    if LMPLZ:
        files = [_write(scratch / f"{n}.txt", lines) for n, lines in enumerate(texts.values())]
        print("the same by lmplz:", _lmplz_perplexity(files, test, len(words) + 2, scratch))
    chosen = _search(texts, dev, LmSettings())
    annotated = [row for name in chosen for row in ports[name].rows]
    sources = massive(massive_dir, "fr-FR", "train", rows).texts
    inputs = {"chosen": chosen, "dev": dev, "annotated": annotated, "sources": sources}
    show(f"interpolated, {chosen}", LmSettings(), **inputs)
    show("without dev", LmSettings(), **inputs | {"dev": None, "chosen": None})
    show("pruned", LmSettings(max_ngrams=100_000), **inputs)
    show("order 4", LmSettings(order=4), **inputs)
    if general:
        show("with general text", LmSettings(), general={"": read_lines(general)}, **inputs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("massive_dir", type=Path)
    parser.add_argument("--general", type=Path, help="Spanish sentences, one a line")
    parser.add_argument("--rows", type=int, default=MASSIVE_ROWS)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print_perplexities(arguments.massive_dir, arguments.rows, arguments.general, Path(folder))
