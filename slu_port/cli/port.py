"""`port` and `search`, which take the same inputs, and `report`, which compares ports."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import slu_port
from slu_port.cli import console
from slu_port.cli.console import (
    check_html,
    print_json,
    print_table,
)
from slu_port.models.kinds import KINDS

if TYPE_CHECKING:
    from slu_port.porting.results import ModelResult, Results, Searches, TranslatorResult
    from slu_port.search.subsets import SearchResult

app = typer.Typer()


def _file_option(help: str) -> Any:
    return typer.Option(metavar="FILE", help=help)


@app.command("search", help="Score the subsets of the translators on dev, and nothing else.")
@app.command("port", help="Port an assistant or an annotated corpus to a new language.")
def port_or_search(
    context: typer.Context,
    train: Annotated[
        Path, typer.Argument(metavar="TRAIN|RECIPE.toml", help="A project, a corpus or a recipe.")
    ],
    source: Annotated[
        str | None, typer.Option("--from", metavar="LANG", help="Its language.")
    ] = None,
    target: Annotated[str | None, typer.Option("--to", metavar="LANG", help="The new one.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The port's folder.")] = None,
    dev: console.Dev = None,
    test: console.Test = None,
    source_dev: Annotated[
        Path | None, _file_option("Dev in the source language, paired by id.")
    ] = None,
    source_test: Annotated[Path | None, _file_option("Test in the source language.")] = None,
    translators: console.Translators = None,
    models: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            metavar="KIND",
            help=f"{', '.join(KINDS)} or translate-input; repeat for more. "
            "Default: all but the last.",
        ),
    ] = None,
    preset: Annotated[
        Literal["default", "paper"] | None, typer.Option(help="paper: the method of García et al.")
    ] = None,
    back_translator: Annotated[
        str | None, typer.Option(metavar="SPEC", help="For translate-input: from --to to --from.")
    ] = None,
    extra: Annotated[
        Path | None, _file_option("Your own labelled rows in the new language.")
    ] = None,
    unlabelled: Annotated[
        Path | None, _file_option("Logs in the new language, to learn from.")
    ] = None,
    general_text: Annotated[
        Path | None, _file_option("General text for the language model.")
    ] = None,
    fit_on_dev: Annotated[
        bool | None, typer.Option("--fit-on-dev", help="Train the chosen model again, with dev.")
    ] = None,
    keep: console.Keep = None,
    local: console.Replace = None,
    keep_words: console.KeepWord = None,
    glossary: console.Glossary = None,
    formality: console.Formality = None,
    style: console.Style = None,
    sample: Annotated[
        int | None,
        typer.Option(min=0, help="The most examples for a slow translator; 0: all. Default: 3000."),
    ] = None,
    null_label: console.NullLabel = None,
    seed: Annotated[int | None, typer.Option(help="The same seed gives the same results.")] = None,
    jobs: console.Jobs = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Search on this Dask cluster.")
    ] = None,
    check: console.Check = False,
    min_score: console.MinScore = None,
    as_json: console.AsJson = False,
) -> None:
    options = _collect_options(context.params)
    if check:
        console.exit_with_problems(slu_port.check_port(train, **options), min_score)
    if context.info_name == "search":
        (print_json if as_json else _print_searches)(slu_port.search_translators(train, **options))
    else:
        (print_json if as_json else _print_results)(slu_port.port(train, **options))


@app.command()
def report(
    results: Annotated[
        list[Path], typer.Argument(help="The results.json of each run, or its folder.")
    ],
    out: console.OutFile,
) -> None:
    """Compare ports or characters in one HTML report: which is better, and is it chance?"""
    check_html(out, "--out")
    shared = os.path.commonpath([path.resolve().parent for path in results])
    places = [path.resolve().relative_to(shared).as_posix() for path in results]
    slu_port.write_report([*map(slu_port.read_results, results)], out, places=places)


def _collect_options(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Collect the flags that were given, named and nested as in a recipe."""
    from slu_port.transfer.values import read_local_values

    options = {name: value for name, value in flags.items() if value not in (None, (), [])}
    del options["train"], options["as_json"], options["check"]
    if "local" in options:
        options["replace"] = read_local_values(options.pop("local"))
    tables = {"search": ("jobs", "scheduler"), "transfer": ("keep", "replace", "sample")}
    for table, names in tables.items():
        options[table] = {name: options.pop(name) for name in names if name in options}
    return options


def _print_searches(searches: "Searches") -> None:
    for entry in searches.models:
        _print_search(entry.search, entry.model, entry.measure.replace("_", " "))
    if searches.language_model:
        _print_search(searches.language_model, "language model", "perplexity")


def _print_search(search: "SearchResult", name: str, measure: str) -> None:
    marks = dict.fromkeys(search.best_by_size, "best of its size") | {search.best: "best"}
    print_table(
        ("size", f"dev {measure}", "translators", ""),
        ((len(e.names), e.score, ", ".join(e.names), marks.get(e, "")) for e in search.scores),
        f"{name}: {search.method} search",
    )


def _print_results(results: "Results") -> None:
    from slu_port.report.advice import list_cautions, list_next_steps
    from slu_port.report.runs import shorten_names

    numbers = shorten_names([each.name for each in results.translators])

    def shorten(names: Sequence[str]) -> str:
        return "+".join(numbers.get(name, name) for name in names) or "none"

    if results.translators:
        print_table(
            ("", "translator", "BLEU", "chrF", "kept", "repaired", "dropped"),
            ((numbers[each.name], *_list_translator_cells(each)) for each in results.translators),
        )
    for entry in results.searches:
        if len(entry.best_by_size) > 1:
            print_table(
                ("best of each size", "dev", "test"),
                ((shorten(best.translators), best.dev, best.test) for best in entry.best_by_size),
                f"{entry.model}: {len(entry.search.scores)} subsets, {entry.search.method}",
            )
    if results.sizes.dev or results.sizes.test:
        _print_scores(results, shorten)
    else:
        print(f"Chosen: {results.chosen.model}.")
    for line in results.project.summary() if results.project else ():
        print(line)
    for caution in list_cautions(results):
        if caution.text not in results.warnings:  # those were said as they arose
            print(caution.text)
    for step in list_next_steps(results):
        print(f"\nNext: {step.text}\n  {step.command}".rstrip())


def _list_translator_cells(result: "TranslatorResult") -> tuple[object, ...]:
    counts = result.counts
    return result.name, result.bleu, result.chrf, counts.kept, counts.repaired, counts.dropped


def _print_scores(results: "Results", shorten: Callable[[Sequence[str]], str]) -> None:
    from slu_port.report.runs import REQUEST_DEFINITION

    if lm := results.language_model:
        print_table(
            ("language model", "dev perplexity", "test perplexity"),
            [(shorten(lm.translators), lm.dev_perplexity, lm.test_perplexity)],
        )
    ported = filter(None, (*results.models, results.source_alone))
    rows = [(m.model, shorten(m.translators), m) for m in ported]
    rows += [(f"{m.model}, in {results.source}", "", m) for m in results.source_models]
    on_dev = f"dev {results.measure.removesuffix('_accuracy')}s"
    print_table(
        ("model", "translators", on_dev, "requests", "concepts", "slot F1", "intents"),
        [(name, used, *_list_figures(model, results.measure)) for name, used, model in rows],
        f"Chosen: {results.chosen.model}. Accuracy on {'test' if results.sizes.test else 'dev'}",
    )
    print(REQUEST_DEFINITION)


def _list_figures(model: "ModelResult", measure: str) -> list[float | None]:
    names = "request_accuracy", "concept_accuracy", "slot_f1", "intent_accuracy"
    final = model.test or model.dev
    return [getattr(model.dev, measure, None), *(getattr(final, name, None) for name in names)]
