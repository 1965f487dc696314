"""`slu-port qa`: characters that answer a question by ranking their responses."""

import logging
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from msgspec.structs import astuple, replace

from slu_port.cli import console
from slu_port.cli.console import batch_inputs, check_html, print_json, print_table
from slu_port.qa.settings import QaSettings, RankerKind, Smoothing, Tokenizer

if TYPE_CHECKING:
    from slu_port.qa.conditions import ConditionScore
    from slu_port.qa.evaluation import CharacterScores

app = typer.Typer()
qa = typer.Typer(help="Train, port and ask question-answering characters.", no_args_is_help=True)
app.add_typer(qa, name="qa")

logger = logging.getLogger(__name__)

LinksFile = Annotated[
    Path, typer.Argument(metavar="LINKS", help="Questions and responses, or a corpus with intents.")
]
CharacterFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A character's folder.")]
Preset = Annotated[
    Literal["default", "paper"], typer.Option(help="paper: the lm ranker of Ravi and Artstein.")
]
RankerOption = Annotated[
    RankerKind | None, typer.Option(help="Default: neural if its encoder can be had, else ngram.")
]

_Handler = Callable[..., None]


def _add_settings_options(*left_out: str) -> Callable[[_Handler], _Handler]:
    """Replace a command's `settings` with the options of `_make_settings`, except `left_out`.

    Typer reads options from a signature, so this is how several commands share a group of them.
    """
    shared = {n: p for n, p in signature(_make_settings).parameters.items() if n not in left_out}

    def decorate(command: _Handler) -> _Handler:
        own = signature(command).parameters

        @wraps(command)
        def run(**given: Any) -> None:
            given["settings"] = _make_settings(**{name: given[name] for name in shared})
            command(**{name: given[name] for name in own})

        options = [p for name, p in (own | shared).items() if name != "settings"]
        run.__signature__ = Signature(options)  # type: ignore[attr-defined]
        return run

    return decorate


def _make_settings(
    ranker: RankerOption = None,
    preset: Preset = "default",
    tokenizer: Annotated[Tokenizer | None, typer.Option(help="For lm and clm.")] = None,
    stem: Annotated[
        bool, typer.Option("--stem", help="Stem words with Snowball, for lm and clm.")
    ] = False,
    smoothing: Annotated[
        float | None, typer.Option(help="λ, for lm and clm. Default: tuned on dev.")
    ] = None,
    encoder: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="For neural: a Hugging Face name or a folder."),
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(help="A lower score is off topic. Default: learned.")
    ] = None,
    fallback: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The reply to an off-topic question.")
    ] = None,
) -> QaSettings:
    base = QaSettings.paper() if preset == "paper" else QaSettings()
    return QaSettings(
        ranker=ranker or base.ranker,
        tokenizer=tokenizer or base.tokenizer,
        stem=stem,
        smoothing=base.smoothing if smoothing is None else Smoothing(smoothing, smoothing),
        encoder=encoder,
        threshold=threshold,
        fallback=fallback,
    )


@qa.command()
@_add_settings_options()
def train(
    settings: QaSettings,
    links: LinksFile,
    language: console.Language,
    out: console.OutFolder,
    dev: console.Dev = None,
) -> None:
    """Train a character. With --dev, tune its smoothing and its off-topic threshold."""
    from slu_port.core.written import check_replaceable
    from slu_port.qa.evaluation import evaluate
    from slu_port.qa.reading import read_links
    from slu_port.qa.training import train_character

    check_replaceable(out)
    dev_links = read_links(dev, role="dev") if dev else None
    character = train_character(read_links(links), language, settings, dev=dev_links)
    character.save(out)
    if dev_links:
        _print_scores({"dev": evaluate(character, dev_links)})


@qa.command()
def ask(
    folder: CharacterFolder,
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="A question a line; else stdin.")
    ] = None,
    partition: console.Partition = None,
    source: Annotated[
        str | None,
        typer.Option("--from", metavar="LANG", help="Translate the questions from this language."),
    ] = None,
    translator: Annotated[
        str | None, typer.Option(metavar="SPEC", help="For --from. Default: an offline one.")
    ] = None,
) -> None:
    """Print a JSON line for each question, with the best response and whether it is off topic."""
    from slu_port.qa.character import Character
    from slu_port.qa.translation import ask_translated
    from slu_port.reading import stream_inputs
    from slu_port.transfer.ensemble import choose_translator

    if translator and not source:
        raise typer.BadParameter("give the questions' language", param_hint="--from")
    character = Character.load(folder)
    inward = None
    for batch in batch_inputs(stream_inputs(file, partition=partition), file):
        if source and not inward:  # the first questions are its probe
            inward = choose_translator(
                translator, source, character.language, (q.text for q in batch)
            )
        for answer in ask_translated(character, batch, inward) if inward else character.ask(batch):
            print_json(answer)


@qa.command()
@_add_settings_options()
def port(
    context: typer.Context,
    settings: QaSettings,
    links: LinksFile,
    source: console.SourceLanguage,
    target: console.TargetLanguage,
    out: console.OutFolder,
    dev: console.Dev = None,
    test: console.Test = None,
    translators: console.Translators = None,
    keep_responses: Annotated[
        bool, typer.Option("--keep-responses", help="Do not translate the responses.")
    ] = False,
    keep_words: console.KeepWord = None,
    glossary: console.Glossary = None,
    formality: console.Formality = None,
    style: console.Style = None,
    jobs: console.Jobs = None,
    preset: Preset = "default",
    check: console.Check = False,
    min_score: console.MinScore = None,
) -> None:
    """Translate a character. Writes model/, links.csv, a catalogue, review.xlsx and a report."""
    from slu_port.core.files import check_not_input
    from slu_port.core.written import RESULTS_NAME, check_output
    from slu_port.porting.recipe import command_words
    from slu_port.qa.porting import open_character_review, port_character
    from slu_port.qa.reading import read_links, write_links
    from slu_port.report.page import write_results
    from slu_port.report.runs import REPORT_NAME, check_kind, check_min_score, check_score
    from slu_port.search.settings import SearchSettings
    from slu_port.translators.shield.rules import read_glossary

    check_not_input(out / "links.csv", links, dev, test)
    check_kind(out, "character")
    given = read_links(links)
    review = open_character_review(out, source, target, given)
    if check:
        console.exit_with_problems(review.list_problems(responses=not keep_responses), min_score)
    check_output(out, ("model", "links.csv", RESULTS_NAME, REPORT_NAME))
    check_min_score(min_score, bool(dev or test))
    character, ported, results = port_character(
        given,
        source,
        target,
        settings,
        translators=translators,
        dev=read_links(dev, role="dev") if dev else None,
        test=read_links(test, role="test") if test else None,
        keep_responses=keep_responses,
        keep_words=keep_words or (),
        glossary=read_glossary(glossary, source, target) if glossary else None,
        formality=formality,
        style=style,
        both_languages=preset != "paper",
        search=SearchSettings(jobs=jobs),
        review=review,
    )
    defaults = {parameter.name: parameter.default for parameter in context.command.params}
    flags = {n: context.params[n] for n in defaults if n and context.params[n] != defaults[n]}
    del flags["links"]
    if translators and results.dropped:
        flags["translators"] = list(results.dropped)  # their names, which hold no keys
    check_score(results, min_score)
    with review.publishing() as staged:
        character.save(staged / "model")
        if ported.questions:
            write_links(ported, staged / "links.csv")
        sheet, words = review.write(staged), command_words(links, flags)
        write_results(replace(results, name=out.name, command=words, review_sheet=sheet), staged)
    logger.info("Wrote the character to %s, and a report to %s", out / "model", out / REPORT_NAME)
    if sheet and results.unreviewed_responses:
        message = "Nobody has read %d of the responses yet; have a speaker review %s"
        logger.info(message, results.unreviewed_responses, out / sheet)
    _print_scores({"dev": results.dev, "test": results.test})


@qa.command()
def evaluate(
    folder: CharacterFolder,
    test: Annotated[Path, typer.Argument(help="Questions linked to their right responses.")],
    partition: console.Partition = None,
    report: Annotated[
        Path | None, typer.Option(metavar="F.html", help="Plot errors against return rate.")
    ] = None,
    as_json: console.AsJson = False,
) -> None:
    """Score a character on questions that are new to it. Any linked response is right."""
    from slu_port.qa.character import Character
    from slu_port.qa.evaluation import QaResults, evaluate
    from slu_port.qa.reading import read_links
    from slu_port.report.page import write_report

    if report:
        check_html(report, "--report")
    character = Character.load(folder)
    links = read_links(test, role="test", partition=partition)
    scores = evaluate(character, links)
    if report:
        results = QaResults(
            target=character.language, settings=character.settings, notes=scores.notes
        )
        results = replace(results, dev=scores) if links.is_dev else replace(results, test=scores)
        write_report([results], report)
    print_json(scores) if as_json else _print_scores({test.name: scores})


@qa.command()
@_add_settings_options("threshold", "fallback")
def cross_validate(
    settings: QaSettings,
    links: LinksFile,
    language: console.Language,
    folds: Annotated[int, typer.Option(help="How many parts to cut the questions into.")] = 10,
    seed: Annotated[int, typer.Option(help="The same seed gives the same folds.")] = 0,
    as_json: console.AsJson = False,
) -> None:
    """Score a ranker on links that have no test set."""
    from slu_port.qa import training
    from slu_port.qa.reading import read_links

    scores = training.cross_validate(read_links(links), language, settings, folds=folds, seed=seed)
    print_json(scores) if as_json else _print_scores({f"{folds} folds": scores})


@qa.command()
def compare(
    links: LinksFile,
    source: console.SourceLanguage,
    target: console.TargetLanguage,
    test: Annotated[Path, typer.Option(metavar="FILE", help="People's questions, in --to.")],
    source_test: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The test questions in --from.")
    ] = None,
    human: Annotated[
        Path | None, typer.Option(metavar="FILE", help="LINKS as a person translated them.")
    ] = None,
    translators: console.Translators = None,
    back_translator: Annotated[
        str | None, typer.Option(metavar="SPEC", help="From --to to --from. Default: offline.")
    ] = None,
    ranker: RankerOption = None,
    as_json: console.AsJson = False,
) -> None:
    """Run the conditions of Ravi and Artstein's Tables 1 and 2."""
    from slu_port.qa.conditions import ComparedData, score_conditions
    from slu_port.qa.reading import read_links

    versions = ComparedData.of(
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


def _print_scores(by_name: Mapping[str, "CharacterScores | None"]) -> None:
    """Print a row for each set that was scored."""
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
