"""Whether a saved model's confidences are true, and what it flags as off topic."""

from pathlib import Path
from statistics import fmean

import typer

from slu_port import load_model
from slu_port.reading import read_corpus, read_texts


def main(model: Path, dev: Path, elsewhere: list[Path]):
    """MODEL has not seen DEV. Each file of ELSEWHERE holds text from other domains."""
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
    print(f"flagged in {dev.name}: {fmean(got.off_topic for _, got in pairs):.0%}")
    for path in elsewhere:
        parsed = parser.parse(read_texts(path, role="dev"))
        print(f"flagged in {path.name}: {fmean(got.off_topic for got in parsed):.0%}")


def place(span):
    return span.start, span.end, span.label


if __name__ == "__main__":
    typer.run(main)
