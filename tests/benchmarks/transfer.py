"""What each part of the transfer is worth to the default CRF, on samples of a corpus.

    python -m tests.benchmarks.transfer TRAIN DEV --from en --to es [--rows 1200] [--samples 6]

Each sample is translated by the first three offline translators. Scores are means on DEV.
"""

import argparse
import random
from contextlib import ExitStack
from statistics import fmean
from unittest import mock

from slu_port.core.corpus import Corpus
from slu_port.core.rows import Use, rows_for
from slu_port.metrics.scoring import score
from slu_port.models.examples import TrainingData
from slu_port.models.learner import make_learner
from slu_port.models.training import train_model
from slu_port.reading import read_corpus
from slu_port.transfer import corpus as transfer
from slu_port.transfer.settings import TransferSettings
from slu_port.translators.registry import list_installed_routes, open_translators

CONDITIONS = {
    "auto": ("auto", {}),
    "auto, edges left as marked": ("auto", {"trim_function_words": lambda rows, _: rows}),
    "segments": ("segments", {}),
}


def scores(sample, dev, translators, source, target, method, seed):
    settings = TransferSettings(method=method, embeddings=False)
    table = transfer.transfer_corpus(Corpus(sample), translators, source, target, settings)
    data = [row for row in rows_for(Use.FIT, table) if row.is_translation]
    model = train_model(TrainingData(data, target), make_learner("crf", seed=seed)).model
    found = score(dev, model.parse(dev), intervals=False)
    return found.concept_accuracy, found.slot_f1, found.intent_accuracy


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("dev")
    parser.add_argument("--from", dest="source", required=True)
    parser.add_argument("--to", dest="target", required=True)
    parser.add_argument("--rows", type=int, default=1_200)
    parser.add_argument("--samples", type=int, default=6)
    parser.add_argument("--only", choices=CONDITIONS, nargs="+", default=list(CONDITIONS))
    given = parser.parse_args()
    pair = given.source, given.target
    rows, dev = list(read_corpus(given.train, role="train")), read_corpus(given.dev, role="dev")
    random.Random(0).shuffle(rows)
    samples = [tuple(rows[n * given.rows : (n + 1) * given.rows]) for n in range(given.samples)]
    translators = open_translators(list_installed_routes(*pair)[:3], *pair)
    print("transfer", "concept accuracy", "slot F1", "intent accuracy", sep="\t")
    for name in given.only:
        method, patches = CONDITIONS[name]
        with ExitStack() as stack:
            for function, replacement in patches.items():
                stack.enter_context(mock.patch.object(transfer, function, replacement))
            runs = [scores(s, dev, translators, *pair, method, n) for n, s in enumerate(samples)]
        print(name, *(f"{fmean(column):.1f}" for column in zip(*runs, strict=True)), sep="\t")


if __name__ == "__main__":
    main()
