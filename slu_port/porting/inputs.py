"""The data of a port, all read and checked before any work starts."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, TypeGuard

from slu_port.assistants.platforms import open_project
from slu_port.assistants.project import Project
from slu_port.core.corpus import Corpus
from slu_port.core.errors import CorpusError, SettingsError
from slu_port.core.files import StrPath
from slu_port.core.held_out import HeldOut, check_apart, check_same_labels
from slu_port.core.languages import base_language
from slu_port.core.utterance import Utterance
from slu_port.formats.values import with_closed_labels
from slu_port.lang.identifying import check_language
from slu_port.metrics.pairing import Named, paired_batches
from slu_port.porting.recipe import AnyRecipe
from slu_port.reading import as_corpus, as_texts
from slu_port.review.dev import Rewrites, filled_dev_sheets, read_dev_sheet
from slu_port.review.items import with_stable_ids

Data = StrPath | Iterable[Utterance]
Ids = frozenset[str | int | None]

_NOTHING = Corpus(())


class Inputs(NamedTuple):
    """A set that was not given is empty. Each row of `train` has an id of its own."""

    train: Corpus
    """Every row, since the ported assistant needs them all. Models see only those not `unseen`."""
    project: Project | None
    had_ids: bool
    dev: Corpus
    test: Corpus
    source_dev: Corpus
    source_test: Corpus
    dev_in_source: list[str]
    """The source text of each dev row, if both sets were given."""
    extra: Corpus
    unlabelled: Corpus
    general_text: Corpus
    held_out: HeldOut
    unseen: Ids
    """The rows of `train` that repeat a held-out row, or that a test sheet rewrote."""
    rewritten: Ids
    """The rows of `train` that a dev sheet rewrote. A model sees them only after it is measured."""
    rewrites: Corpus
    sheet_sources: dict[str, Utterance]
    """The row of `train` that each row of a dev or test sheet rewrote, by its place."""
    left_out: dict[str, int]
    notes: list[str]


def read_inputs(recipe: AnyRecipe) -> Inputs:
    """Each file gives the partition of its role."""
    project = (
        open_project(Path(recipe.train), recipe.source, recipe.target)
        if _is_path(recipe.train)
        else None
    )
    given = _annotated(project.corpus if project else recipe.train, "train", recipe.source, recipe)
    train, notes = with_closed_labels(with_stable_ids(given)), list[str]()
    dev_sheet = _dev_sheet(recipe, train, notes)
    test_sheet = read_dev_sheet(recipe.test, train) if _is_path(recipe.test) else None
    notes += test_sheet.notes if test_sheet else ()
    dev = _annotated(dev_sheet.dev if dev_sheet else recipe.dev, "dev", recipe.target, recipe)
    test = _annotated(test_sheet.dev if test_sheet else recipe.test, "test", recipe.target, recipe)
    source_dev = _annotated(recipe.source_dev, "dev", recipe.source, recipe)
    source_test = _annotated(recipe.source_test, "test", recipe.source, recipe)
    check_apart(dev.texts, test.texts)
    check_apart(source_dev.texts, source_test.texts)
    if recipe.fit_on_dev and not dev:
        raise SettingsError("--fit-on-dev needs a dev set; add --dev")

    held_out = HeldOut(dev.texts, test.texts, source_dev.texts, source_test.texts)
    own = _annotated(recipe.extra, "train", recipe.target, recipe)
    for tuned_on in (dev, source_dev):
        check_same_labels([*train, *own], tuned_on)
    training = {
        "the corpus": train,
        "--extra": Corpus((*own, *project.present())) if project else own,
        "--unlabelled": _plain(recipe.unlabelled, recipe.target),
        "--general-text": _plain(recipe.general_text, recipe.target),
    }
    kept = {name: rows.only(held_out.kept(rows.texts, name)[0]) for name, rows in training.items()}
    left_out = {name: len(training[name]) - len(rows) for name, rows in kept.items()}
    learned, extra, unlabelled, general_text = kept.values()
    unseen = (_ids(train) - _ids(learned)) | _sources(test_sheet, train)
    if len(unseen) == len(train):
        raise CorpusError(
            f"{train.place(0)}: every row here is in a dev or test set too; give separate rows"
        )
    return Inputs(
        train=train,
        project=project,
        had_ids=any(row.id is not None for row in given),
        dev=dev,
        test=test,
        source_dev=source_dev,
        source_test=source_test,
        dev_in_source=[] if dev_sheet else _paired_texts(dev, source_dev),
        extra=extra,
        unlabelled=unlabelled,
        general_text=general_text,
        held_out=held_out,
        unseen=unseen,
        rewritten=_sources(dev_sheet, train) - unseen,
        rewrites=dev if dev_sheet else _NOTHING,
        sheet_sources=_sheet_sources(dev_sheet, test_sheet),
        left_out={name: count for name, count in left_out.items() if count},
        notes=notes,
    )


def _is_path(data: object) -> TypeGuard[StrPath]:
    return isinstance(data, str | os.PathLike)


def _dev_sheet(recipe: AnyRecipe, train: Corpus, notes: list[str]) -> Rewrites | None:
    """Speakers' work in the port's folder counts even if nobody names it."""
    named = read_dev_sheet(recipe.dev, train) if _is_path(recipe.dev) else None
    inputs = {path.resolve() for path in recipe.input_paths()}
    found = filled_dev_sheets(Path(recipe.out)) if recipe.out else []
    paths = [path for path in found if path.resolve() not in inputs]
    if recipe.dev is not None and not named:
        notes += [f"{path} has been filled in, but --dev is used instead." for path in paths]
        return None
    notes += [f"{path} has been filled in, and counts as dev." for path in paths]
    sheets = list(filter(None, [*(read_dev_sheet(path, train) for path in paths), named]))
    if not sheets:
        return None
    notes += [note for sheet in sheets for note in sheet.notes]
    rows = {
        (row.id, row.text): (row, sheet.dev.place(number))
        for sheet in sheets
        for number, row in enumerate(sheet.dev)
    }
    utterances, places = zip(*rows.values(), strict=True)
    dev = with_stable_ids(Corpus(utterances, sheets[-1].dev.language, places=places))
    rewritten = frozenset().union(*(_sources(sheet, train) for sheet in sheets))
    rest = train.only([number for number, row in enumerate(train) if row.id not in rewritten])
    return Rewrites(dev, rest, [], _sheet_sources(*sheets))


def _sheet_sources(*sheets: Rewrites | None) -> dict[str, Utterance]:
    return {place: row for sheet in sheets if sheet for place, row in sheet.sources.items()}


def _paired_texts(dev: Corpus, source_dev: Corpus) -> list[str]:
    if not (dev and source_dev):
        return []
    batches = paired_batches(Named("--dev", dev), [Named("--source-dev", source_dev)])
    return [row.text for batch in batches for row in batch.hypotheses[0]]


def _annotated(data: Data | None, role: str, language: str, recipe: AnyRecipe) -> Corpus:
    if data is None:
        return _NOTHING
    corpus = as_corpus(data, role=role, null_label=recipe.null_label)
    if not any(row.spans or row.intent for row in corpus):
        raise CorpusError(
            f"{corpus.place(0)}: no utterance here has a concept or an intent; name annotated data"
        )
    return _in_language(corpus, language)


def _plain(data: Data | None, language: str) -> Corpus:
    return _NOTHING if data is None else _in_language(as_texts(data, role="train"), language)


def _in_language(corpus: Corpus, language: str) -> Corpus:
    if corpus.language and base_language(corpus.language) != base_language(language):
        raise CorpusError(
            f"{corpus.place(0)}: this is {corpus.language}, where {language} is needed; "
            "check the file, --from and --to"
        )
    if corpus:
        check_language(corpus.texts, language, corpus.place(0))
    return corpus


def _ids(corpus: Corpus) -> Ids:
    return frozenset(row.id for row in corpus)


def _sources(sheet: Rewrites | None, train: Corpus) -> Ids:
    return _ids(train) - _ids(sheet.train) if sheet else frozenset()
