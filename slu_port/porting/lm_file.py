"""From users' texts or a ported corpus to an ARPA file: the search, building and measuring."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence

import msgspec

from slu_port.core.corpus import Corpus, Resources
from slu_port.core.extras import installed
from slu_port.core.files import StrPath, check_not_input, read_lines
from slu_port.core.utterance import Utterance
from slu_port.core.versions import Versions
from slu_port.formats.reading import as_texts
from slu_port.ngram.language_model import LmSettings, build_language_model, subset_perplexity
from slu_port.ngram.perplexity import Perplexity, measure_perplexity
from slu_port.ngram.pool import Texts
from slu_port.ngram.slot_values import with_value_lists
from slu_port.search.settings import Strategy
from slu_port.search.subsets import SearchResult, search_subsets

logger = logging.getLogger(__name__)

_GIVEN = "given"

Text = StrPath | Iterable[str | Utterance]
"""A file of sentences, any corpus file, or the sentences or utterances themselves."""


class WrittenLm(msgspec.Struct, frozen=True):
    """What was written. `search` needs dev, and the perplexities kenlm too."""

    ngrams: int
    weights: Mapping[str, float]
    search: SearchResult | None
    dev_perplexity: Perplexity | None
    test_perplexity: Perplexity | None = None
    chosen: tuple[str, ...] = ()
    """The texts or translators that the model was built from."""


def search_language_model(
    utterances: Sequence[Versions],
    dev: Sequence[str],
    *,
    language: str,
    settings: LmSettings,
    sentences: Texts | None = None,
    strategy: Strategy = "auto",
) -> SearchResult:
    """Each subset of the translators' dev perplexity, over the words of all of them."""
    texts = sentences or _by_translator(utterances)
    # A subset takes less time than sending it to a worker, or than keeping its score.
    return search_subsets(
        list(texts),
        subset_perplexity(texts, dev, settings),
        higher_is_better=False,
        description="language model",
        strategy=strategy,
    )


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
    texts = sentences or _by_translator(utterances)
    search = None
    if dev:
        search = search_language_model(
            utterances,
            dev,
            language=language,
            settings=settings,
            sentences=texts,
            strategy=strategy,
        )
    chosen = search.best.names if search else tuple(texts)
    extra = _by_translator(utterances).get(_GIVEN, []) if _GIVEN not in texts else []
    own = {"extra": extra, "logs": logs} if settings.method != "union" else {}
    rows = tuple(row for versions in utterances for row in versions.by(chosen).rows)
    model = build_language_model(
        texts,
        settings=settings,
        chosen=chosen,
        dev=dev or None,
        annotated=Corpus(rows, resources=resources or Resources()),
        general={name: lines for name, lines in {**own, "general": general}.items() if lines},
    )
    model.write_arpa(out)
    measured = _measured(out, dev), _measured(out, test)
    return WrittenLm(len(model.model), model.weights, search, *measured, chosen)


def _by_translator(utterances: Sequence[Versions]) -> dict[str, list[str]]:
    texts: dict[str, list[str]] = {}
    for versions in utterances:
        for version in versions.targets:
            texts.setdefault(version.translator or _GIVEN, []).append(version.row.text)
    return texts


def make_lm(
    *texts: Text,
    out: StrPath,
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
    corpora = _named_corpora(texts)
    lines = {name: _lines(corpus) for name, corpus in corpora.items()}
    dev_lines = None if dev is None else _lines(as_texts(dev, role="dev"))
    words = read_lines(vocabulary) if isinstance(vocabulary, str | os.PathLike) else vocabulary
    search = None
    if dev_lines is not None:
        scorer = subset_perplexity(lines, dev_lines, settings, words)
        search = search_subsets(list(lines), scorer, higher_is_better=False)
    chosen = search.best.names if search else list(lines)
    model = build_language_model(
        lines,
        settings=settings,
        chosen=chosen,
        dev=dev_lines,
        annotated=with_value_lists([corpora[name] for name in chosen]),
        general={name: _lines(corpus) for name, corpus in _named_corpora(general).items()},
        general_arpa=general_arpa,
        vocabulary=words,
    )
    model.write_arpa(out)
    return WrittenLm(len(model.model), model.weights, search, _measured(out, dev_lines))


def _named_corpora(texts: Sequence[Text]) -> dict[str, Corpus]:
    names = (
        str(t) if isinstance(t, str | os.PathLike) else f"#{n}" for n, t in enumerate(texts, 1)
    )
    return {name: as_texts(text, role="train") for name, text in zip(names, texts, strict=True)}


def _lines(corpus: Corpus) -> list[str]:
    return [row.text for row in corpus]


def _measured(arpa: StrPath, dev: Sequence[str] | None) -> Perplexity | None:
    if dev and not installed("kenlm"):
        logger.info("kenlm is not installed, so the perplexity of %s was not measured", arpa)
        return None
    return measure_perplexity(arpa, dev) if dev else None
