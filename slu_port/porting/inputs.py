"""All that a port works from: its data, translators and kinds of model, checked beforehand."""

import dataclasses
import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeGuard

from slu_port.assistants.platforms import open_project
from slu_port.assistants.project import Project
from slu_port.core.corpus import Corpus
from slu_port.core.errors import CorpusError, SettingsError, TranslatorError
from slu_port.core.files import StrPath
from slu_port.core.held_out import HeldOut, check_apart, check_same_labels
from slu_port.core.languages import base_language
from slu_port.core.rows import Use
from slu_port.core.utterance import Utterance
from slu_port.formats.values import with_closed_labels
from slu_port.lang.identifying import check_language
from slu_port.metrics.pairing import Named, paired_batches
from slu_port.models.kinds import KINDS, TEACHER
from slu_port.porting.recipe import AnyRecipe, PortSettings, resolve_settings
from slu_port.reading import Data, as_corpus, as_texts
from slu_port.review.dev import Rewrites, find_filled_dev_sheets, read_dev_sheet
from slu_port.review.items import with_stable_ids
from slu_port.transfer.ensemble import Ensemble, choose_ensemble, choose_translator
from slu_port.transfer.translated_input import TranslatedInput
from slu_port.translators.shield.translator import Shielded

logger = logging.getLogger(__name__)

Ids = frozenset[str | int | None]

_NOTHING = Corpus(())
_MODEL_NAMES = (*KINDS, TranslatedInput.kind)


class Inputs(NamedTuple):
    """The data of a port. A set that was not given is empty."""

    train: Corpus
    """Every source row, each with an id of its own."""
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
    uses: dict[str | int | None, Use]
    """By id, the uses of the source rows that some models may not learn from.

    No model learns a row that dev or test repeats, or that a test sheet rewrote. One that a dev
    sheet rewrote is learned only after dev has been scored.
    """
    dev_is_rewritten: bool
    """Whether speakers wrote dev in a dev sheet, so that its rows go into the project too."""
    sheet_sources: dict[str, Utterance]
    """The row of `train` that each row of a dev or test sheet rewrote, by its place."""
    left_out: dict[str, int]
    notes: list[str]


def read_inputs(recipe: AnyRecipe) -> Inputs:
    """Read and check every input. A file with several partitions gives that of its role."""
    project = (
        open_project(Path(recipe.train), recipe.source, recipe.target)
        if _is_path(recipe.train)
        else None
    )
    given = _read_annotated(
        project.corpus if project else recipe.train, "train", recipe.source, recipe
    )
    train, notes = with_closed_labels(with_stable_ids(given)), list[str]()
    dev_sheet = _read_dev_sheets(recipe, train, notes)
    test_sheet = read_dev_sheet(recipe.test, train) if _is_path(recipe.test) else None
    notes += test_sheet.notes if test_sheet else ()
    dev = _read_annotated(dev_sheet.dev if dev_sheet else recipe.dev, "dev", recipe.target, recipe)
    test = _read_annotated(
        test_sheet.dev if test_sheet else recipe.test, "test", recipe.target, recipe
    )
    source_dev = _read_annotated(recipe.source_dev, "dev", recipe.source, recipe)
    source_test = _read_annotated(recipe.source_test, "test", recipe.source, recipe)
    check_apart(dev.texts, test.texts)
    check_apart(source_dev.texts, source_test.texts)
    if recipe.fit_on_dev and not dev.check_learnable():
        raise SettingsError("--fit-on-dev needs a dev set; add --dev")

    held_out = HeldOut(dev.texts, test.texts, source_dev.texts, source_test.texts)
    own = _read_annotated(recipe.extra, "train", recipe.target, recipe)
    for tuned_on in (dev, source_dev):
        check_same_labels([*train, *own], tuned_on)
    training = {
        "the corpus": train,
        "--extra": Corpus((*own, *project.read_present())) if project else own,
        "--unlabelled": _read_plain(recipe.unlabelled, recipe.target),
        "--general-text": _read_plain(recipe.general_text, recipe.target),
    }
    kept = {name: rows.only(held_out.kept(rows.texts, name)[0]) for name, rows in training.items()}
    left_out = {name: len(training[name]) - len(rows) for name, rows in kept.items()}
    learned, extra, unlabelled, general_text = kept.values()
    unseen = (_collect_ids(train) - _collect_ids(learned)) | _find_rewritten_ids(test_sheet, train)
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
        dev_in_source=[] if dev_sheet else _pair_texts(dev, source_dev),
        extra=extra,
        unlabelled=unlabelled,
        general_text=general_text,
        held_out=held_out,
        uses=dict.fromkeys(_find_rewritten_ids(dev_sheet, train), Use.FINAL_FIT | Use.EXPORT)
        | dict.fromkeys(unseen, Use.EXPORT),
        dev_is_rewritten=dev_sheet is not None,
        sheet_sources=_merge_sources(dev_sheet, test_sheet),
        left_out={name: count for name, count in left_out.items() if count},
        notes=notes,
    )


def _is_path(data: object) -> TypeGuard[StrPath]:
    return isinstance(data, str | os.PathLike)


def _read_dev_sheets(recipe: AnyRecipe, train: Corpus, notes: list[str]) -> Rewrites | None:
    """Read the dev sheets. One that was filled in the port's folder counts without being named."""
    named = read_dev_sheet(recipe.dev, train) if _is_path(recipe.dev) else None
    inputs = {path.resolve() for path in recipe.input_paths()}
    found = find_filled_dev_sheets(Path(recipe.out)) if recipe.out else []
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
    rewritten = frozenset().union(*(_find_rewritten_ids(sheet, train) for sheet in sheets))
    rest = train.only([number for number, row in enumerate(train) if row.id not in rewritten])
    return Rewrites(dev, rest, [], _merge_sources(*sheets))


def _merge_sources(*sheets: Rewrites | None) -> dict[str, Utterance]:
    return {place: row for sheet in sheets if sheet for place, row in sheet.sources.items()}


def _pair_texts(dev: Corpus, source_dev: Corpus) -> list[str]:
    if not (dev and source_dev):
        return []
    batches = paired_batches(Named("--dev", dev), [Named("--source-dev", source_dev)])
    return [row.text for batch in batches for row in batch.hypotheses[0]]


def _read_annotated(data: Data | None, role: str, language: str, recipe: AnyRecipe) -> Corpus:
    if data is None:
        return _NOTHING
    corpus = as_corpus(data, role=role, null_label=recipe.null_label)
    if not any(row.spans or row.slots or row.intent for row in corpus):
        raise CorpusError(
            f"{corpus.place(0)}: no utterance here has a concept or an intent; name annotated data"
        )
    return _check_language(corpus.check_learnable() if role == "train" else corpus, language)


def _read_plain(data: Data | None, language: str) -> Corpus:
    return _NOTHING if data is None else _check_language(as_texts(data, role="train"), language)


def _check_language(corpus: Corpus, language: str) -> Corpus:
    if corpus.language and base_language(corpus.language) != base_language(language):
        raise CorpusError(
            f"{corpus.place(0)}: this is {corpus.language}, where {language} is needed; "
            "check the file, --from and --to"
        )
    if corpus:
        check_language(corpus.texts, language, corpus.place(0))
    return corpus


def _collect_ids(corpus: Corpus) -> Ids:
    return frozenset(row.id for row in corpus)


def _find_rewritten_ids(sheet: Rewrites | None, train: Corpus) -> Ids:
    return _collect_ids(train) - _collect_ids(sheet.train) if sheet else frozenset()


@dataclass(frozen=True)
class Job:
    """What every stage of a port works from."""

    recipe: AnyRecipe
    settings: PortSettings
    inputs: Inputs
    kinds: tuple[str, ...]
    """The candidate models, each once."""
    translators: list[Shielded] = field(default_factory=list)
    why_no_translator: str = ""
    back_translator: Shielded | None = None
    missed: dict[str, str] = field(default_factory=dict)
    """The default kinds that cannot be had, and why."""
    has_teacher: bool = False
    """Whether a neural model of the source reads the translations, whatever the candidates."""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the translators."""
        return tuple(translator.name for translator in self.translators)

    @property
    def encoder(self) -> str | None:
        """The name of the teacher's encoder, if the recipe has one."""
        return self.settings.learners[TEACHER].own.encoder

    @property
    def measure(self) -> str:
        """The score on dev that chooses the translators and the model."""
        as_in_paper = self.recipe.preset == "paper" and any(row.spans for row in self.inputs.dev)
        return "concept_accuracy" if as_in_paper else "request_accuracy"

    def note(self, message: str) -> None:
        """Say something now, and again in the results."""
        logger.info("%s", message)
        self.notes.append(message)

    def warn(self, message: str) -> None:
        """Warn now, and again in the results, of what makes the port worse than it could be."""
        logger.warning("%s", message)
        self.warnings.append(message)


def prepare_job(recipe: AnyRecipe) -> Job:
    """Make the job, and find every problem that shows without translating or downloading."""
    settings, kinds = resolve_settings(recipe), _list_named_kinds(recipe)
    for kind in KINDS.keys() & kinds:
        settings.learners[kind].require_libraries()
    return Job(recipe, settings, read_inputs(recipe), kinds)


def _add_translators(job: Job) -> Job:
    recipe, inputs, is_optional = job.recipe, job.inputs, job.recipe.preset != "paper"
    pair = recipe.source, recipe.target
    encoder = (job.encoder or "") if is_optional and job.settings.transfer.embeddings else None
    ensemble, why_none = find_translators(
        recipe.translators, *pair, is_optional, inputs.train.texts, encoder
    )
    job.notes.extend(ensemble.left_out)
    back = None
    if TranslatedInput.kind in job.kinds:
        back = choose_translator(recipe.back_translator, *pair[::-1], inputs.dev.texts, encoder)
    return dataclasses.replace(
        job, translators=ensemble.translators, why_no_translator=why_none, back_translator=back
    )


def choose_kinds(job: Job) -> Job:
    """Settle which translators and kinds of model can be had here. This may download them."""
    job = _add_translators(job)
    recipe, learners, why_no_translator = job.recipe, job.settings.learners, job.why_no_translator
    paper = recipe.preset == "paper"
    kinds = job.kinds or tuple(k for k in KINDS if learners[k].paper_settings or not paper)
    if not job.translators:
        if others := set(job.kinds) - {TEACHER}:
            raise SettingsError(
                f"the model {min(others)} learns from translations, and {why_no_translator}"
            )
        kinds = (TEACHER,)
    wants_teacher = not paper and (job.settings.transfer.embeddings or TEACHER in kinds)
    wanted = {*kinds, TEACHER} if wants_teacher else kinds
    missed = _find_unavailable(job, [kind for kind in KINDS if kind in wanted])
    for kind, reason in missed.items():
        logger.warning("Going on without the %s model: %s", kind, reason)
    kinds = tuple(kind for kind in kinds if kind not in missed)
    has_teacher = wants_teacher and TEACHER not in missed
    job = dataclasses.replace(job, kinds=kinds, missed=missed, has_teacher=has_teacher)
    if not (job.translators or recipe.translators):
        job.warn(f"Porting by the encoder alone, since {why_no_translator}")
    if job.inputs.general_text and not job.translators:
        job.note("--general-text is not used: with no translator there is no language model.")
    if (job.inputs.extra or job.inputs.unlabelled) and kinds == (TranslatedInput.kind,):
        job.note("translate-input learns from no row in the new language, so they are not used.")
    for note in job.inputs.notes:
        job.note(note)
    for name, count in job.inputs.left_out.items():
        logger.info("%s rows of %s repeat a dev or test row, and are left out", f"{count:,}", name)
    return job


def _find_unavailable(job: Job, kinds: Iterable[str]) -> dict[str, str]:
    """Find which of these kinds cannot be had, and why. One that the port needs stops it."""
    missed = {}
    for kind in kinds:
        problem = job.settings.learners[kind].why_unavailable(job.recipe.source, job.recipe.target)
        if problem and not job.translators:
            raise SettingsError(
                f"{job.why_no_translator}; and the encoder cannot port alone: {problem}"
            )
        if problem and kind in job.kinds:
            raise SettingsError(problem)
        if problem:
            missed[kind] = problem
    return missed


def _list_named_kinds(recipe: AnyRecipe) -> tuple[str, ...]:
    if recipe.models is None:
        return ()
    if not recipe.models or not set(recipe.models) <= set(_MODEL_NAMES):
        raise SettingsError(
            f"cannot train {', '.join(recipe.models) or 'no model'}; "
            f"choose from {', '.join(_MODEL_NAMES)}"
        )
    return tuple(dict.fromkeys(recipe.models))


def find_translators(
    specs: Sequence[object] | None,
    source: str,
    target: str,
    is_optional: bool,
    texts: Iterable[str],
    encoder: str | None,
) -> tuple[Ensemble, str]:
    """Open the translators or, if the encoder may do without, say why there are none."""
    if specs and not isinstance(specs, str) and "none" in specs:
        if len(specs) > 1 or not is_optional:
            raise SettingsError(
                "--translator none goes with no other translator, and not with --preset paper"
            )
        return Ensemble([], []), "--translator none was given"
    try:
        return choose_ensemble(specs, source, target, texts, encoder), ""
    except TranslatorError as error:
        if specs or not is_optional:
            raise
        return Ensemble([], []), str(error)
