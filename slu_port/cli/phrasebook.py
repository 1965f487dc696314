"""`slu-port phrasebook`: approved translations that generalise, or a refusal."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

import slu_port
from slu_port.cli import console
from slu_port.cli.console import batch_inputs, print_json, print_table

if TYPE_CHECKING:
    from slu_port.phrasebook.evaluation import InputScores, Quality

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A built phrasebook.")]
PairsFile = Annotated[
    Path, typer.Argument(metavar="PAIRS", help="A sentence, a tab and its translation a line.")
]
ParserName = Annotated[
    str | None,
    typer.Option(
        metavar="MODEL|F.conllu",
        help="A spaCy model, or your own parses. Default: the language's small spaCy model.",
    ),
]
RecognizerSpec = Annotated[
    str, typer.Option(metavar="SPEC", help="whisper, whisper:MODEL or pocketsphinx:stock.")
]

app = typer.Typer()
phrasebook = typer.Typer(help="Translate by approved examples, or decline.", no_args_is_help=True)
app.add_typer(phrasebook, name="phrasebook")


@phrasebook.command()
def build(
    pairs: PairsFile,
    source: console.SourceLanguage,
    target: console.TargetLanguage,
    out: console.OutFolder,
    dev: console.Dev = None,
    parser: ParserName = None,
    thesaurus: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="A table of word and class. Default: WordNet."),
    ] = None,
    lexicon: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A word and its translation a line.")
    ] = None,
    translator: Annotated[
        str | None, typer.Option(metavar="SPEC", help="Translates the classes' other words.")
    ] = None,
) -> None:
    """Build a phrasebook. With --dev, tune its thresholds."""
    from slu_port.core.languages import language_tag
    from slu_port.core.written import check_replaceable

    check_replaceable(out)
    sides = language_tag(source), language_tag(target)
    examples = slu_port.read_examples(pairs, sides)
    held_out = slu_port.read_examples(dev, sides) if dev else None
    glossary = slu_port.read_lexicon(lexicon, sides) if lexicon else {}
    classes = slu_port.read_thesaurus(thesaurus, source)
    machine = slu_port.open_translator(translator, source, target) if translator else None
    parse = slu_port.open_parser(parser, source)
    slu_port.build_phrasebook(
        examples,
        source,
        target,
        parse,
        classes,
        dev=held_out,
        glossary=glossary,
        translator=machine,
    ).save(out)


@phrasebook.command()
def translate(
    folder: Folder,
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="Text lines or CoNLL-U; else stdin.")
    ] = None,
    parser: ParserName = None,
    partition: console.Partition = None,
    audio: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A recording; repeat for more.")
    ] = None,
    recognizer: RecognizerSpec = "whisper",
    recognised: Annotated[
        bool, typer.Option("--recognised", help="The text is a transcript: drop misheard words.")
    ] = False,
    fallback: Annotated[
        str | None, typer.Option(metavar="SPEC", help="A machine translator for declined input.")
    ] = None,
    min_score: Annotated[
        float | None, typer.Option(min=0, max=1, help="Decline under this. Default: as built.")
    ] = None,
) -> None:
    """Print a JSON line for each input. Its translation is null if it is declined."""
    from slu_port.phrasebook.parsing import open_inputs

    if audio and file:
        raise typer.BadParameter("give recordings or a FILE, not both", param_hint="--audio")
    book = slu_port.Phrasebook.load(folder)
    book = book if min_score is None else book.with_min_score(min_score)
    book = book.for_speech() if recognised else book
    source, target = book.contents.source, book.contents.target
    machine = slu_port.open_translator(fallback, source, target) if fallback else None
    if audio:
        parse = slu_port.open_parser(parser, source)
        for result in book.translate_audio(audio, recognizer, parse, machine):
            print_json(result)
        return
    inputs, parse = open_inputs(file, parser, source, partition)
    for batch in batch_inputs(inputs, file):
        results = book.translate([row.text for row in batch], parse, machine)
        for row, result in zip(batch, results, strict=True):
            print_json(msgspec.structs.replace(result, id=row.id))


@phrasebook.command()
def classes(folder: Folder, as_json: console.AsJson = False) -> None:
    """Show the classes, their similarities, and why each word was split off."""
    book = slu_port.Phrasebook.load(folder)
    found = sorted(book.selector.classes.report, key=lambda each: -(each.average or 0))
    if as_json:
        for each in found:
            print_json(each)
        return
    rows = (
        (each.name, _round(each.average), m.word, m.nearest, _round(m.similarity), m.split or "")
        for each in found
        for m in each.members
    )
    header = ("class", "average", "word", "most like", "similarity", "split off")
    print_table(header, rows, book.settings.thresholds())


@phrasebook.command()
def expressions(folder: Folder) -> None:
    """Print a JSON line for each simplified expression, with its examples."""
    for expression, examples in slu_port.Phrasebook.load(folder).expressions().items():
        pairs = dict.fromkeys((example.source.text, example.translation) for example in examples)
        print_json({"expression": expression, "examples": list(pairs)})


def _round(similarity: float | None) -> str | None:
    return None if similarity is None else f"{similarity:.3f}"


@phrasebook.command()
def evaluate(
    folder: Folder,
    test: PairsFile,
    parser: ParserName = None,
    speak: Annotated[
        bool, typer.Option("--speak", help="Translate what is heard in synthetic speech.")
    ] = False,
    recognizer: RecognizerSpec = "whisper",
    voice: console.VoiceSpec = None,
    as_json: console.AsJson = False,
) -> None:
    """Compare fine clustering, the thesaurus alone and a translation memory, by chrF."""
    from slu_port.phrasebook.evaluation import evaluate_phrasebook, speak_and_recognise

    book, heard = slu_port.Phrasebook.load(folder), None
    pairs = slu_port.read_examples(test, (book.contents.source, book.contents.target))
    parse = slu_port.open_parser(parser, book.contents.source)
    if speak:
        texts = [text for text, _ in pairs]
        heard = speak_and_recognise(texts, book.contents.source, recognizer, voice)
    for result in evaluate_phrasebook(book, pairs, parse, heard):
        (print_json if as_json else _print_evaluation)(result)


def _print_evaluation(result: "InputScores") -> None:
    from slu_port.phrasebook.evaluation import BANDS

    systems = result.systems
    rows = [(name, "own", *_list_cells(each.own)) for name, each in systems.items() if each.own]
    rows += [(name, "held", *_list_cells(each.held)) for name, each in systems.items()]
    header = ("system", "coverage", "translated", "rejected %", "bad", "chrF", *BANDS)
    kind = "synthetic speech" if result.spoken else "text"
    print_table(header, rows, f"{result.inputs}: {result.count} inputs, {kind}; % by chrF band")
    curves = [{q.coverage: q.chrf for q in each.curve} for each in systems.values()]
    points = sorted({coverage for curve in curves for coverage in curve})
    table = ((point, *(curve.get(point) for curve in curves)) for point in points)
    print_table(("coverage %", *systems), table, "chrF against coverage")


def _list_cells(quality: "Quality") -> tuple[object, ...]:
    return quality.translated, quality.rejection, quality.bad, quality.chrf, *quality.bands
