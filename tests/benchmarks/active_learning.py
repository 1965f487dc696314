"""Do 250 utterances that `suggest` picks gain as much as 500 random ones?

python -m tests.benchmarks.active_learning SOURCE TARGET LANGUAGE [--ported FILE] [--model KIND]

The target language's train split plays the unlabelled text, and its labels the corrections. Only
its rows whose originals are not among the source rows are used.
"""

import random
from collections import defaultdict
from pathlib import Path

import numpy as np
import typer

from slu_port.core.rows import Origin, Row, make_source_rows
from slu_port.models.examples import TrainingData
from slu_port.models.learner import make_learner
from slu_port.models.neural.encoder import keeping_states
from slu_port.models.suggestion import pick_most_useful
from slu_port.models.training import train_model
from slu_port.reading import read_corpus
from tests.benchmarks.neural_accuracy import cell, figures


def simulate(data, pool, test, language, settings):
    """For each way of choosing: the scores on test, and the words that had to be labelled."""
    first = train_model(TrainingData(data, language), settings).model
    yield "none", [*figures(test, first.parse(test)), 0]
    corrected = {row.id: row for row in pool}
    choices = {
        "500 at random": random.Random(settings.seed).sample(pool, 500),
        "250 suggested": [corrected[row.id] for row in pick_most_useful(first, pool, 250)],
    }
    for name, extra in choices.items():
        parses = train_model(TrainingData(data, language, extra=extra), settings).model.parse(test)
        yield name, [*figures(test, parses), sum(len(row.text.split()) for row in extra)]


def main(
    source: Path,
    target: Path,
    language: str,
    ported: Path | None = None,
    model: str = "neural",
    rows: int = 3_000,
    seeds: int = 3,
):
    """SOURCE and TARGET are MASSIVE's files; --ported is the train.jsonl of a port between them."""
    sample = random.Random(0).sample(read_corpus(source, role="train").utterances, rows)
    sources = {row.id: row for row in sample}
    data = make_source_rows(sample, "und") + [
        Row(row, language, Origin.MACHINE, sources[row.id])
        for row in (read_corpus(ported) if ported else ())
        if row.id in sources
    ]
    known = {row.id for row in sample}
    pool = [row for row in read_corpus(target, role="train") if row.id not in known]
    test, results = read_corpus(target, role="test"), defaultdict(list)
    with keeping_states():
        for seed in range(seeds):
            for name, numbers in simulate(
                data, pool, test, language, make_learner(model, seed=seed)
            ):
                results[name].append(numbers)
    for name, runs in results.items():
        *means, words = np.mean(runs, axis=0)
        print(f"| {name} | {words:,.0f} | {cell(means)} |")


if __name__ == "__main__":
    typer.run(main)
