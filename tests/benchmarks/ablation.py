"""What each step from the paper's CRF to the default one adds, on dev."""

import random
from pathlib import Path

import typer
from msgspec.structs import replace

from slu_port.formats.reading import read_corpus, read_texts
from slu_port.metrics.scoring import score
from slu_port.models.crf.settings import CrfSettings
from slu_port.models.settings import ModelSettings
from slu_port.models.training import train_model

DEFAULT = CrfSettings()
# Each step changes some of the CRF's settings, and some of the model's.
STEPS = {
    "the paper's CRF": ({}, {}),
    "+ richer features, passive-aggressive": (
        {"rich_features": True, "trainer": "pa", "epochs": 4, "keep_duplicates": False},
        {},
    ),
    "+ marginals and a threshold": ({"best_path": False}, {"rejection": True}),
    "+ the intent": ({}, {"intents": True}),
    "+ labels and edges apart": ({"factored": None}, {}),
    "+ word dropout": ({"word_dropout": True, "copies": 2, "epochs": 2}, {}),
    "+ value swaps": ({"value_swaps": DEFAULT.value_swaps, "averaged_search": True}, {}),
}


def figures(references, model):
    """Concept accuracy, slot F1 and intent accuracy."""
    scores = score(references, model.parse(references), intervals=False)
    return scores.concept_accuracy, scores.slot_f1, scores.intent_accuracy


def cell(numbers):
    return " / ".join("-" if number is None else f"{number:.1f}" for number in numbers)


def main(
    source: Path, dev: Path, ported: list[Path], unlabelled: Path | None = None, rows: int = 3000
):
    """SOURCE is the corpus that the PORTED files translate. --rows of it are sampled."""
    originals = read_corpus(source, role="train")
    by_id = {
        str(number if row.id is None else row.id): row for number, row in enumerate(originals, 1)
    }
    kept = {id: by_id[id] for id in random.Random(0).sample(list(by_id), min(rows, len(by_id)))}
    train = [row for path in ported for row in read_corpus(path) if str(row.id) in kept]
    references = read_corpus(dev, role="dev")
    data = {"dev": references, "source": list(kept.values())}
    settings = ModelSettings.paper()
    for step, (crf, besides) in STEPS.items():
        settings = replace(settings, crf=replace(settings.crf, **crf), **besides)
        model = train_model(train, "und", settings, **data)
        print(f"| {step} | {cell(figures(references, model))} |", flush=True)
    assert settings.crf == DEFAULT, "the steps no longer end at the default"
    if unlabelled:
        texts = read_texts(unlabelled, role="train").utterances
        texts = random.Random(0).sample(texts, min(rows, len(texts)))
        model = train_model(train, "und", settings, unlabelled=texts, **data)
        print(f"| + unlabelled text | {cell(figures(references, model))} |")


if __name__ == "__main__":
    typer.run(main)
