"""From users' texts to an ARPA file: reading, the subset search, building and measuring."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence

import msgspec

from slu_port.core.corpus import Corpus
from slu_port.core.extras import installed
from slu_port.core.files import StrPath, check_not_input, read_lines
from slu_port.core.utterance import Utterance
from slu_port.formats.reading import as_texts
from slu_port.ngram.language_model import LmSettings, build_language_model, subset_perplexity
from slu_port.ngram.perplexity import Perplexity, measure_perplexity
from slu_port.ngram.slot_values import with_value_lists
from slu_port.search.subsets import SearchResult, search_subsets

logger = logging.getLogger(__name__)

Text = StrPath | Iterable[str | Utterance]
"""A file of sentences, any corpus file, or the sentences or utterances themselves."""


class WrittenLm(msgspec.Struct, frozen=True):
    """What `make_lm` wrote. `search` needs dev, and `dev_perplexity` kenlm too."""

    ngrams: int
    weights: Mapping[str, float]
    search: SearchResult | None
    dev_perplexity: Perplexity | None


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
