"""The `qa` commands that measure: `evaluate`, `cross-validate` and `compare`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from msgspec.structs import astuple

from slu_port.cli import options
from slu_port.cli.output import print_json, print_table
from slu_port.cli.qa_options import CharacterFolder, LinksFile, with_settings
from slu_port.cli.report import check_html
from slu_port.qa.settings import QaSettings, RankerKind

if TYPE_CHECKING:
    from slu_port.qa.conditions import ConditionScore
    from slu_port.qa.evaluation import Evaluation

app = typer.Typer()


@app.command()
def evaluate(
    folder: CharacterFolder,
    test: Annotated[Path, typer.Argument(help="Questions linked to their right responses.")],
    partition: options.Partition = None,
    report: Annotated[
        Path | None, typer.Option(metavar="F.html", help="Plot errors against return rate.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Score a character. Any linked response is right."""
    from slu_port.qa import evaluation
    from slu_port.qa.character import Character
    from slu_port.qa.reading import read_links
    from slu_port.qa.results import QaResults
    from slu_port.report.qa import write_qa_report

    if report:
        check_html(report, "--report")
    character = Character.load(folder)
    scores = evaluation.evaluate(character, read_links(test, role="test", partition=partition))
    if report:
        results = QaResults(target=character.language, settings=character.settings, test=scores)
        write_qa_report(results, report)
    print_json(scores) if as_json else print_scores({test.name: scores})


@app.command()
@with_settings("threshold", "fallback")
def cross_validate(
    settings: QaSettings,
    links: LinksFile,
    language: options.Language,
    folds: Annotated[int, typer.Option(help="How many parts to cut the questions into.")] = 10,
    seed: Annotated[int, typer.Option(help="The same seed gives the same folds.")] = 0,
    as_json: options.AsJson = False,
) -> None:
    """Score a ranker on links that have no test set."""
    from slu_port.qa import training
    from slu_port.qa.reading import read_links

    scores = training.cross_validate(read_links(links), language, settings, folds=folds, seed=seed)
    print_json(scores) if as_json else print_scores({f"{folds} folds": scores})


@app.command()
def compare(
    links: LinksFile,
    source: options.Source,
    target: options.Target,
    test: Annotated[Path, typer.Option(metavar="FILE", help="People's questions, in --to.")],
    source_test: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The test questions in --from.")
    ] = None,
    human: Annotated[
        Path | None, typer.Option(metavar="FILE", help="LINKS as a person translated them.")
    ] = None,
    translators: options.Translators = None,
    back_translator: Annotated[
        str | None, typer.Option(metavar="SPEC", help="From --to to --from. Default: offline.")
    ] = None,
    ranker: Annotated[
        RankerKind, typer.Option(help="A ranker to show beside lm and clm.")
    ] = RankerKind.NGRAM,
    as_json: options.AsJson = False,
) -> None:
    """Run the conditions of Ravi and Artstein's Tables 1 and 2."""
    from slu_port.qa.conditions import Versions, score_conditions
    from slu_port.qa.reading import read_links

    versions = Versions.of(
        read_links(links),
        source,
        target,
        test=read_links(test, role="test"),
        source_test=read_links(source_test, role="test") if source_test else None,
        human=read_links(human) if human else None,
        translators=translators,
        back_translator=back_translator,
    )
    rows = score_conditions(versions, ranker)
    if as_json:
        for row in rows:
            print_json(row)
    else:
        _print_conditions(rows)


def print_scores(by_name: Mapping[str, "Evaluation | None"]) -> None:
    """A row for each set that was scored."""
    rows = [
        (name, s.questions, s.accuracy, *astuple(s.interval), s.return_rate, s.error_rate)
        for name, s in by_name.items()
        if s is not None
    ]
    if rows:
        print_table(("", "questions", "accuracy", "95% from", "to", "returned", "errors"), rows)


def _print_conditions(rows: Sequence["ConditionScore"]) -> None:
    header = ("train", "test", "responses", "tokenizer", "stem", *rows[0].accuracy)
    for table, title in enumerate(("Table 1: one language", "Table 2: mixed"), 1):
        cells = [
            (r.train, r.test, r.responses, r.tokenizer, "-+"[r.stem], *r.accuracy.values())
            for r in rows
            if r.table == table
        ]
        print_table(header, cells, title)
