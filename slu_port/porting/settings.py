"""A recipe's preset, with its tables laid over it."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from slu_port.core.errors import SettingsError
from slu_port.core.extras import installed
from slu_port.models.settings import KINDS, ModelSettings
from slu_port.ngram.settings import LmSettings
from slu_port.porting.recipe import AnyRecipe, check_names
from slu_port.porting.translated_input import TranslatedInput
from slu_port.search.settings import SearchSettings
from slu_port.transfer.settings import TransferSettings

MODEL_NAMES = (*KINDS, TranslatedInput.kind)
_MODEL_TABLES = ("crf", "two_level", "neural")

Table = TypeVar("Table", bound=msgspec.Struct)


class PortSettings(NamedTuple):
    """The settings of each stage. `models` names the candidates, each once."""

    models: tuple[str, ...]
    transfer: TransferSettings
    model: ModelSettings
    lm: LmSettings
    search: SearchSettings

    def for_model(self, kind: str) -> ModelSettings:
        """The settings with which one kind of model is trained."""
        return replace(self.model, kind=kind)


def resolve_settings(recipe: AnyRecipe) -> PortSettings:
    """Every setting is checked here, before any work starts."""
    paper = recipe.preset == "paper"
    if not paper and recipe.preset != "default":
        raise SettingsError(f"{recipe.preset!r} is not a preset; choose default or paper")
    models = _default_models() if recipe.models is None else recipe.models
    if not models or not set(models) <= set(MODEL_NAMES):
        raise SettingsError(
            f"cannot train {', '.join(models) or 'no model'}; choose from {', '.join(MODEL_NAMES)}"
        )
    model = ModelSettings.paper() if paper else ModelSettings()
    kinds = {name: _overlay(getattr(model, name), recipe, name) for name in _MODEL_TABLES}
    return PortSettings(
        tuple(dict.fromkeys(models)),
        _overlay(TransferSettings.paper() if paper else TransferSettings(), recipe, "transfer"),
        msgspec.convert(
            {**msgspec.structs.asdict(model), **kinds, "seed": recipe.seed}, ModelSettings
        ),
        _overlay(LmSettings.paper() if paper else LmSettings(), recipe, "lm"),
        _overlay(SearchSettings(), recipe, "search"),
    )


def _default_models() -> tuple[str, ...]:
    return ("crf", "two-level") if installed("pynini") else ("crf",)


def _overlay(preset: Table, recipe: AnyRecipe, name: str) -> Table:
    table: Mapping[str, Any] = getattr(recipe, name)
    check_names(table, preset.__struct_fields__, f"[{name}]")
    try:
        return msgspec.convert({**msgspec.to_builtins(preset), **table}, type(preset))
    except msgspec.ValidationError as error:
        raise SettingsError(f"[{name}]: {error}; see docs/recipes.md") from None
