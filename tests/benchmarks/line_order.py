"""How often `project` refuses lines that are in order, and how often it misses a slip.

    python -m tests.benchmarks.line_order MASSIVE_DIR

Each file is of MASSIVE's dev rows, from English. Half are consecutive, and half are drawn.
"""

import random
import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from slu_port.core.corpus import Corpus
from slu_port.core.errors import CorpusError
from slu_port.core.utterance import Utterance
from slu_port.models.neural.encoder import open_encoder
from slu_port.reading import read_corpus
from slu_port.transfer.projection import check_order

GROUPS = (("es-ES", "fr-FR", "de-DE"), ("ja-JP", "ta-IN"))
ROWS, FILES = slice(1000, 1400), 50


def versions(lines, extra, chooser):
    """The lines as they should be, and spoilt. `extra` is a line too many."""
    at, first = chooser.randrange(1, len(lines) - 2), chooser.randrange(len(lines) - 3)
    last = chooser.randrange(first + 3, len(lines))
    skipped = [*lines[:at], *lines[at + 1 :], chooser.choice([extra, ""])]
    return {
        "in order": lines,
        "all": chooser.choice([[*lines[1:], extra], [extra, *lines[:-1]]]),
        "to the end": chooser.choice([skipped, [*lines[:at], extra, *lines[at:-1]]]),
        "a stretch": [*lines[:first], *lines[first + 1 : last + 1], extra, *lines[last + 1 :]],
        "two exchanged": [*lines[:at], lines[at + 1], lines[at], *lines[at + 2 :]],
    }


def files(sources, targets, size):
    chooser = random.Random(size)
    for number in range(FILES):
        start = chooser.randrange(len(sources) - size)
        drawn = chooser.sample(range(len(sources)), size + 1)
        *rows, extra = drawn if number % 2 else range(start, start + size + 1)
        corpus = Corpus(tuple(Utterance(text=sources[row]) for row in rows))
        for kind, lines in versions([targets[r] for r in rows], targets[extra], chooser).items():
            yield kind, corpus, lines


def is_refused(check, *arguments):
    try:
        check(*arguments)
    except CorpusError:
        return True
    return False


def measure(folder, check):
    """Prints the percentage of wrong verdicts."""

    def texts(locale):
        return {r.id: r.text for r in read_corpus(folder / f"{locale}.jsonl", partition="dev")}

    sources = dict(list(texts("en-US").items())[ROWS])
    for locales in GROUPS:
        targets = [list(map(texts(locale).get, sources)) for locale in locales]
        for size in (5, 10, 30, 100):
            wrong = defaultdict(list)
            for own in targets:
                for kind, corpus, lines in files(list(sources.values()), own, size):
                    wrong[kind].append(is_refused(check, corpus, lines) == (kind == "in order"))
            shares = (f"{kind} {100 * fmean(each):.1f}" for kind, each in wrong.items())
            print(*locales, f"{size} lines:", ", ".join(shares), flush=True)


if __name__ == "__main__":
    for name, embedder in (("With the encoder", open_encoder()), ("Without it", None)):
        print(name)
        measure(Path(sys.argv[1]), lambda *given, by=embedder: check_order(*given, by))
