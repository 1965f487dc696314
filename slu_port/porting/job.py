"""A recipe made ready: its settings resolved, its data read and its translators opened."""

import dataclasses
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from slu_port.core.errors import SettingsError, TranslatorError
from slu_port.core.extras import installed, require
from slu_port.models.neural.encoder import knows_language
from slu_port.models.neural.settings import why_unavailable
from slu_port.models.settings import KINDS, ModelSettings
from slu_port.ngram.settings import LmSettings
from slu_port.porting.inputs import Inputs, read_inputs
from slu_port.porting.recipe import AnyRecipe, check_names
from slu_port.porting.translated_input import TranslatedInput
from slu_port.search.settings import SearchSettings
from slu_port.transfer.settings import TransferSettings
from slu_port.translators.protocol import Translator
from slu_port.translators.registry import open_translators
from slu_port.translators.shield import read_glossary

logger = logging.getLogger(__name__)

NO_TRANSLATOR = "none"
_MODEL_NAMES = (*KINDS, TranslatedInput.kind)
_MODEL_TABLES = ("crf", "two_level", "neural")
_NO_PYNINI = "it needs pynini, which conda-forge has"

Table = TypeVar("Table", bound=msgspec.Struct)


class PortSettings(NamedTuple):
    """The settings of each stage: the preset's, with the recipe's tables laid over them."""

    transfer: TransferSettings
    model: ModelSettings
    lm: LmSettings
    search: SearchSettings

    def for_model(self, kind: str) -> ModelSettings:
        """The settings with which one kind of model is trained."""
        return replace(self.model, kind=kind)


@dataclass(frozen=True)
class Job:
    """What every stage of a port works from."""

    recipe: AnyRecipe
    settings: PortSettings
    inputs: Inputs
    translators: list[Translator]
    why_no_translator: str
    back_translator: Translator | None
    kinds: tuple[str, ...]
    """The candidate models, each once."""
    missed: dict[str, str] = field(default_factory=dict)
    """The default kinds that cannot be had, and why."""
    has_teacher: bool = False
    """Whether a neural model of the source reads the translations, whatever the candidates."""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def given(self) -> set[str]:
        """The translators whose rows are the user's own: tables, and the nameless reviewer."""
        return {"", *(each.name for each in self.translators if getattr(each, "is_table", False))}

    def note(self, message: str) -> None:
        """Say something now, and again in the results."""
        logger.info("%s", message)
        self.notes.append(message)

    def warn(self, message: str) -> None:
        """Likewise, for what makes the result worse than it could be."""
        logger.warning("%s", message)
        self.warnings.append(message)


def prepare(recipe: AnyRecipe) -> Job:
    """Find every problem that can be found without translating or downloading anything."""
    settings, kinds = resolve_settings(recipe), _named_kinds(recipe)
    inputs = read_inputs(recipe)
    translators, why_none = _translators(recipe)
    back_translator = None
    if TranslatedInput.kind in kinds:
        named = [recipe.back_translator] if recipe.back_translator else []
        back_translator = open_translators(named, recipe.target, recipe.source)[0]
    return Job(recipe, settings, inputs, translators, why_none, back_translator, kinds)


def with_models(job: Job) -> Job:
    """The job with the models that can be had. This may download the encoder."""
    recipe, missed, why_no_translator = job.recipe, {}, job.why_no_translator
    default_preset = recipe.preset != "paper"
    kinds = job.kinds or ("neural", "crf", "two-level")[not default_preset :]
    if not job.translators:
        if others := set(job.kinds) - {"neural"}:
            raise SettingsError(
                f"the model {min(others)} learns from translations, and {why_no_translator}"
            )
        kinds = ("neural",)
    wants_teacher = default_preset and job.settings.transfer.embeddings
    problem = _why_no_neural(job) if wants_teacher or "neural" in kinds else None
    if problem and not job.translators:
        raise SettingsError(f"{why_no_translator}; and the encoder cannot port alone: {problem}")
    if problem and "neural" in job.kinds:
        raise SettingsError(problem)
    if problem:
        missed["neural"] = problem
    if "two-level" in kinds and not installed("pynini"):
        missed["two-level"] = _NO_PYNINI
    for kind, reason in missed.items():
        logger.warning("Going on without the %s model: %s", kind, reason)
    kinds = tuple(kind for kind in kinds if kind not in missed)
    has_teacher = default_preset and not problem and (wants_teacher or "neural" in kinds)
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


def _why_no_neural(job: Job) -> str | None:
    """Both languages are checked before anything is downloaded."""
    settings, source, target = job.settings.model.neural, job.recipe.source, job.recipe.target
    return why_unavailable(settings, target if knows_language(source, settings.encoder) else source)


def _named_kinds(recipe: AnyRecipe) -> tuple[str, ...]:
    if recipe.models is None:
        return ()
    if not recipe.models or not set(recipe.models) <= set(_MODEL_NAMES):
        raise SettingsError(
            f"cannot train {', '.join(recipe.models) or 'no model'}; "
            f"choose from {', '.join(_MODEL_NAMES)}"
        )
    if "two-level" in recipe.models:
        require("pynini", purpose="The two-level model (--model crf does without)")
    return tuple(dict.fromkeys(recipe.models))


def _translators(recipe: AnyRecipe) -> tuple[list[Translator], str]:
    """The translators or, where the encoder may do without, the reason why there are none."""
    specs = recipe.translators
    if not isinstance(specs, str) and NO_TRANSLATOR in specs:
        if len(specs) > 1 or recipe.preset == "paper":
            raise SettingsError(
                "--translator none goes with no other translator, and not with --preset paper"
            )
        return [], "--translator none was given"
    try:
        return open_translators(specs, recipe.source, recipe.target), ""
    except TranslatorError as error:
        if specs or recipe.preset == "paper":
            raise
        return [], str(error)


def resolve_settings(recipe: AnyRecipe) -> PortSettings:
    paper = recipe.preset == "paper"
    if not paper and recipe.preset != "default":
        raise SettingsError(f"{recipe.preset!r} is not a preset; choose default or paper")
    model = ModelSettings.paper() if paper else ModelSettings()
    kinds = {name: _overlay(getattr(model, name), recipe, name) for name in _MODEL_TABLES}
    transfer = _overlay(
        TransferSettings.paper() if paper else TransferSettings(), recipe, "transfer"
    )
    return PortSettings(
        _with_terms(transfer, recipe),
        msgspec.convert(
            {**msgspec.structs.asdict(model), **kinds, "seed": recipe.seed}, ModelSettings
        ),
        _overlay(LmSettings.paper() if paper else LmSettings(), recipe, "lm"),
        _overlay(SearchSettings(), recipe, "search"),
    )


def _with_terms(transfer: TransferSettings, recipe: AnyRecipe) -> TransferSettings:
    if isinstance(recipe.keep_words, str):
        raise TypeError("keep_words takes a list of words; write [word]")
    glossary = recipe.glossary or {}
    if not isinstance(glossary, Mapping):
        glossary = read_glossary(glossary, recipe.source, recipe.target)
    keep_words = (*transfer.keep_words, *recipe.keep_words)
    return replace(transfer, keep_words=keep_words, glossary={**transfer.glossary, **glossary})


def _overlay(preset: Table, recipe: AnyRecipe, name: str) -> Table:
    table: Mapping[str, Any] = getattr(recipe, name)
    check_names(table, preset.__struct_fields__, f"[{name}]")
    try:
        return msgspec.convert({**msgspec.to_builtins(preset), **table}, type(preset))
    except msgspec.ValidationError as error:
        raise SettingsError(f"[{name}]: {error}; see docs/porting.md") from None
