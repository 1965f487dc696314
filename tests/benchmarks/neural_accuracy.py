"""The default neural model without translations: a port's baseline, and its upper bound.

python -m tests.benchmarks.neural_accuracy TRAIN DEV TEST
"""

from pathlib import Path

import typer

from slu_port.formats.reading import read_corpus
from slu_port.models.settings import ModelSettings
from slu_port.models.training import train_model
from tests.benchmarks.ablation import cell, figures


def main(train: Path, dev: Path, test: Path):
    held_out = read_corpus(dev, role="dev"), read_corpus(test, role="test")
    rows = read_corpus(train, role="train").utterances
    model = train_model(rows, "und", ModelSettings("neural"), dev=held_out[0])
    print("", *(cell(figures(corpus, model)) for corpus in held_out), "", sep=" | ")


if __name__ == "__main__":
    typer.run(main)
