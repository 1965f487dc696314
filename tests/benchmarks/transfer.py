"""What the transfer is worth to the default CRF, on MASSIVE's test sets.

    python -m tests.benchmarks.transfer MASSIVE_DIR [fr-es] [en-es] [en-ta]

To Spanish: the default transfer beside segments alone. To Tamil: labels projected onto the
human translations of the train set, beside the human labels.
"""

import argparse
from pathlib import Path

from slu_port.metrics.scoring import score
from slu_port.models.settings import ModelSettings
from slu_port.models.training import train_model
from slu_port.transfer.agreement import reconcile
from slu_port.transfer.corpus import transfer_corpus
from slu_port.transfer.settings import TransferSettings
from slu_port.translators.registry import open_translators
from tests.benchmarks.inputs import FR_ES_ROUTES
from tests.benchmarks.projection import ours, parallel, rows

ROUTES = {
    "fr": FR_ES_ROUTES[:3],
    "en": ["apertium:eng-spa", "apertium:eng-cat+cat-spa", "apertium:en-gl+gl-es"],
}


def machine_translated(massive_dir, source, target):
    corpus = rows(massive_dir, source, "train")
    translators = open_translators(ROUTES[source], source, target)
    for method in ("segments", "auto"):
        settings = TransferSettings(method=method)
        ports = transfer_corpus(corpus, translators, source, target, settings)
        ports = reconcile(ports) if method == "auto" else ports
        yield method, [row for ported in ports.values() for row in ported.rows]


def human_translated(massive_dir, source, target):
    pairs = parallel(massive_dir, source, target, "train")
    yield "human labels", [translation for _, translation in pairs]
    yield "projected, base", ours(pairs, target, embeddings=False)
    yield "projected, embeddings", ours(pairs, target, embeddings=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("massive_dir", type=Path)
    parser.add_argument("pairs", nargs="*", default=["fr-es", "en-es", "en-ta"])
    arguments = parser.parse_args()
    print("pair", "training data", "concept accuracy", "slot F1", sep="\t")
    for pair in arguments.pairs:
        source, target = pair.split("-")
        test = rows(arguments.massive_dir, target, "test")
        conditions = machine_translated if target == "es" else human_translated
        for name, train in conditions(arguments.massive_dir, source, target):
            model = train_model(train, target, ModelSettings())
            scores = score(test, model.parse(test), intervals=False)
            cells = pair, name, f"{scores.concept_accuracy:.1f}", f"{scores.slot_f1:.1f}"
            print(*cells, sep="\t", flush=True)


if __name__ == "__main__":
    main()
