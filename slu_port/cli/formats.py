"""The commands that look at a corpus's files: `convert` and `check`."""

import logging
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from slu_port.cli.options import AsJson, NullLabel, Partition
from slu_port.cli.output import print_json, save_corpus

app = typer.Typer()
logger = logging.getLogger(__name__)

_FORMATS = "jsonl, massive, conll, triplets, rasa, snips, csv, tsv, xlsx or text"


@app.command()
def convert(
    source: Annotated[Path, typer.Argument(metavar="IN", help="A corpus file or folder.")],
    target: Annotated[Path, typer.Argument(metavar="OUT", help="The file or folder to write.")],
    format: Annotated[
        str | None, typer.Option(metavar="F", help=f"{_FORMATS}. Default: from OUT's name.")
    ] = None,
    lang: Annotated[
        str | None, typer.Option(metavar="LANG", help="The language, for Snips and MASSIVE.")
    ] = None,
    partition: Partition = None,
    null_label: NullLabel = None,
    tag_column: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN", help="Which column of tags to read: its name, or in CoNLL its number."
        ),
    ] = None,
) -> None:
    """Write a corpus in another format, and say what that format cannot hold."""
    from slu_port.core.files import check_not_input
    from slu_port.core.languages import language_tag
    from slu_port.reading import read_corpus

    check_not_input(target, source)
    corpus = read_corpus(source, partition=partition, null_label=null_label, tag_column=tag_column)
    corpus = replace(corpus, language=language_tag(lang)) if lang else corpus
    save_corpus(corpus, target, format)
    logger.info("read %s utterances as %s, and wrote %s", f"{len(corpus):,}", corpus.format, target)


@app.command()
def check(
    corpora: Annotated[
        list[Path],
        typer.Argument(metavar="CORPUS...", help="The training data, then any dev and test sets."),
    ],
    null_label: NullLabel = None,
    as_json: AsJson = False,
) -> None:
    """Find conflicting labels, train/test overlap, rare or unseen labels and suspicious spans.

    Exits with status 1 if there are errors; warnings alone give 0.
    """
    from slu_port.reading import check_files

    findings = check_files(corpora, null_label=null_label)
    for finding in findings:
        (print_json if as_json else print)(finding)
    counts = Counter(finding.kind for finding in findings)
    logger.info("%s", ", ".join(f"{kind}: {n:,}" for kind, n in counts.items()) or "nothing found")
    raise typer.Exit(int(any(finding.is_error for finding in findings)))
