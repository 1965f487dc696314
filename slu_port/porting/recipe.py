"""Everything that a port is asked to do, from a TOML file, the command line or Python."""

import dataclasses
import os
import tomllib
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Generic, Literal, NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from slu_port.core.errors import SettingsError
from slu_port.core.files import StrPath, read_text
from slu_port.core.languages import language_tag
from slu_port.models.kinds import KINDS, name_table
from slu_port.models.learner import Learner, make_learner
from slu_port.ngram.settings import LmSettings
from slu_port.search.settings import SearchSettings
from slu_port.transfer.responses import read_brief
from slu_port.transfer.settings import TransferSettings
from slu_port.translators.engine import Formality, ResponseBrief
from slu_port.translators.shield.rules import read_glossary

Data = TypeVar("Data")
Spec = TypeVar("Spec")
Table = TypeVar("Table", bound=msgspec.Struct)

_DATA_FIELDS = (
    "train",
    "dev",
    "test",
    "source_dev",
    "source_test",
    "extra",
    "unlabelled",
    "general_text",
    "glossary",
    "style",
)
_FILE_KEYS = {"source": "from", "target": "to"}
_FLAG_NAMES = _FILE_KEYS | {
    "translators": "translator",
    "models": "model",
    "keep_words": "keep-word",
}
_FLAGS_IN_TABLES = {"search": ("jobs", "scheduler"), "transfer": ("keep", "sample")}

# Each kind of model has a table of its own, such as `[crf]`.
_ModelTables: Any = msgspec.defstruct(
    "_ModelTables",
    [(name_table(kind), Mapping[str, Any], {}) for kind in KINDS],
    frozen=True,
    kw_only=True,
)


class Recipe(_ModelTables, Generic[Data, Spec], frozen=True, kw_only=True, rename=_FILE_KEYS):  # type: ignore[call-arg]
    """In a file, data are paths and translators are SPECs; Python may also pass the objects."""

    train: Data
    source: str
    target: str
    dev: Data | None = None
    test: Data | None = None
    source_dev: Data | None = None
    source_test: Data | None = None
    extra: Data | None = None
    unlabelled: Data | None = None
    general_text: Data | None = None
    keep_words: Sequence[str] = ()
    glossary: Data | None = None
    """A table of terms and their required translations; from Python, also a mapping."""
    formality: Formality | None = None
    """How the responses address the user."""
    style: Data | None = None
    """A file with the team's style guide, which an LLM follows in the responses."""
    null_label: str | None = None
    translators: Sequence[Spec] = ()
    back_translator: Spec | None = None
    models: Sequence[str] | None = None
    """By default every kind of model that can be had."""
    preset: Literal["default", "paper"] = "default"
    fit_on_dev: bool = False
    min_score: float | None = None
    """The score, in percent, under which the port fails and writes nothing."""
    seed: int = 0
    out: Data | None = None
    # Each table changes some of the preset's settings.
    transfer: Mapping[str, Any] = {}
    lm: Mapping[str, Any] = {}
    search: Mapping[str, Any] = {}

    def input_paths(self) -> list[Path]:
        """The data that was given as files."""
        given = (getattr(self, name) for name in _DATA_FIELDS)
        return [Path(data) for data in given if isinstance(data, str | os.PathLike)]


AnyRecipe = Recipe[Any, Any]


def make_recipe(train_or_recipe: object, options: Mapping[str, Any]) -> AnyRecipe:
    """Make a recipe from a corpus or a `.toml` file, with `options` on top, if not None."""
    check_names(options, Recipe.__struct_fields__, "options")
    fields: dict[str, Any] = {"train": train_or_recipe}
    if isinstance(train_or_recipe, str | Path) and Path(train_or_recipe).suffix.lower() == ".toml":
        fields = _read_fields(Path(train_or_recipe))
    for name, value in options.items():
        if isinstance(value, Mapping) and name != "glossary":
            fields[name] = {**fields.get(name, {}), **value}
        elif value is not None:
            fields[name] = value
    for name, flag in _FILE_KEYS.items():
        if name not in fields:
            raise SettingsError(
                f"the {name} language is not given; add --{flag}, as in --{flag} es"
            )
        fields[name] = language_tag(fields[name])
    if fields["source"] == fields["target"]:
        raise SettingsError("--from and --to are the same language; use `train` instead")
    return Recipe(**fields)


def command_words(train_or_recipe: object, options: Mapping[str, Any]) -> tuple[str, ...]:
    """Write these options as command-line arguments, or give none if only Python can say them."""
    flat = {name: value for name, value in options.items() if name not in _FLAGS_IN_TABLES}
    for table, names in _FLAGS_IN_TABLES.items():
        if not (settings := options.get(table) or {}).keys() <= set(names):
            return ()
        flat |= settings
    words = [train_or_recipe]
    for name, value in flat.items():
        flag = "--" + _FLAG_NAMES.get(name, name).replace("_", "-")
        for each in value if isinstance(value, list | tuple) else [value]:
            if each is not None and each is not False:
                words += [flag] if each is True else [flag, each]
    is_plain = all(isinstance(word, str | int | float | os.PathLike) for word in words)
    return tuple(map(str, words)) if is_plain else ()


def check_names(given: Mapping[str, Any], valid: Sequence[str], place: str) -> None:
    """Refuse a misspelt name, which would otherwise be ignored."""
    for name in given:
        if name not in valid:
            close = get_close_matches(name, valid, 1)
            remedy = f"did you mean {close[0]}?" if close else f"use {', '.join(valid)}"
            raise SettingsError(f"{place}: there is no setting {name!r}; {remedy}")


def _read_fields(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(read_text(path))
        check_names(table, Recipe.__struct_encode_fields__, str(path))
        fields = msgspec.structs.asdict(msgspec.convert(table, Recipe[str, str]))
    except (tomllib.TOMLDecodeError, msgspec.ValidationError, RecursionError) as error:
        raise SettingsError(f"{path}: {error}; see docs/porting.md") from None
    for name in (*_DATA_FIELDS, "out"):
        fields[name] = fields[name] and _locate(fields[name], path)
    fields["translators"] = [_locate_spec(spec, path) for spec in fields["translators"]]
    fields["back_translator"] = _locate_spec(fields["back_translator"] or "", path) or None
    return fields


def _locate(written: str, recipe: Path) -> StrPath:
    """Resolve a path from the recipe's folder, unless it starts with a variable of the shell."""
    expanded = os.path.expandvars(written)
    if "${" in expanded:
        raise SettingsError(f"{recipe}: {written} names a variable that is not set; export it")
    base = Path() if written.startswith("$") else recipe.parent
    return base / Path(expanded).expanduser()


def _locate_spec(spec: str, recipe: Path) -> str:
    kind, _, written = spec.partition(":")
    return f"file:{_locate(written, recipe)}" if kind == "file" else spec


class PortSettings(NamedTuple):
    """The settings of each stage: the preset's, with the recipe's tables laid over them."""

    transfer: TransferSettings
    learners: Mapping[str, Learner[Any]]
    """By kind of model."""
    lm: LmSettings
    search: SearchSettings
    responses: ResponseBrief


def is_paper(preset: str) -> bool:
    """Whether a preset is that of García et al. An unknown one is refused."""
    if preset not in ("default", "paper"):
        raise SettingsError(f"{preset!r} is not a preset; choose default or paper")
    return preset == "paper"


def resolve_settings(recipe: AnyRecipe) -> PortSettings:
    """Lay the recipe's tables over the settings of its preset."""
    paper, learners = is_paper(recipe.preset), {}
    for kind in KINDS:
        learner = make_learner(kind, paper=paper, seed=recipe.seed)
        own = _overlay(learner.own, recipe, name_table(kind))
        learners[kind] = dataclasses.replace(learner, own=own)
    transfer = TransferSettings.paper() if paper else TransferSettings()
    return PortSettings(
        _add_terms(_overlay(transfer, recipe, "transfer"), recipe),
        learners,
        _overlay(LmSettings.paper() if paper else LmSettings(), recipe, "lm"),
        _overlay(SearchSettings(), recipe, "search"),
        read_brief(recipe.formality, recipe.style),
    )


def _add_terms(transfer: TransferSettings, recipe: AnyRecipe) -> TransferSettings:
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
