"""What each part of the default CRF is worth on dev, as the mean of several seeds."""

import random
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

import typer
from msgspec.structs import replace

from slu_port.core.rows import group_rows, make_given_rows
from slu_port.metrics.scoring import score
from slu_port.models.crf import CrfSettings, learner
from slu_port.models.crf.learner import CrfLearner
from slu_port.models.examples import TrainingData
from slu_port.models.training import train_model
from slu_port.reading import read_corpus

NEW_DESIGN = learner.make_design
EXTRA_CONTEXT = 4  # the last templates
# Each variant changes some of the CRF's settings, and some of its design.
VARIANTS = {
    "default": ({}, lambda design: design),
    "no-extra-context": ({}, lambda d: replace(d, templates=d.templates[:-EXTRA_CONTEXT])),
    "one-copy": ({"copies": 1, "epochs": 3}, lambda design: design),
    "tag-by-tag": ({}, lambda design: replace(design, least_span=None)),
    "no-dropout": ({"word_dropout": False, "epochs": 4}, lambda design: design),
    "no-swaps": ({"value_swaps": 0}, lambda design: design),
}


def figures(data, dev, variant, seed):
    """Concept accuracy and slot F1."""
    changes, redesigned = VARIANTS[variant]
    settings = CrfLearner("crf", CrfSettings(**changes), seed)
    with patch.object(learner, "make_design", lambda *given: redesigned(NEW_DESIGN(*given))):
        scores = score(
            dev, train_model(TrainingData(data, "und"), settings, dev=dev).dev, intervals=False
        )
    return scores.concept_accuracy, scores.slot_f1


def main(
    ported: Path,
    dev: Path,
    variant: list[str] | None = None,
    rows: int = 3000,
    seeds: int = 3,
):
    """PORTED is a port's train.jsonl, of which --rows source utterances are sampled."""
    data, references = make_given_rows(read_corpus(ported), "es"), read_corpus(dev, role="dev")
    groups = group_rows(data)
    data = [
        row for each in random.Random(0).sample(groups, min(rows, len(groups))) for row in each.rows
    ]
    for name in variant or VARIANTS:
        runs = [figures(data, references, name, seed) for seed in range(seeds)]
        means = (f"{fmean(column):.1f}" for column in zip(*runs, strict=True))
        print(f"| {name} | {' / '.join(means)} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
