"""Do 250 utterances that `suggest` picks gain as much as 500 random ones?

The target language's train split plays the unlabelled text, and its labels the corrections.
To keep the runs short, each source row has one of its translations, drawn anew for each seed.
"""

import random
from collections import defaultdict
from pathlib import Path

import numpy as np
import typer

from slu_port.formats.reading import read_corpus
from slu_port.models.crf.settings import CrfSettings
from slu_port.models.settings import ModelSettings
from slu_port.models.suggestion import most_useful
from slu_port.models.training import train_model
from tests.benchmarks.ablation import cell, figures


def simulate(versions, target, seed):
    """For each way of choosing: the scores on test, and the words that had to be labelled."""
    pool, dev, test = (read_corpus(target, role=role) for role in ("train", "dev", "test"))
    chooser = random.Random(seed)
    rows = [chooser.choice(own) for own in versions]
    settings = ModelSettings(seed=seed, crf=CrfSettings(epochs=3, value_swaps=0))
    ported = train_model(rows, "und", settings, dev=dev)
    yield "none", [*figures(test, ported), 0]
    corrected = {row.id: row for row in pool}
    choices = {
        "500 at random": chooser.sample(pool.utterances, 500),
        "250 suggested": [corrected[row.id] for row in most_useful(ported, pool, 250)],
    }
    for name, extra in choices.items():
        model = train_model(rows, "und", settings, dev=dev, extra=extra)
        yield name, [*figures(test, model), sum(len(row.text.split()) for row in extra)]


def main(target: Path, ported: list[Path], seeds: int = 3):
    """TARGET is MASSIVE's file of the target language; PORTED are translations into it."""
    versions = defaultdict(list)
    for path in ported:
        for row in read_corpus(path):
            versions[row.id].append(row)
    results = defaultdict(list)
    for seed in range(seeds):
        for name, numbers in simulate(versions.values(), target, seed):
            results[name].append(numbers)
    for name, runs in results.items():
        *means, words = np.mean(runs, axis=0)
        print(f"| {name} | {words:,.0f} | {cell(means)} | {cell(run[0] for run in runs)} |")


if __name__ == "__main__":
    typer.run(main)
