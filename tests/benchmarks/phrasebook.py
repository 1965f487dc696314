"""A phrasebook's speed and quality on a folder that `phrasebook_data` wrote.

python -m tests.benchmarks.phrasebook FOLDER --to de [--speak 100]

Builds from train, tunes on dev, saves to FOLDER/book and scores test. Times are CPU seconds.
"""

import argparse
import random
import resource
import statistics
import time
from pathlib import Path

from slu_port.phrasebook.book import Phrasebook
from slu_port.phrasebook.building import build_phrasebook, read_examples, read_thesaurus
from slu_port.phrasebook.evaluation import evaluate_phrasebook, speak_and_recognise, tune
from slu_port.phrasebook.parsing import open_parser

TIMED = 500
RECOGNIZER, VOICE = "pocketsphinx:stock", "piper:en_US-ljspeech-medium"


def timed(name, work):
    start = time.process_time()
    result = work()
    print(f"{name}: {time.process_time() - start:.1f} s", flush=True)
    return result


def build(folder, target):
    parses, pairs = open_parser(folder / "parses.conllu", "en"), read_examples(folder / "train.tsv")
    book = build_phrasebook(pairs, "en", target, parses, read_thesaurus(None, "en"))
    book.save(folder / "book")
    return book, parses


def print_latency(book, texts, parser):
    times = []
    for text in texts:
        start = time.process_time()
        book.translate([text], parser)
        times.append(1000 * (time.process_time() - start))
    print(
        f"a translation with spaCy's parse: median {statistics.median(times):.1f} ms, "
        f"99% within {statistics.quantiles(times, n=100)[-1]:.1f}, slowest {max(times):.1f}"
    )


def print_quality(evaluations):
    for result in evaluations:
        print(f"{result.inputs}, {result.count} {'spoken' if result.spoken else 'written'} inputs")
        for name, scores in result.systems.items():
            for way, q in (("own", scores.own), ("held", scores.held)):
                if q and q.translated:
                    figures = f"{q.translated} ({q.coverage:.1f}%), {q.bad} bad, chrF {q.chrf:.1f}"
                    print(f"  {name}, {way}: {figures}")
            print("    curve:", *(f"{q.coverage:.0f}%:{q.chrf:.1f}" for q in scores.curve[:12]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--to", required=True)
    parser.add_argument("--speak", type=int, default=0, help="test sentences to synthesise")
    arguments = parser.parse_args()
    folder = arguments.folder
    book, parses = timed("read, build and save", lambda: build(folder, arguments.to))
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")
    tuned = timed("tune", lambda: tune(book, read_examples(folder / "dev.tsv"), parses))
    print(tuned.settings.thresholds())
    tuned.save(folder / "book")
    test, spacy = read_examples(folder / "test.tsv"), open_parser(None, "en")
    loaded = timed("load", lambda: Phrasebook.load(folder / "book"))
    print_latency(loaded, [text for text, _ in test[:TIMED]], spacy)
    print_quality(evaluate_phrasebook(tuned, test, parses))
    if sample := random.Random(0).sample(test, arguments.speak):
        heard = speak_and_recognise([text for text, _ in sample], "en", RECOGNIZER, VOICE)
        print_quality(evaluate_phrasebook(tuned, sample, spacy, heard))


if __name__ == "__main__":
    main()
