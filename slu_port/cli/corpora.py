"""The commands that take a corpus: to check it, convert it, or carry it into another language."""

import dataclasses
import logging
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer
from msgspec.structs import replace

import slu_port
from slu_port.cli import console
from slu_port.cli.console import (
    print_json,
    print_table,
    save_corpus,
)
from slu_port.core.errors import SettingsError
from slu_port.core.files import check_not_input
from slu_port.core.languages import language_tag

if TYPE_CHECKING:
    from slu_port.transfer.settings import TransferSettings

app = typer.Typer()
logger = logging.getLogger(__name__)

_FORMATS = "jsonl, massive, conll, triplets, rasa, snips, csv, tsv, xlsx or text"

CorpusFile = Annotated[Path, typer.Argument(metavar="CORPUS", help="The annotated corpus.")]
Embeddings = Annotated[
    bool, typer.Option(help="Project with embeddings too, if the neural extra is installed.")
]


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
    partition: console.Partition = None,
    null_label: console.NullLabel = None,
    tag_column: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN", help="Which column of tags to read: its name, or in CoNLL its number."
        ),
    ] = None,
) -> None:
    """Write a corpus in another format, and say what that format cannot hold."""
    check_not_input(target, source)
    corpus = slu_port.read_corpus(
        source, partition=partition, null_label=null_label, tag_column=tag_column
    )
    corpus = dataclasses.replace(corpus, language=language_tag(lang)) if lang else corpus
    save_corpus(corpus, target, format)
    logger.info("read %s utterances as %s, and wrote %s", f"{len(corpus):,}", corpus.format, target)


@app.command()
def check(
    corpora: Annotated[
        list[Path],
        typer.Argument(metavar="CORPUS...", help="The training data, then any dev and test sets."),
    ],
    null_label: console.NullLabel = None,
    as_json: console.AsJson = False,
) -> None:
    """Find conflicting labels, train/test overlap, rare or unseen labels and suspicious spans.

    Exits with status 1 if there are errors; warnings alone give 0.
    """
    findings = slu_port.check_files(corpora, null_label=null_label)
    for finding in findings:
        (print_json if as_json else print)(finding)
    counts = Counter(finding.kind for finding in findings)
    logger.info("%s", ", ".join(f"{kind}: {n:,}" for kind, n in counts.items()) or "nothing found")
    raise typer.Exit(int(any(finding.is_error for finding in findings)))


@app.command()
def translate(
    corpus_file: CorpusFile,
    source: console.SourceLanguage,
    target: console.TargetLanguage,
    spec: Annotated[
        str | None,
        typer.Option("--translator", metavar="SPEC", help="Default: the best offline one."),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="The file to write.")] = None,
    export: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Only list the texts for a file: translator, as a table or .po."
        ),
    ] = None,
    method: Annotated[
        str, typer.Option(metavar="NAME", help="auto, segments, markers or projection.")
    ] = "auto",
    keep: console.Keep = None,
    local: console.Replace = None,
    keep_word: console.KeepWord = None,
    glossary: console.Glossary = None,
    embeddings: Embeddings = True,
    partition: console.Partition = None,
    null_label: console.NullLabel = None,
) -> None:
    """Translate a corpus with one translator, and carry its labels across."""
    from slu_port.assistants.platforms import open_project
    from slu_port.lang.identifying import check_language
    from slu_port.transfer.corpus import export_texts, translate_corpus
    from slu_port.translators.registry import parse_spec

    settings = replace(
        _read_settings(method, keep, local, embeddings),
        keep_words=tuple(keep_word or ()),
        glossary=slu_port.read_glossary(glossary, source, target) if glossary else {},
    )
    corpus = slu_port.read_corpus(
        corpus_file, partition=partition, role="train", null_label=null_label
    )
    if export:
        check_language(corpus.texts, source, corpus.place(0))
        whole = open_project(corpus_file, source, target)
        responses = {each.text: each.name for each in whole.texts} if whole else {}
        count = export_texts(
            whole.corpus if whole else corpus, export, settings, (source, target), responses
        )
        logger.info(
            "Listed %d texts; add translations, then use --translator file:%s", count, export
        )
    elif out:
        legs = parse_spec(spec, source, target) if spec else []
        tables = [Path(leg.argument).expanduser() for leg in legs if leg.kind == "file"]
        _check_out(out, local, corpus_file, *tables, *filter(None, [glossary]))
        save_corpus(translate_corpus(corpus, spec, source, target, settings), out)
    else:
        raise SettingsError("nothing to write; give --out FILE, or --export FILE")


@app.command()
def project(
    corpus_file: CorpusFile,
    translations: Annotated[
        Path, typer.Argument(metavar="TRANSLATIONS", help="Plain text, a line for each utterance.")
    ],
    source: console.SourceLanguage,
    target: console.TargetLanguage,
    out: console.OutFile,
    keep: console.Keep = None,
    local: console.Replace = None,
    embeddings: Embeddings = True,
    partition: console.Partition = None,
    null_label: console.NullLabel = None,
) -> None:
    """Put a corpus's labels on translations that you already have."""
    from slu_port.transfer.projection import project_corpus, read_translations

    settings = _read_settings("projection", keep, local, embeddings)
    _check_out(out, local, corpus_file, translations)
    corpus = slu_port.read_corpus(
        corpus_file, partition=partition, role="train", null_label=null_label
    )
    texts = read_translations(translations, corpus)
    save_corpus(project_corpus(corpus, texts, source, target, settings), out)


@app.command()
def translators(
    source: console.SourceLanguage, target: console.TargetLanguage, as_json: console.AsJson = False
) -> None:
    """List what can translate a pair now, and what installing would add."""
    from slu_port.core.extras import extra_remedy
    from slu_port.translators.hf import NEEDS_HF_EXTRA

    offers = slu_port.list_translators(source, target)
    if as_json:
        for offer in offers:
            print_json(offer)
        return
    print_table(
        ["translator", "status", "runs", "licence"],
        [(o.spec, o.status, "on a server" if o.online else "here", o.licence) for o in offers],
    )
    best = offers[0]
    if best.needs and not (best.online or best.default):
        pair = f"--from {source} --to {target}"
        print(f"Nothing offline is installed for this pair. This would work, and {best.status}:")
        print(f"  slu-port port TRAIN {pair} --translator {best.spec} --out DIR")
    if any(offer.needs == NEEDS_HF_EXTRA for offer in offers):
        print(f"For neural models, {extra_remedy('hf')}")


def _check_out(out: Path, local: list[str] | None, *inputs: Path) -> None:
    """Refuse, before any work, an `out` that names no format or is one of the files to read."""
    from slu_port.formats.registry import choose_output_format

    check_not_input(out, *inputs, *(each.partition("=")[2] for each in local or ()))
    choose_output_format(out)


def _read_settings(
    method: str, keep: list[str] | None, local: list[str] | None, embeddings: bool
) -> "TransferSettings":
    from slu_port.transfer.settings import Method, TransferSettings
    from slu_port.transfer.values import read_local_values

    return TransferSettings(
        method=cast(Method, method),
        keep=tuple(keep or ()),
        replace=read_local_values(local or ()),
        embeddings=embeddings,
    )
