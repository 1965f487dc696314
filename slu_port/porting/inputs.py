"""The data of a port, all read and checked before any work starts."""

import dataclasses
import os
from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from slu_port.core.corpus import Corpus
from slu_port.core.errors import CorpusError, SettingsError
from slu_port.core.files import StrPath
from slu_port.core.languages import base_language
from slu_port.core.utterance import Utterance
from slu_port.formats.reading import as_corpus, as_texts
from slu_port.formats.sheets.dev import without_dev_sources
from slu_port.metrics.pairing import Named, paired_batches
from slu_port.porting.recipe import AnyRecipe

Data = StrPath | Iterable[Utterance]


class Inputs(NamedTuple):
    """A set that was not given is empty. Each row of `train` has an id of its own."""

    train: Corpus
    dev: Corpus
    test: Corpus
    source_dev: Corpus
    source_test: Corpus
    extra: Corpus
    unlabelled: Corpus
    general_text: Corpus
    numbered: bool
    """Whether the ids of `train` are ours, because it had none."""


def read_inputs(recipe: AnyRecipe) -> Inputs:
    """Each file gives the partition of its role."""

    def annotated(data: Data | None, role: str, language: str) -> Corpus:
        if data is None:
            return Corpus(())
        return _in_language(as_corpus(data, role=role, null_label=recipe.null_label), language)

    def plain(data: Data | None) -> Corpus:
        if data is None:
            return Corpus(())
        return _in_language(as_texts(data, role="train"), recipe.target)

    given = annotated(recipe.train, "train", recipe.source)
    train = _with_own_ids(given)
    for held_out in (recipe.dev, recipe.test):
        if isinstance(held_out, str | os.PathLike):
            train = without_dev_sources(train, held_out)
    inputs = Inputs(
        train=train,
        dev=annotated(recipe.dev, "dev", recipe.target),
        test=annotated(recipe.test, "test", recipe.target),
        source_dev=annotated(recipe.source_dev, "dev", recipe.source),
        source_test=annotated(recipe.source_test, "test", recipe.source),
        extra=annotated(recipe.extra, "train", recipe.target),
        unlabelled=plain(recipe.unlabelled),
        general_text=plain(recipe.general_text),
        numbered=all(row.id is None for row in given),
    )
    for corpus in (inputs.train, inputs.dev, inputs.test):
        _check_labelled(corpus)
    if recipe.fit_on_dev and not inputs.dev:
        raise SettingsError("--fit-on-dev needs a dev set; add --dev")
    return inputs


def source_dev_texts(inputs: Inputs) -> list[str]:
    """The source text of each dev row, in dev's order; none unless both sets were given."""
    if not (inputs.dev and inputs.source_dev):
        return []
    batches = paired_batches(Named("--dev", inputs.dev), [Named("--source-dev", inputs.source_dev)])
    return [row.text for batch in batches for row in batch.hypotheses[0]]


def _in_language(corpus: Corpus, language: str) -> Corpus:
    if corpus.language and base_language(corpus.language) != base_language(language):
        raise CorpusError(
            f"{corpus.place(0)}: this is {corpus.language}, where {language} is needed; "
            "check the file, --from and --to"
        )
    return corpus


def _with_own_ids(corpus: Corpus) -> Corpus:
    """An utterance's versions share its id, so rows without distinct ids are numbered."""
    if len({str(row.id) for row in corpus if row.id is not None}) == len(corpus):
        return corpus
    numbered = tuple(replace(row, id=str(number)) for number, row in enumerate(corpus, 1))
    return dataclasses.replace(corpus, utterances=numbered)


def _check_labelled(corpus: Corpus) -> None:
    if corpus and not any(row.spans or row.intent for row in corpus):
        raise CorpusError(
            f"{corpus.place(0)}: no utterance here has a concept or an intent; name annotated data"
        )
