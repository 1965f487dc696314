"""Prints how many of the home commands each model gets right, when it is given the home's lists.

python recipes/home/score.py HOME_DIR RUN...

Each run is a folder with a `model`, and is named for its language and translator, as `es-none` is.
"""

import sys
from pathlib import Path
from statistics import fmean

import slu_port
from slu_port.cli.console import print_table

DURATIONS = ("hours", "minutes", "seconds")
# The references give these slots alone, so a span of another label is neither right nor wrong.
SCORED_LABELS = {
    *("name", "area", "floor", "color", "brightness", "temperature", "position"),
    *("volume_level", "percentage", *DURATIONS, *(f"start_{unit}" for unit in DURATIONS)),
}
OPPOSITES = {"HassTurnOn": "HassTurnOff", "HassTurnOff": "HassTurnOn"}
CONFIDENT = 0.7


def measure(home: Path, run: Path) -> list[float]:
    """Give the percentages of one row of the table."""
    language = run.name.partition("-")[0]
    references = slu_port.read_corpus(home / f"{language}.dev.jsonl")
    model = slu_port.load_model(run / "model", lists=home / f"{language}.lists.json")
    parses = [
        row.with_spans(span for span in row.spans if span.label in SCORED_LABELS)
        for row in model.parse(references)
    ]
    scores = slu_port.score(references, parses, intervals=False, language=language)
    reversals = [
        parse.intent == OPPOSITES[reference.intent] and parse.intent_confidence >= CONFIDENT
        for reference, parse in zip(references, parses, strict=True)
        if reference.intent in OPPOSITES
    ]
    flagged = 100 * fmean(bool(parse.off_topic) for parse in parses)
    return [scores.request_accuracy, scores.intent_accuracy, flagged, 100 * fmean(reversals or [0])]


def main(home: Path, *runs: Path) -> None:
    """Print a row for each run, and the mean of those that had no translator."""
    rows = {run.name: measure(home, run) for run in runs}
    if untranslated := [figures for name, figures in rows.items() if name.endswith("-none")]:
        rows["mean of none"] = list(map(fmean, zip(*untranslated, strict=True)))
    print_table(
        ("run", "requests right", "intents right", "off topic", "confidently reversed"),
        ((name, *figures) for name, figures in rows.items()),
    )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
