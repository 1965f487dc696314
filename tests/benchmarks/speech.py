"""PocketSphinx with three language models, on MASSIVE's English test set in a synthetic voice.

python -m tests.benchmarks.speech PORT_DIR MASSIVE_DIR [--sample N]

PORT_DIR is what `make es-en` wrote. Each figure is of the decoder's first choice.
"""

import argparse
import tempfile
from pathlib import Path

from slu_port.formats.reading import read_corpus
from slu_port.metrics.pairing import Named
from slu_port.metrics.scoring import score_systems
from slu_port.metrics.words import word_accuracy
from slu_port.ngram.language_model import LmSettings, build_language_model
from slu_port.porting.loading import load_model
from slu_port.porting.results import read_results
from slu_port.speech.evaluation import said_in
from slu_port.speech.listener import Listener
from slu_port.speech.results import Weights
from slu_port.speech.sets import spoken_set
from slu_port.transfer.corpus import transfer_corpus
from slu_port.transfer.settings import TransferSettings
from slu_port.translators.registry import open_translators


def write_union(port, massive_dir, path):
    """The paper's model: every translator's sentences, end to end."""
    names = [each.name for each in read_results(port / "results.json").translators]
    train = read_corpus(massive_dir / "es-ES.jsonl", role="train")
    translators = open_translators(names, "es", "en")
    ports = transfer_corpus(train, translators, "es", "en", TransferSettings())
    texts = {name: ported.sentences for name, ported in ports.items()}
    build_language_model(texts, settings=LmSettings.paper()).write_arpa(path)


def compare(parser, models, test):
    references, systems = said_in(test), []
    for name, arpa in models.items():
        heard = Listener(parser, "pocketsphinx", arpa, remember=True).listen(test, Weights())
        systems.append(Named(name, [each.utterance for each in heard]))
    print(f"{len(test)} synthetic utterances by {test[0].voice}; p is against the ported model")
    for (name, rows), scores in zip(
        systems, score_systems(Named("test", references), systems), strict=True
    ):
        words = word_accuracy([row.text for row in references], [row.text for row in rows])
        counts = scores.counts
        errors = counts.substitutions + counts.deletions + counts.insertions
        print(
            f"{name}: words {words:.1f}, concepts {scores.concept_accuracy:.1f} "
            f"({errors} errors in {counts.reference_concepts}, "
            f"p {scores.p_values.get('concept_accuracy', 1):.3f}), "
            f"intents {scores.intent_accuracy:.1f}"
        )


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("port", type=Path)
    arguments.add_argument("massive_dir", type=Path)
    arguments.add_argument("--sample", type=int, default=500)
    given = arguments.parse_args()
    test = spoken_set(given.massive_dir / "en-US.jsonl", "test", "en", None, given.sample)
    with tempfile.TemporaryDirectory() as scratch:
        write_union(given.port, given.massive_dir, union := Path(scratch) / "union.arpa")
        models = {"ported": given.port / "lm.arpa", "union": union, "stock": None}
        compare(load_model(given.port / "model"), models, test)


if __name__ == "__main__":
    main()
