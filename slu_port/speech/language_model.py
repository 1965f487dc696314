"""Writing the language model that a recognizer uses, from texts or from a port's table."""

import gzip
import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path

import msgspec

from slu_port.core.corpus import Corpus, Resources
from slu_port.core.extras import installed
from slu_port.core.files import StrPath, check_not_input, read_lines
from slu_port.core.held_out import HeldOut
from slu_port.core.languages import language_tag
from slu_port.core.manifest import add_files
from slu_port.core.rows import Group, Row, group_rows
from slu_port.core.utterance import Utterance
from slu_port.lang.identifying import check_language
from slu_port.lang.tokens import guess_dotless_language
from slu_port.ngram.backoff import write_arpa
from slu_port.ngram.language_model import (
    LanguageModel,
    NamedTexts,
    Perplexity,
    build_language_model,
    make_subset_scorer,
    measure_perplexity,
)
from slu_port.ngram.settings import LmSettings
from slu_port.reading import as_texts
from slu_port.search.settings import Strategy
from slu_port.search.subsets import SearchResult, search_subsets
from slu_port.speech.listener import LM_NAME

logger = logging.getLogger(__name__)

LmText = StrPath | Iterable[str | Utterance]
"""A file of sentences, any corpus file, or the sentences or utterances themselves."""

_MAX_PLAIN_BYTES = 10_000_000
_GIVEN = "given"


class WrittenLm(msgspec.Struct, frozen=True):
    """What was written. `search` needs dev, and the perplexities kenlm too."""

    ngrams: int
    weights: Mapping[str, float]
    search: SearchResult | None
    dev_perplexity: Perplexity | None
    test_perplexity: Perplexity | None
    chosen: tuple[str, ...]
    """The texts or translators that the model was built from."""


def make_lm(
    *texts: LmText,
    out: StrPath,
    language: str | None = None,
    dev: LmText | None = None,
    order: int = 3,
    method: str = "interpolate",
    general: Sequence[LmText] = (),
    general_arpa: StrPath | None = None,
    vocabulary: StrPath | Sequence[str] | None = None,
    max_ngrams: int | None = None,
) -> WrittenLm:
    """Write an n-gram model; with `dev`, of the subset of `texts` with the lowest perplexity."""
    if isinstance(general, str):
        raise TypeError("general takes a list of texts; write general=[path]")
    settings = LmSettings(order, method, max_ngrams)
    check_not_input(out, *texts, *general, dev, general_arpa, vocabulary)
    corpora, more = _read_texts(texts, "train", language), _read_texts(general, "train", language)
    dev_lines = None if dev is None else _list_texts(*_read_texts([dev], "dev", language).values())
    language = language_tag(language) if language else _find_language(corpora.values())
    held_out = HeldOut(dev_lines or ())
    rows = {name: held_out.drop_repeats(corpus, name) for name, corpus in corpora.items()}
    lines = {name: _list_texts(own) for name, own in rows.items()}
    words = read_lines(vocabulary) if isinstance(vocabulary, str | os.PathLike) else vocabulary
    search = None if dev_lines is None else _search(lines, dev_lines, language, settings, words)
    chosen = search.best.names if search else tuple(lines)
    listed: dict[str, tuple[str, ...]] = {}
    for label, values in chain(*(corpora[name].resources.lookups.items() for name in chosen)):
        listed[label] = listed.get(label, ()) + values
    model = build_language_model(
        lines,
        settings=settings,
        language=language,
        chosen=chosen,
        dev=dev_lines,
        annotated=[row for name in chosen for row in rows[name]],
        listed=listed,
        general={
            name: _list_texts(held_out.drop_repeats(corpus, name)) for name, corpus in more.items()
        },
        general_arpa=general_arpa,
        vocabulary=words,
    )
    return _write_and_measure(model, out, language, search, chosen, dev_lines or ())


def write_language_model(
    rows: Sequence[Row],
    out: StrPath,
    *,
    language: str,
    settings: LmSettings,
    translators: Sequence[str] = (),
    resources: Resources | None = None,
    dev: Sequence[str] = (),
    test: Sequence[str] = (),
    logs: Sequence[str] = (),
    general: Sequence[str] = (),
    strategy: Strategy = "auto",
) -> WrittenLm:
    """Write the model of a port or a trained model, and measure it as a recognizer reads it."""
    groups = group_rows(row for row in rows if row.kind == "utterance")
    translations = _list_translations(rows, translators, settings)
    given = [row.text for group in groups for row in group.rows if not row.is_translation]
    has_translations = any(map(any, translations.values()))
    texts = translations if has_translations else dict.fromkeys(translators or [_GIVEN], given)
    search = _search(texts, dev, language, settings, strategy=strategy) if dev else None
    chosen = search.best.names if search else tuple(texts)
    # A plain union is of the translations alone.
    own = {"extra": given if has_translations else (), "logs": logs} if settings.mixes else {}
    model = build_language_model(
        texts,
        settings=settings,
        language=language,
        chosen=chosen,
        dev=dev or None,
        annotated=[each for group in groups for each in group.by(chosen).utterances],
        listed=resources.lookups if resources else None,
        sources=[group.source.text for group in groups if group.source],
        general={name: lines for name, lines in {**own, "general": general}.items() if lines},
    )
    return _write_and_measure(model, out, language, search, chosen, dev, test)


def add_to_model(arpa: Path, folder: StrPath) -> None:
    """Put an ARPA file into a saved model. It is gzipped above 10 MB, to keep the folder small."""
    name, content = LM_NAME, arpa.read_bytes()
    if len(content) > _MAX_PLAIN_BYTES:
        name, content = f"{LM_NAME}.gz", gzip.compress(content, compresslevel=3, mtime=0)
    add_files(Path(folder), {name: content})


def search_language_model(
    rows: Sequence[Row],
    translators: Sequence[str],
    dev: Sequence[str],
    *,
    language: str,
    settings: LmSettings,
    strategy: Strategy = "auto",
) -> SearchResult:
    """Find the dev perplexity of each subset of the translators, over the words of all of them."""
    texts = _list_translations(rows, translators, settings)
    return _search(texts, dev, language, settings, strategy=strategy)


def _list_translations(
    rows: Sequence[Row], names: Sequence[str], settings: LmSettings
) -> NamedTexts:
    """List each translator's best row for each source row, line for line.

    Translated segments make poor sentences. So if there is nothing else, and in the paper's method,
    whole-sentence translations are listed instead, with or without labels, or the reviewer's rows.
    """
    labelled = [row for row in rows if row.kind == "utterance"]
    if settings.mixes and any(row.is_translation and row.method != "segments" for row in labelled):
        best = [
            {row.translator: row.text for row in reversed(g.rows)} for g in group_rows(labelled)
        ]
        return {name: [texts.get(name, "") for texts in best] for name in names}

    def find_sentences(group: Group) -> list[str]:
        whole = [row for row in group.rows if row.method != "segments" and row.text]
        return [row.text for row in (whole[:1] if whole and whole[0].is_translation else whole)]

    groups = group_rows(r for r in rows if r.source and r.kind in ("utterance", "sentence"))
    return {
        name: [s for group in groups for s in find_sentences(group.by([name]))] for name in names
    }


def _search(
    texts: NamedTexts,
    dev: Sequence[str],
    language: str,
    settings: LmSettings,
    vocabulary: Sequence[str] | None = None,
    strategy: Strategy = "auto",
) -> SearchResult:
    # A subset takes less time than sending it to a worker, or than keeping its score.
    return search_subsets(
        list(texts),
        make_subset_scorer(texts, dev, settings, language, vocabulary),
        higher_is_better=False,
        description="language model",
        strategy=strategy,
    )


def _read_texts(texts: Sequence[LmText], role: str, language: str | None) -> dict[str, Corpus]:
    corpora = {}
    for number, text in enumerate(texts, 1):
        name = str(text) if isinstance(text, str | os.PathLike) else f"#{number}"
        corpora[name] = as_texts(text, role=role)
        if language:
            check_language(_list_texts(corpora[name]), language, name)
    return corpora


def _find_language(corpora: Iterable[Corpus]) -> str:
    """Find the language that a corpus states, or guess. Only the case of `I` depends on it."""
    for corpus in corpora:
        if language := corpus.language or guess_dotless_language(corpus.texts):
            return language
    return "und"


def _list_texts(rows: Iterable[Utterance]) -> list[str]:
    return [row.text for row in rows]


def _write_and_measure(
    model: LanguageModel,
    out: StrPath,
    language: str,
    search: SearchResult | None,
    chosen: tuple[str, ...],
    dev: Sequence[str],
    test: Sequence[str] = (),
) -> WrittenLm:
    write_arpa(model.model, out)
    if (dev or test) and not installed("kenlm"):
        logger.info("kenlm is not installed, so the language model's perplexity was not measured")
        dev = test = ()
    on_dev, on_test = (measure_perplexity(out, s, language) if s else None for s in (dev, test))
    return WrittenLm(len(model.model), model.weights, search, on_dev, on_test, chosen)
