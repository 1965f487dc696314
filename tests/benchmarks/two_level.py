"""The two-level model's speed beside its peers, and what each part of the default adds.

python -m tests.benchmarks.two_level MASSIVE_DIR [--rows N]
"""

import argparse
import dataclasses
from functools import partial
from itertools import combinations
from math import comb
from pathlib import Path

from msgspec.structs import replace

from slu_port.core.rows import group_rows, make_given_rows
from slu_port.lang.tokens import Spelling
from slu_port.metrics.scoring import concept_accuracy, score
from slu_port.models.learner import make_learner
from slu_port.models.two_level import TwoLevelSettings
from slu_port.models.two_level.automata import TwoLevelDesign
from slu_port.models.two_level.learner import IndexedRows, TwoLevelLearner
from slu_port.models.two_level.tagger import TwoLevelTagger
from tests.benchmarks.crf_search import cli_search, without_intents
from tests.benchmarks.inputs import MASSIVE_ROWS, massive, ported
from tests.benchmarks.replaced_automaton import ReplacedAutomaton
from tests.benchmarks.timing import Ratio, run_cli, seconds
from tests.models.toy import trained, translated

SPANISH = Spelling.of("es")
PARSED_ROWS = 10_000
PEER_PARSED_ROWS = 1_000


def run(massive_dir, rows, scratch):
    """Intent classifiers are left out on both sides."""
    return [*_subsets(massive_dir, rows, scratch), *_parsing(massive_dir, rows, scratch)]


def _subsets(massive_dir, rows, scratch):
    parts = {name: port.rows for name, port in ported(massive_dir, rows).items()}
    dev, settings = massive(massive_dir, "es-ES", "dev", min(rows // 5, 2033)), TwoLevelSettings()
    data = group_rows(translated(parts))
    names, sizes = list(parts), range(1, len(parts) + 1)

    def shared():
        indexed, design = IndexedRows.of(data, settings, SPANISH), TwoLevelDesign(SPANISH)
        for subset in (subset for size in sizes for subset in combinations(names, size)):
            concept_accuracy(dev, TwoLevelTagger(indexed.count(subset), settings, design).tag(dev))

    def rebuilt(size):
        union = [row for name in names[:size] for row in parts[name]]
        concept_accuracy(dev, _tagger(union, settings).tag(dev))

    peer = sum(comb(len(names), size) * seconds(partial(rebuilt, size)) for size in sizes)
    note = "one core each; the peer is timed on one subset of each size"
    bare = without_intents(massive(massive_dir, "fr-FR", "train", rows)), without_intents(dev)
    cli = cli_search(*bare, scratch, "--model=two-level", "--jobs=1")
    transfer = seconds(lambda: ported.__wrapped__(massive_dir, rows))
    work, name = "31 subsets, two-level model", "rebuilding from text"
    return [
        Ratio(work, "API", name, seconds(shared), peer, 3, note),
        Ratio(work, "CLI", name, cli, transfer + peer, 3, "both sides also move the labels"),
    ]


def _parsing(massive_dir, rows, scratch):
    train = _union(ported(massive_dir, rows, True))
    model, peer = (
        trained(train, make_learner("two-level", paper=True)),
        ReplacedAutomaton(train),
    )
    model.save(scratch / "two-level")
    inputs = massive(massive_dir, "es-ES", "train", PARSED_ROWS)
    sample, lines = inputs[:PEER_PARSED_ROWS], "".join(f"{row.text}\n" for row in inputs)
    theirs = []
    peer_seconds = seconds(lambda: theirs.extend(map(peer.tag, sample))) * len(inputs) / len(sample)
    note = (
        f"the peer, a concept bigram, is timed on {len(sample):,} of {len(inputs):,} rows; concept "
        f"accuracy {concept_accuracy(sample, model.parse(sample)):.1f} against "
        f"{concept_accuracy(sample, theirs):.1f}"
    )
    times = {
        "API": seconds(lambda: model.parse(inputs)),
        "CLI": seconds(lambda: run_cli("parse", scratch / "two-level", stdin=lines)),
    }
    work, name = "batch parsing, two-level", "composing with the arc-sorted model"
    return [Ratio(work, way, name, ours, peer_seconds, 2, note) for way, ours in times.items()]


def _tagger(rows, settings):
    return TwoLevelLearner("two-level", settings).fit_tagger(
        group_rows(make_given_rows(rows, "es")), SPANISH
    )


def _union(ports):
    return [row for port in ports.values() for row in port.rows]


def print_steps(massive_dir, rows):
    """Dev scores as the paper's model becomes the default, all on the same ported rows."""
    train, dev = _union(ported(massive_dir, rows)), massive(massive_dir, "es-ES", "dev")
    model = trained(train, TwoLevelLearner("two-level", TwoLevelSettings(), rejection=False))
    train = [model.cleaner.clean_row(row) for row in train]
    no_intents, paper = [replace(row, intent=None) for row in train], TwoLevelLearner.paper_settings
    steps = {
        "the paper's model": (no_intents, paper),
        "  with a beam of 7": (no_intents, replace(paper, beam=7)),
        "+ cues": (no_intents, TwoLevelSettings(word_classes=False)),
        "+ predicted intent": (train, TwoLevelSettings(word_classes=False)),
        "+ word classes": (train, TwoLevelSettings()),
    }
    for title, (own_rows, settings) in steps.items():
        variant = dataclasses.replace(model, tagger=_tagger(own_rows, settings))
        scores = score(dev, variant.parse(dev), intervals=False)
        print(f"{title:24}{scores.concept_accuracy:6.1f}{scores.slot_f1:6.1f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("massive_dir", type=Path)
    parser.add_argument("--rows", type=int, default=MASSIVE_ROWS)
    print_steps(**vars(parser.parse_args()))
