"""What the commands share: the options that they take, and how they read and print."""

import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Annotated, Literal, NoReturn

import msgspec
import typer

import slu_port
from slu_port.core.corpus import Corpus
from slu_port.core.utterance import Utterance

logger = logging.getLogger(__name__)

_BATCH_SIZE = 2_000

SourceLanguage = Annotated[
    str, typer.Option("--from", metavar="LANG", help="The language you have.")
]
TargetLanguage = Annotated[str, typer.Option("--to", metavar="LANG", help="The language you need.")]
Language = Annotated[str, typer.Option("--lang", metavar="LANG", help="The data's language.")]
OutFile = Annotated[Path, typer.Option("--out", metavar="FILE", help="The file to write.")]
OutFolder = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write.")]
Dev = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Data to select and tune on; never trained on.")
]
Test = Annotated[Path | None, typer.Option(metavar="FILE", help="Data to score on, last.")]
Translators = Annotated[
    list[str] | None,
    typer.Option(
        "--translator",
        metavar="SPEC",
        help="A translator; repeat for more. Default: a neural model, and Apertium's routes.",
    ),
]
Partition = Annotated[
    str | None, typer.Option(metavar="NAME", help="train, dev or test, if the file holds several.")
]
NullLabel = Annotated[
    str | None, typer.Option(metavar="LABEL", help="A label that means unlabelled.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON lines instead of a table.")]
Keep = Annotated[
    list[str] | None, typer.Option(metavar="LABEL", help="Keep this label's values as written.")
]
Replace = Annotated[
    list[str] | None,
    typer.Option(
        "--replace", metavar="LABEL=FILE", help="Use the local values in FILE, one a line."
    ),
]
KeepWord = Annotated[
    list[str] | None,
    typer.Option("--keep-word", metavar="WORD", help="Never translate this word; repeat for more."),
]
Glossary = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A table of terms and their required translations."),
]
Formality = Annotated[
    Literal["formal", "informal"] | None,
    typer.Option(help="How the responses address the user. For deepl and llm:."),
]
Style = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Your style guide for the responses. For llm:.")
]
Check = Annotated[
    bool,
    typer.Option(
        "--check", help="Write nothing; fail if a response is unapproved or the output is behind."
    ),
]
MinScore = Annotated[
    float | None, typer.Option(metavar="PERCENT", help="Fail, and write nothing, under this score.")
]
Jobs = Annotated[int | None, typer.Option(min=1, help="Workers. Default: all cores.")]
Lists = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="More entries for the model's labels, in JSON or YAML."),
]
InputTranslator = Annotated[
    str | None, typer.Option(metavar="SPEC", help="For a model that translates its input.")
]
VoiceSpec = Annotated[
    str | None,
    typer.Option(
        metavar="SPEC",
        help="piper:NAME, piper:FILE.onnx or espeak:VOICE. Default: Piper if it has the language.",
    ),
]


def check_html(path: Path, option: str) -> None:
    """Refuse a report's name unless it is HTML, so that a slip cannot overwrite data."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise typer.BadParameter("name an .html file", param_hint=option)


def exit_with_problems(problems: Sequence[str], min_score: float | None) -> NoReturn:
    """End `--check`: print what it found, and fail if there is anything."""
    if min_score is not None:
        raise typer.BadParameter("--check measures nothing, so give --min-score to the port itself")
    print(*problems or ["Every response is approved, and the output is up to date."], sep="\n")
    raise typer.Exit(int(bool(problems)))


def print_json(value: object) -> None:
    """Print one JSON line."""
    print(msgspec.json.encode(value).decode())


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None
) -> None:
    """Print a table. Floats get one decimal and None a dash, and no cell is console markup."""
    from rich import box, console, table

    view = table.Table(title=title, title_justify="left", box=box.SIMPLE_HEAD)
    for name in header:
        view.add_column(name, overflow="fold")
    for row in rows:
        view.add_row(*map(_format_cell, row))
    width = None if sys.stdout.isatty() else 200
    console.Console(markup=False, emoji=False, highlight=False, width=width).print(view)


def _format_cell(value: object) -> str:
    if value is None:
        return "-"
    return f"{value:.1f}" if isinstance(value, float) else str(value)


def save_corpus(corpus: Corpus, path: Path, format: str | None = None) -> None:
    """Write a corpus, and warn of whatever its format cannot hold."""
    for loss in slu_port.write_corpus(corpus, path, format=format):
        logger.warning("%s", loss)


def batch_inputs(inputs: Iterator[Utterance], file: Path | None) -> Iterator[list[Utterance]]:
    """Group the input for speed, unless a person is typing it. `file` is None for stdin."""
    size = 1 if file is None and sys.stdin.isatty() else _BATCH_SIZE
    while batch := list(islice(inputs, size)):
        yield batch
