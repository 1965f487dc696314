"""`slu-port qa`: characters that answer a question by ranking their responses."""

import sys
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from slu_port.cli import options, qa_options
from slu_port.cli.output import print_json, print_table
from slu_port.qa.settings import RankerKind

if TYPE_CHECKING:
    from slu_port.qa.evaluation import Evaluation

app = typer.Typer()
qa = typer.Typer(help="Train, port and ask question-answering characters.", no_args_is_help=True)
app.add_typer(qa, name="qa")

_BATCH_SIZE = 2_000
_PORT_FILES = ("model", "links.csv", "results.json", "report.html")


@qa.command()
def train(
    context: typer.Context,
    links: qa_options.LinksFile,
    language: options.Language,
    out: options.OutFolder,
    dev: options.Dev = None,
    ranker: qa_options.Ranker = None,
    preset: qa_options.Preset = "default",
    tokenizer: qa_options.Words = None,
    stem: qa_options.Stem = False,
    smoothing: qa_options.Weight = None,
    encoder: qa_options.Encoder = None,
    threshold: qa_options.Threshold = None,
    fallback: qa_options.Fallback = None,
) -> None:
    """Train a character. With --dev, tune its smoothing and its off-topic threshold."""
    from slu_port.core.manifest import check_replaceable
    from slu_port.qa.evaluation import evaluate
    from slu_port.qa.reading import read_links
    from slu_port.qa.training import train_character

    settings = qa_options.settings_of(context.params)
    check_replaceable(out)
    dev_links = read_links(dev, role="dev") if dev else None
    character = train_character(read_links(links), language, settings, dev=dev_links)
    character.save(out)
    if dev_links:
        _print_scores({"dev": evaluate(character, dev_links)})


@qa.command()
def ask(
    folder: qa_options.CharacterFolder,
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="A question a line; else stdin.")
    ] = None,
    partition: options.Partition = None,
    source: Annotated[
        str | None,
        typer.Option("--from", metavar="LANG", help="Translate the questions from this language."),
    ] = None,
    translator: Annotated[
        str | None, typer.Option(metavar="SPEC", help="For --from. Default: an offline one.")
    ] = None,
) -> None:
    """Print a JSON line for each question, with the best response and whether it is off topic."""
    from slu_port.formats.reading import stream_inputs
    from slu_port.qa.character import Character
    from slu_port.qa.translation import ask_translated, first_translator

    if translator and not source:
        raise typer.BadParameter("give the questions' language", param_hint="--from")
    character = Character.load(folder)
    inward = first_translator(translator, source, character.language) if source else None
    inputs = stream_inputs(file, partition=partition)
    size = 1 if file is None and sys.stdin.isatty() else _BATCH_SIZE
    while batch := list(islice(inputs, size)):
        for answer in ask_translated(character, batch, inward) if inward else character.ask(batch):
            print_json(answer)


@qa.command()
def port(
    context: typer.Context,
    links: qa_options.LinksFile,
    source: options.Source,
    target: options.Target,
    out: options.OutFolder,
    dev: options.Dev = None,
    test: options.Test = None,
    translators: options.Translators = None,
    keep_responses: Annotated[
        bool, typer.Option("--keep-responses", help="Do not translate the responses.")
    ] = False,
    ranker: qa_options.Ranker = None,
    preset: qa_options.Preset = "default",
    tokenizer: qa_options.Words = None,
    stem: qa_options.Stem = False,
    smoothing: qa_options.Weight = None,
    encoder: qa_options.Encoder = None,
    threshold: qa_options.Threshold = None,
    fallback: qa_options.Fallback = None,
    jobs: Annotated[int | None, typer.Option(min=1, help="Workers. Default: all cores.")] = None,
) -> None:
    """Translate a character. Writes model/, links.csv, results.json and report.html."""
    from slu_port.core.output_folder import check_output, publishing
    from slu_port.qa.porting import port_character
    from slu_port.qa.reading import read_links, write_links
    from slu_port.report.qa import write_qa_report
    from slu_port.search.settings import SearchSettings

    settings = qa_options.settings_of(context.params)
    check_output(out, _PORT_FILES)
    character, ported, results = port_character(
        read_links(links),
        source,
        target,
        settings,
        translators=translators,
        dev=read_links(dev, role="dev") if dev else None,
        test=read_links(test, role="test") if test else None,
        keep_responses=keep_responses,
        both_languages=preset != "paper",
        search=SearchSettings(jobs=jobs),
    )
    with publishing(out) as staged:
        character.save(staged / "model")
        write_links(ported, staged / "links.csv")
        (staged / "results.json").write_bytes(msgspec.json.format(msgspec.json.encode(results)))
        write_qa_report(results, staged / "report.html")
    _print_scores({"dev": results.dev, "test": results.test})


@qa.command()
def evaluate(
    folder: qa_options.CharacterFolder,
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

    if report and report.suffix.lower() not in (".html", ".htm"):
        raise typer.BadParameter("name an .html file", param_hint="--report")
    character = Character.load(folder)
    scores = evaluation.evaluate(character, read_links(test, role="test", partition=partition))
    if report:
        results = QaResults(target=character.language, settings=character.settings, test=scores)
        write_qa_report(results, report)
    print_json(scores) if as_json else _print_scores({test.name: scores})


@qa.command()
def cross_validate(
    context: typer.Context,
    links: qa_options.LinksFile,
    language: options.Language,
    folds: Annotated[int, typer.Option(help="How many parts to cut the questions into.")] = 10,
    seed: Annotated[int, typer.Option(help="The same seed gives the same folds.")] = 0,
    ranker: qa_options.Ranker = None,
    preset: qa_options.Preset = "default",
    tokenizer: qa_options.Words = None,
    stem: qa_options.Stem = False,
    smoothing: qa_options.Weight = None,
    encoder: qa_options.Encoder = None,
    as_json: options.AsJson = False,
) -> None:
    """Score a ranker on links that have no test set."""
    from slu_port.qa import training
    from slu_port.qa.reading import read_links

    settings = qa_options.settings_of(context.params)
    scores = training.cross_validate(read_links(links), language, settings, folds=folds, seed=seed)
    print_json(scores) if as_json else _print_scores({f"{folds} folds": scores})


@qa.command()
def compare(
    links: qa_options.LinksFile,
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
        return
    header = ("train", "test", "responses", "tokenizer", "stem", *rows[0].accuracy)
    for table, title in enumerate(("Table 1: one language", "Table 2: mixed"), 1):
        cells = [
            (r.train, r.test, r.responses, r.tokenizer, "-+"[r.stem], *r.accuracy.values())
            for r in rows
            if r.table == table
        ]
        print_table(header, cells, title)


def _print_scores(by_name: Mapping[str, "Evaluation | None"]) -> None:
    rows = [
        (
            name,
            s.questions,
            s.accuracy,
            s.interval.low,
            s.interval.high,
            s.return_rate,
            s.error_rate,
        )
        for name, s in by_name.items()
        if s is not None
    ]
    if rows:
        print_table(("", "questions", "accuracy", "95% from", "to", "returned", "errors"), rows)
