"""The default neural model with no translator and no dev set, on all rows or a sample of them.

python -m tests.benchmarks.neural_accuracy SOURCE TARGET LANGUAGE [--rows N ...]
"""

import random
from pathlib import Path
from statistics import fmean

import typer

from slu_port.core.rows import make_source_rows
from slu_port.metrics.scoring import score
from slu_port.models.examples import TrainingData
from slu_port.models.learner import make_learner
from slu_port.models.neural.encoder import keeping_states
from slu_port.models.training import train_model
from slu_port.reading import read_corpus


def figures(references, parses):
    """Concept accuracy, slot F1 and intent accuracy."""
    scores = score(references, parses, intervals=False)
    return scores.concept_accuracy, scores.slot_f1, scores.intent_accuracy


def cell(numbers):
    return " / ".join(f"{number:.1f}" for number in numbers)


def main(source: Path, target: Path, language: str, rows: list[int] | None = None):
    """Prints the rows, the scores on test, the mean intent confidence and the share off topic."""
    train, test = read_corpus(source, role="train").utterances, read_corpus(target, role="test")
    for count in rows or [len(train)]:
        sample = train if count >= len(train) else random.Random(0).sample(train, count)
        data = make_source_rows(sample, "und")
        with keeping_states():
            parses = train_model(TrainingData(data, language), make_learner("neural")).model.parse(
                test
            )
        confidence = fmean(row.intent_confidence for row in parses)
        flagged = fmean(row.off_topic for row in parses)
        print(f"| {count:,} | {cell(figures(test, parses))} | {confidence:.2f} | {flagged:.0%} |")


if __name__ == "__main__":
    typer.run(main)
