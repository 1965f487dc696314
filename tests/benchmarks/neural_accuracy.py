"""Train the default neural model on a corpus and its translations, and score it.

python -m tests.benchmarks.neural_accuracy SOURCE DEV TEST OUT [TRANSLATED...]

The translated corpora are outputs of `slu-port translate`. Without any, the model learns from the
source language alone.
"""

import resource
from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import replace

from slu_port.formats.reading import read_corpus
from slu_port.metrics.scoring import score
from slu_port.models.settings import ModelSettings
from slu_port.models.training import train_model


def main(
    source: Path,
    dev: Path,
    test: Path,
    out: Path,
    translated: Annotated[list[Path] | None, typer.Argument()] = None,
    lang: str = "es",
):
    original = [
        row if row.id is not None else replace(row, id=str(position))  # as `translate` numbers them
        for position, row in enumerate(read_corpus(source, role="train"), 1)
    ]
    rows = [row for path in translated or () for row in read_corpus(path)]
    held_out = {"dev": read_corpus(dev, role="dev"), "test": read_corpus(test, role="test")}
    model = train_model(
        rows or original,
        lang,
        ModelSettings("neural"),
        dev=held_out["dev"],
        source=original if rows else (),
    )
    model.save(out)
    usage = resource.getrusage(resource.RUSAGE_SELF)
    print(f"{(usage.ru_utime + usage.ru_stime) / 60:.1f} CPU minutes, {usage.ru_maxrss >> 10} MiB")
    for name, corpus in held_out.items():
        scores = score(corpus, model.parse(corpus), intervals=False)
        print(name, scores.concept_accuracy, scores.slot_f1, scores.intent_accuracy, flush=True)


if __name__ == "__main__":
    typer.run(main)
