"""`slu-port phrasebook evaluate`."""

from typing import TYPE_CHECKING, Annotated

import typer

from slu_port.cli import options
from slu_port.cli.output import print_json, print_table
from slu_port.cli.phrasebook_options import Folder, PairsFile, Parser, Recognizer
from slu_port.cli.speech import Voice

if TYPE_CHECKING:
    from slu_port.phrasebook.evaluation import Evaluation, Quality

app = typer.Typer()


@app.command()
def evaluate(
    folder: Folder,
    test: PairsFile,
    parser: Parser = None,
    speak: Annotated[
        bool, typer.Option("--speak", help="Translate what is heard in synthetic speech.")
    ] = False,
    recognizer: Recognizer = "whisper",
    voice: Voice = None,
    as_json: options.AsJson = False,
) -> None:
    """Compare fine clustering, the thesaurus alone and a translation memory, by chrF."""
    from slu_port.phrasebook import evaluation
    from slu_port.phrasebook.book import Phrasebook
    from slu_port.phrasebook.building import read_examples
    from slu_port.phrasebook.parsing import open_parser

    book, pairs, heard = Phrasebook.load(folder), read_examples(test), None
    parse = open_parser(parser, book.contents.source)
    if speak:
        from slu_port.phrasebook.hearing import speak_and_recognise

        texts = [text for text, _ in pairs]
        heard = speak_and_recognise(texts, book.contents.source, recognizer, voice)
    for result in evaluation.evaluate(book, pairs, parse, heard):
        (print_json if as_json else _print_evaluation)(result)


def _print_evaluation(result: "Evaluation") -> None:
    from slu_port.phrasebook.evaluation import BANDS

    systems = result.systems
    rows = [(name, "own", *_cells(each.own)) for name, each in systems.items() if each.own]
    rows += [(name, "held", *_cells(each.held)) for name, each in systems.items()]
    header = ("system", "coverage", "translated", "rejected %", "bad", "chrF", *BANDS)
    kind = "synthetic speech" if result.spoken else "text"
    print_table(header, rows, f"{result.inputs}: {result.count} inputs, {kind}; % by chrF band")
    curves = [{q.coverage: q.chrf for q in each.curve} for each in systems.values()]
    points = sorted({coverage for curve in curves for coverage in curve})
    table = ((point, *(curve.get(point) for curve in curves)) for point in points)
    print_table(("coverage %", *systems), table, "chrF against coverage")


def _cells(quality: "Quality") -> tuple[object, ...]:
    return quality.translated, quality.rejection, quality.bad, quality.chrf, *quality.bands
