"""Projection beside eflomal and SimAlign: English labels onto MASSIVE's human translations.

    pip install eflomal networkx && pip install --no-deps simalign
    python -m tests.benchmarks.projection MASSIVE_DIR [--with-train] [--to es de ta ja]

Every system sees the same tokens. Times are CPU seconds, without loading a model.
"""

import argparse
import os
import random
import tempfile
from functools import cache, partial
from pathlib import Path

from slu_port.core.corpus import Corpus
from slu_port.core.utterance import Span
from slu_port.metrics.scoring import score
from slu_port.reading import read_corpus
from slu_port.transfer import placing, projection
from slu_port.transfer.placing import load_networks
from slu_port.transfer.sentences import Tokenized
from slu_port.transfer.settings import TransferSettings
from tests.transfer.fakes import Ported

LOCALES = {"en": "en-US", "es": "es-ES", "de": "de-DE", "fr": "fr-FR", "ta": "ta-IN", "ja": "ja-JP"}
SYSTEMS = ["base", "embeddings", "eflomal", "simalign"]


@cache
def rows(massive_dir, language, partition):
    return read_corpus(massive_dir / f"{LOCALES[language]}.jsonl", partition=partition)


def parallel(massive_dir, source, target, partition):
    return paired(rows(massive_dir, source, partition), rows(massive_dir, target, partition))


def paired(source, target):
    """Each source row with its translation."""
    translations = {row.id: row for row in target}
    return [(row, translations[row.id]) for row in source]


def ours(pairs, target, embeddings):
    corpus, texts = Corpus(tuple(row for row, _ in pairs)), [row.text for _, row in pairs]
    ported = Ported(
        projection.project_rows(corpus, texts, target, TransferSettings(embeddings=embeddings))
    )
    placed = {row.id: row for row in ported.best}  # a dropped row's spans all count as missed
    return [placed.get(row.id) or row.with_spans(()) for _, row in pairs]


def stretched(row, translation, links):
    """Each span from its first linked token to its last, unless that overlaps an earlier span."""
    tokens, spans = Tokenized.plain(translation.text).tokens, []
    for first, stop, label in Tokenized.of(row).chunks:
        if linked := [j for i, j in links if first <= i < stop]:
            span = Span(tokens[min(linked)].start, tokens[max(linked)].end, label)
            if all(span.end <= other.start or other.end <= span.start for other in spans):
                spans.append(span)
    return translation.with_spans(spans)


def words(pair):
    return Tokenized.of(pair[0]).words, Tokenized.plain(pair[1].text).words


def eflomal(pairs):
    """Its rows by forward links, and by reverse links."""
    from eflomal import Aligner

    sides = [[" ".join(side) for side in sides] for sides in zip(*map(words, pairs), strict=True)]
    with tempfile.TemporaryDirectory() as folder:
        paths = {name: Path(folder, name) for name in ("forward", "reverse")}
        Aligner().align(*sides, *map(str, paths.values()))
        return {
            f"eflomal, {name}": [
                stretched(*pair, [tuple(map(int, link.split("-"))) for link in line.split()])
                for pair, line in zip(pairs, path.read_text().splitlines(), strict=True)
            ]
            for name, path in paths.items()
        }


@cache
def simaligner():
    from simalign import SentenceAligner

    return SentenceAligner("google-bert/bert-base-multilingual-cased", "bpe", matching_methods="ai")


def simalign(pairs):
    """Its rows by each way of matching. Like ours, it spends nothing on a row without spans."""
    found = [simaligner().get_word_aligns(*words(pair)) if pair[0].spans else {} for pair in pairs]
    return {
        f"SimAlign, {name}": [
            stretched(*pair, links.get(name, ())) for pair, links in zip(pairs, found, strict=True)
        ]
        for name in ("inter", "itermax")
    }


def run(system, pairs, target):
    if system == "simalign":
        return simalign(pairs)
    if system == "eflomal":
        return eflomal(pairs)
    return {f"slu_port, {system}": ours(pairs, target, system == "embeddings")}


def cpu_seconds():
    return sum(os.times()[:4])


def slot_f1(pairs, hypotheses):
    references = [reference for _, reference in pairs]
    return score(references, hypotheses[: len(pairs)], intervals=False).slot_f1


def tasks(arguments):
    """Each target language, the pairs to score, and those that are only aligned."""
    if arguments.files:
        source, target = map(read_corpus, arguments.files)
        yield arguments.to[0], paired(source, target), []
        return
    for target in arguments.to:
        read = partial(parallel, arguments.massive_dir, "en", target)
        yield target, read(arguments.partition), read("train") if arguments.with_train else []


def compare(arguments, target, scored, train):
    random.Random(0).shuffle(scored)
    sample = scored[: arguments.sample]
    for system in arguments.systems:
        pairs = sample if system == "simalign" else scored + train
        start = cpu_seconds()
        results = run(system, pairs, target)
        speed = len(pairs) / (cpu_seconds() - start)
        for name, hypotheses in results.items():
            whole = f"{slot_f1(scored, hypotheses):.1f}" if len(pairs) >= len(scored) else "-"
            cells = target, name, whole, f"{slot_f1(sample, hypotheses):.1f}", f"{speed:.0f}"
            print(*cells, sep="\t", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("massive_dir", type=Path, nargs="?")
    parser.add_argument("--files", nargs=2, help="another corpus and its translation, paired by id")
    parser.add_argument("--weights", type=Path, help="other weights, from fit_placing")
    parser.add_argument("--to", nargs="+", default=["es", "de", "ta", "ja"])
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=SYSTEMS)
    parser.add_argument("--partition", default="test")
    parser.add_argument("--with-train", action="store_true", help="align the train text too")
    parser.add_argument("--sample", type=int, default=300, help="how many rows SimAlign gets")
    arguments = parser.parse_args()
    for system, load in (("embeddings", placing.open_embedder), ("simalign", simaligner)):
        if system in arguments.systems:
            load()
    print("to", "system", "slot F1", "on the sample", "rows a second", sep="\t")
    if arguments.weights:
        placing.load_networks = partial(load_networks, arguments.weights)
    for task in tasks(arguments):
        compare(arguments, *task)


if __name__ == "__main__":
    main()
