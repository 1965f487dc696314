"""The commands that carry a corpus into another language, and `translators`, which lists ways."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer
from msgspec.structs import replace

from slu_port.cli.options import (
    AsJson,
    Glossary,
    Keep,
    KeepWord,
    NullLabel,
    OutFile,
    Partition,
    Replace,
    Source,
    Target,
)
from slu_port.cli.output import print_json, print_table, save_corpus
from slu_port.core.errors import SettingsError
from slu_port.core.files import check_not_input

if TYPE_CHECKING:
    from slu_port.transfer.settings import TransferSettings

app = typer.Typer()
logger = logging.getLogger(__name__)

CorpusFile = Annotated[Path, typer.Argument(metavar="CORPUS", help="The annotated corpus.")]
Embeddings = Annotated[
    bool, typer.Option(help="Project with embeddings too, if the neural extra is installed.")
]


@app.command()
def translate(
    corpus_file: CorpusFile,
    source: Source,
    target: Target,
    spec: Annotated[
        str | None,
        typer.Option("--translator", metavar="SPEC", help="Default: the first offline one."),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="The file to write.")] = None,
    export: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Only list the texts that a file: translator needs."),
    ] = None,
    method: Annotated[
        str, typer.Option(metavar="NAME", help="auto, segments, markers or projection.")
    ] = "auto",
    keep: Keep = None,
    local: Replace = None,
    keep_word: KeepWord = None,
    glossary: Glossary = None,
    embeddings: Embeddings = True,
    partition: Partition = None,
    null_label: NullLabel = None,
) -> None:
    """Translate a corpus with one translator, and carry its labels across."""
    from slu_port.assistants.platforms import open_project
    from slu_port.lang.identifying import check_language
    from slu_port.reading import read_corpus
    from slu_port.transfer.corpus import translate_corpus
    from slu_port.transfer.requests import export_texts
    from slu_port.translators.registry import open_translators, parse_spec
    from slu_port.translators.shield.rules import read_glossary

    settings = replace(
        _transfer_settings(method, keep, local, embeddings),
        keep_words=tuple(keep_word or ()),
        glossary=read_glossary(glossary, source, target) if glossary else {},
    )
    corpus = read_corpus(corpus_file, partition=partition, role="train", null_label=null_label)
    if export:
        check_language(corpus.texts, source, corpus.place(0))
        whole = open_project(corpus_file, source, target)
        responses = [each.text.strip() for each in whole.texts] if whole else []
        count = export_texts(whole.corpus if whole else corpus, export, settings, responses)
        logger.info(
            "Listed %d texts; add translations, then use --translator file:%s", count, export
        )
    elif out:
        legs = parse_spec(spec, source, target) if spec else []
        tables = [Path(leg.argument).expanduser() for leg in legs if leg.kind == "file"]
        _check_out(out, local, corpus_file, *tables, *filter(None, [glossary]))
        translator = open_translators([spec] if spec else [], source, target)[0]
        save_corpus(translate_corpus(corpus, translator, source, target, settings), out)
    else:
        raise SettingsError("nothing to write; give --out FILE, or --export FILE")


@app.command()
def project(
    corpus_file: CorpusFile,
    translations: Annotated[
        Path, typer.Argument(metavar="TRANSLATIONS", help="Plain text, a line for each utterance.")
    ],
    source: Source,
    target: Target,
    out: OutFile,
    keep: Keep = None,
    local: Replace = None,
    embeddings: Embeddings = True,
    partition: Partition = None,
    null_label: NullLabel = None,
) -> None:
    """Put a corpus's labels on translations that you already have."""
    from slu_port.reading import read_corpus
    from slu_port.transfer.projection import project_corpus
    from slu_port.transfer.requests import read_translations

    settings = _transfer_settings("projection", keep, local, embeddings)
    _check_out(out, local, corpus_file, translations)
    corpus = read_corpus(corpus_file, partition=partition, role="train", null_label=null_label)
    texts = read_translations(translations, corpus)
    save_corpus(project_corpus(corpus, texts, source, target, settings), out)


@app.command()
def translators(source: Source, target: Target, as_json: AsJson = False) -> None:
    """List what can translate a pair now, and what installing would add."""
    from slu_port.core.extras import extra_remedy
    from slu_port.translators.hf import NEEDS_HF_EXTRA
    from slu_port.translators.registry import list_translators

    offers = list_translators(source, target)
    if as_json:
        for offer in offers:
            print_json(offer)
        return
    print_table(
        ["translator", "status", "runs", "licence"],
        [(o.spec, o.status, "on a server" if o.online else "here", o.licence) for o in offers],
    )
    best = offers[0]
    if best.needs and not best.online:
        pair = f"--from {source} --to {target}"
        print(f"Nothing offline is installed for this pair. This would work, and {best.status}:")
        print(f"  slu-port port TRAIN {pair} --translator {best.spec} --out DIR")
    if any(offer.needs == NEEDS_HF_EXTRA for offer in offers):
        print(f"For neural models, {extra_remedy('hf')}")


def _check_out(out: Path, local: list[str] | None, *inputs: Path) -> None:
    """Refuse, before any work, an `out` that names no format or is one of the files to read."""
    from slu_port.formats.registry import output_format

    check_not_input(out, *inputs, *(each.partition("=")[2] for each in local or ()))
    output_format(out)


def _transfer_settings(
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
