"""What most users have: a default port of a few hundred or thousand rows, and no dev set.

python -m tests.benchmarks.small_ports TRAIN TEST FROM TO ELSEWHERE... --rows 300 --rows 3000

Each file of ELSEWHERE holds text from other domains, in the new language.
"""

import random
import tempfile
from pathlib import Path
from statistics import fmean

import typer

import slu_port
from slu_port.models.neural.encoder import keeping_states
from slu_port.reading import read_texts
from tests.benchmarks.neural_accuracy import cell, figures


def main(
    train: Path,
    test: Path,
    source: str,
    target: str,
    elsewhere: list[Path],
    rows: list[int] | None = None,
):
    """Prints the scores, the mean intent confidence, and the shares flagged as off topic."""
    corpus = slu_port.read_corpus(train, role="train").utterances
    references = slu_port.read_corpus(test, role="test")
    for count in rows or [len(corpus)]:
        with tempfile.TemporaryDirectory() as out, keeping_states():
            sample = random.Random(0).sample(corpus, count)
            slu_port.port(sample, source=source, target=target, out=out)
            model = slu_port.load_model(Path(out, "model"))
            parses = [model.parse(texts) for texts in (references, *map(read_texts, elsewhere))]
        confidence = fmean(row.intent_confidence for row in parses[0])
        flagged = " | ".join(f"{fmean(row.off_topic for row in own):.0%}" for own in parses)
        scores = cell(figures(references, parses[0]))
        print(f"| {count:,} | {scores} | {confidence:.2f} | {flagged} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
