"""From users' texts or a ported corpus to an ARPA file: the search, building and measuring."""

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
from slu_port.core.utterance import Utterance
from slu_port.core.versions import Versions
from slu_port.lang.identifying import check_language
from slu_port.lang.tokens import guess_dotless_language
from slu_port.ngram.language_model import (
    LanguageModel,
    Perplexity,
    Texts,
    build_language_model,
    measure_perplexity,
    subset_perplexity,
)
from slu_port.ngram.settings import LmSettings
from slu_port.reading import as_texts
from slu_port.search.settings import Strategy
from slu_port.search.subsets import SearchResult, search_subsets

logger = logging.getLogger(__name__)

Text = StrPath | Iterable[str | Utterance]
"""A file of sentences, any corpus file, or the sentences or utterances themselves."""

LM_NAME = "lm.arpa"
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
    *texts: Text,
    out: StrPath,
    language: str | None = None,
    dev: Text | None = None,
    order: int = 3,
    method: str = "interpolate",
    general: Sequence[Text] = (),
    general_arpa: StrPath | None = None,
    vocabulary: StrPath | Sequence[str] | None = None,
    max_ngrams: int | None = None,
) -> WrittenLm:
    """Write an n-gram model; with `dev`, of the subset of `texts` with the lowest perplexity."""
    if isinstance(general, str):
        raise TypeError("general takes a list of texts; write general=[path]")
    settings = LmSettings(order, method, max_ngrams)
    check_not_input(out, *texts, *general, dev, general_arpa, vocabulary)
    corpora, more = _read(texts, "train", language), _read(general, "train", language)
    dev_lines = None if dev is None else _lines(*_read([dev], "dev", language).values())
    language = language_tag(language) if language else _language_of(corpora.values())
    held_out = HeldOut(dev_lines or ())
    rows = {name: _apart(held_out, corpus, name) for name, corpus in corpora.items()}
    lines = {name: _lines(own) for name, own in rows.items()}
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
        general={name: _lines(_apart(held_out, corpus, name)) for name, corpus in more.items()},
        general_arpa=general_arpa,
        vocabulary=words,
    )
    return _written(model, out, language, search, chosen, dev_lines or ())


def write_language_model(
    utterances: Sequence[Versions],
    out: StrPath,
    *,
    language: str,
    settings: LmSettings,
    sentences: Texts | None = None,
    resources: Resources | None = None,
    dev: Sequence[str] = (),
    test: Sequence[str] = (),
    logs: Sequence[str] = (),
    general: Sequence[str] = (),
    strategy: Strategy = "auto",
) -> WrittenLm:
    """Write the model of a port or a trained model, and measure it as a recognizer reads it.

    `sentences` are each translator's whole-sentence translations, which the paper's method counts.
    """
    translations = _translations(utterances, sentences, settings)
    given = [v.row.text for each in utterances for v in each.targets if not v.translator]
    texts = translations or {_GIVEN: given}
    search = _search(texts, dev, language, settings, strategy=strategy) if dev else None
    chosen = search.best.names if search else tuple(texts)
    # A plain union is of the translations alone.
    own = {"extra": given if translations else (), "logs": logs} if settings.mixes else {}
    model = build_language_model(
        texts,
        settings=settings,
        language=language,
        chosen=chosen,
        dev=dev or None,
        annotated=[row for each in utterances for row in each.by(chosen).rows],
        listed=resources.lookups if resources else None,
        sources=[each.source.text for each in utterances if each.source],
        general={name: lines for name, lines in {**own, "general": general}.items() if lines},
    )
    return _written(model, out, language, search, chosen, dev, test)


def as_model_file(arpa: Path) -> dict[str, bytes]:
    """The file as a saved model holds it. A large one would be a tenth of the folder unzipped."""
    content = arpa.read_bytes()
    if len(content) <= _MAX_PLAIN_BYTES:
        return {LM_NAME: content}
    return {f"{LM_NAME}.gz": gzip.compress(content, compresslevel=3, mtime=0)}


def search_language_model(
    utterances: Sequence[Versions],
    dev: Sequence[str],
    *,
    language: str,
    settings: LmSettings,
    sentences: Texts | None = None,
    strategy: Strategy = "auto",
) -> SearchResult:
    """The dev perplexity of each subset of the translators, over the words of all of them."""
    texts = _translations(utterances, sentences, settings)
    return _search(texts, dev, language, settings, strategy=strategy)


def _translations(
    utterances: Sequence[Versions], sentences: Texts | None, settings: LmSettings
) -> Texts:
    """Each translator's best version of each utterance, line for line."""
    made = [v for each in utterances for v in each.targets if v.translator]
    if sentences and not (settings.mixes and any(v.method != "segments" for v in made)):
        return sentences
    best = [{v.translator: v.row.text for v in reversed(each.targets)} for each in utterances]
    names = dict.fromkeys(version.translator for version in made)
    return {name: [texts.get(name, "") for texts in best] for name in names}


def _search(
    texts: Texts,
    dev: Sequence[str],
    language: str,
    settings: LmSettings,
    vocabulary: Sequence[str] | None = None,
    strategy: Strategy = "auto",
) -> SearchResult:
    # A subset takes less time than sending it to a worker, or than keeping its score.
    return search_subsets(
        list(texts),
        subset_perplexity(texts, dev, settings, language, vocabulary),
        higher_is_better=False,
        description="language model",
        strategy=strategy,
    )


def _read(texts: Sequence[Text], role: str, language: str | None) -> dict[str, Corpus]:
    corpora = {}
    for number, text in enumerate(texts, 1):
        name = str(text) if isinstance(text, str | os.PathLike) else f"#{number}"
        corpora[name] = as_texts(text, role=role)
        if language:
            check_language(_lines(corpora[name]), language, name)
    return corpora


def _language_of(corpora: Iterable[Corpus]) -> str:
    """The language that a corpus states, or a guess. Only the case of `I` depends on it."""
    for corpus in corpora:
        if language := corpus.language or guess_dotless_language(corpus.texts):
            return language
    return "und"


def _apart(held_out: HeldOut, corpus: Corpus, name: str) -> list[Utterance]:
    kept, note = held_out.kept(_lines(corpus), name)
    if note:
        logger.warning(note)
    return [corpus[at] for at in kept]


def _lines(rows: Iterable[Utterance]) -> list[str]:
    return [row.text for row in rows]


def _written(
    model: LanguageModel,
    out: StrPath,
    language: str,
    search: SearchResult | None,
    chosen: tuple[str, ...],
    dev: Sequence[str],
    test: Sequence[str] = (),
) -> WrittenLm:
    model.write_arpa(out)
    if (dev or test) and not installed("kenlm"):
        logger.info("kenlm is not installed, so the language model's perplexity was not measured")
        dev = test = ()
    on_dev, on_test = (measure_perplexity(out, s, language) if s else None for s in (dev, test))
    return WrittenLm(len(model.model), model.weights, search, on_dev, on_test, chosen)
