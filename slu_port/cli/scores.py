"""The commands that measure and compare: `score` and `report`."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from slu_port.cli.options import AsJson, NullLabel, OutFile, Partition, check_html
from slu_port.cli.output import print_json, print_table

if TYPE_CHECKING:
    from slu_port.metrics.edits import Edits
    from slu_port.metrics.scores import Scores, Totals

app = typer.Typer()

_TITLES = {
    "concept_accuracy": "concept accuracy",
    "concept_value_accuracy": "with values",
    "slot_precision": "slot precision",
    "slot_recall": "slot recall",
    "slot_f1": "slot F1",
    "intent_accuracy": "intent accuracy",
    "exact_match": "exact match",
}


@app.command()
def score(
    reference: Annotated[Path, typer.Argument(help="The annotated corpus.")],
    hypotheses: Annotated[
        list[Path], typer.Argument(help="Predictions; later files are tested against the first.")
    ],
    as_json: AsJson = False,
    labels: Annotated[bool, typer.Option("--labels", help="Add a table by label.")] = False,
    language: Annotated[
        str,
        typer.Option(
            "--lang", metavar="LANG", show_default=False, help="Ignore case by its rules."
        ),
    ] = "und",
    partition: Partition = None,
    null_label: NullLabel = None,
) -> None:
    """Score predictions, with 95% intervals and paired significance."""
    from slu_port.core.languages import language_tag
    from slu_port.metrics.pairing import Named
    from slu_port.metrics.scoring import score_systems
    from slu_port.reading import stream_corpus

    references, *systems = (
        Named(str(path), stream_corpus(path, partition=partition, null_label=null_label))
        for path in (reference, *hypotheses)
    )
    scored = score_systems(
        references, systems, language=language_tag(language), keep_rows=len(systems) > 1
    )
    for system, scores in zip(systems, scored, strict=True):
        if as_json:
            fields = {"hypothesis": system.name, **msgspec.structs.asdict(scores)}
            del fields["rows"]
            print_json(fields)
        else:
            _print_scores(system.name, scores, labels)


def _print_scores(name: str, scores: "Scores", labels: bool) -> None:
    header = ["", "%", "95% interval", "counts", "p, against the first"]
    width = len(header) if scores.p_values else len(header) - 1
    print_table(header[:width], (row[:width] for row in _score_rows(scores)), title=name)
    if labels and scores.labels:
        print_table(
            ["label", "precision", "recall", "F1", "references", "hypotheses", "correct"],
            ([label, *msgspec.structs.astuple(own)] for label, own in scores.labels.items()),
        )
    print(scores.signature, end="\n\n")


def _score_rows(scores: "Scores") -> Iterator[Sequence[object]]:
    details = _describe_counts(scores)
    for name, title in _TITLES.items():
        bounds, p_value = scores.intervals.get(name), scores.p_values.get(name)
        interval = bounds and f"{bounds.low:.1f} to {bounds.high:.1f}"
        yield title, getattr(scores, name), interval, details[name], p_value and f"{p_value:.4f}"


def _describe_counts(scores: "Scores") -> dict[str, str]:
    counts = scores.counts
    concepts = counts.reference_concepts

    def edits(own: "Totals | Edits") -> str:
        return f"S {own.substitutions}, D {own.deletions}, I {own.insertions} of {concepts}"

    details = dict.fromkeys(_TITLES, "") | {
        "concept_accuracy": edits(counts),
        "concept_value_accuracy": edits(counts.value_edits),
        "exact_match": f"{counts.exact_matches} of {counts.utterances}",
    }
    if scores.intent_accuracy is not None:
        details["intent_accuracy"] = f"{counts.correct_intents} of {counts.reference_intents}"
    if counts.different_texts:
        details["slot_f1"] = f"texts that differ: {counts.different_texts}"
    else:
        details["slot_precision"] = f"{counts.correct_slots} of {counts.hypothesis_concepts}"
        details["slot_recall"] = f"{counts.correct_slots} of {concepts}"
    return details


@app.command()
def report(
    results: Annotated[
        list[Path], typer.Argument(help="The results.json of each run, or its folder.")
    ],
    out: OutFile,
) -> None:
    """Compare ports or characters in one HTML report: which is better, and is it chance?"""
    from slu_port.report.page import write_report
    from slu_port.report.results import read_results

    check_html(out, "--out")
    shared = os.path.commonpath([path.resolve().parent for path in results])
    places = [path.resolve().relative_to(shared).as_posix() for path in results]
    write_report([*map(read_results, results)], out, places=places)
