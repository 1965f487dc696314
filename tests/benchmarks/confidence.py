"""Whether a saved model's confidences are true."""

from pathlib import Path
from statistics import fmean

import typer

from slu_port import load_model
from slu_port.reading import read_corpus


def main(model: Path, dev: Path):
    """MODEL has not seen DEV."""
    parser, references = load_model(model), read_corpus(dev, role="dev")
    pairs = list(zip(references, parser.parse(references), strict=True))
    outcomes = {
        "intents": [(got.intent_confidence, got.intent == row.intent) for row, got in pairs],
        "spans": [
            (span.confidence, place(span) in map(place, row.spans))
            for row, got in pairs
            for span in got.spans
        ],
    }
    for name, own in outcomes.items():
        if own:
            print(
                "{}: confidence {:.2f}, right {:.2f}".format(
                    name, *map(fmean, zip(*own, strict=True))
                )
            )


def place(span):
    return span.start, span.end, span.label


if __name__ == "__main__":
    typer.run(main)
