"""`slu-port qa`: characters that answer a question by ranking their responses."""

from pathlib import Path
from typing import Annotated

import msgspec
import typer

from slu_port.cli import options, qa_scoring
from slu_port.cli.batches import in_batches
from slu_port.cli.output import print_json
from slu_port.cli.qa_options import CharacterFolder, LinksFile, Preset, with_settings
from slu_port.cli.qa_scoring import print_scores
from slu_port.qa.settings import QaSettings

app = typer.Typer()
qa = typer.Typer(help="Train, port and ask question-answering characters.", no_args_is_help=True)
qa.add_typer(qa_scoring.app)
app.add_typer(qa, name="qa")

_PORT_FILES = ("model", "links.csv", "results.json", "report.html")


@qa.command()
@with_settings()
def train(
    settings: QaSettings,
    links: LinksFile,
    language: options.Language,
    out: options.OutFolder,
    dev: options.Dev = None,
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
        print_scores({"dev": evaluate(character, dev_links)})


@qa.command()
def ask(
    folder: CharacterFolder,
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
    for batch in in_batches(stream_inputs(file, partition=partition), file):
        for answer in ask_translated(character, batch, inward) if inward else character.ask(batch):
            print_json(answer)


@qa.command()
@with_settings()
def port(
    settings: QaSettings,
    links: LinksFile,
    source: options.Source,
    target: options.Target,
    out: options.OutFolder,
    dev: options.Dev = None,
    test: options.Test = None,
    translators: options.Translators = None,
    keep_responses: Annotated[
        bool, typer.Option("--keep-responses", help="Do not translate the responses.")
    ] = False,
    jobs: Annotated[int | None, typer.Option(min=1, help="Workers. Default: all cores.")] = None,
    preset: Preset = "default",
) -> None:
    """Translate a character. Writes model/, links.csv, results.json and report.html."""
    from slu_port.core.files import check_not_input, write_file
    from slu_port.core.written import check_output, publishing
    from slu_port.qa.porting import port_character
    from slu_port.qa.reading import read_links, write_links
    from slu_port.report.qa import write_qa_report
    from slu_port.search.settings import SearchSettings

    check_not_input(out / "links.csv", links, dev, test)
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
        write_file(staged / "results.json", msgspec.json.format(msgspec.json.encode(results)))
        write_qa_report(results, staged / "report.html")
    print_scores({"dev": results.dev, "test": results.test})
