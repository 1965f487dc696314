"""How each family of models is told its languages."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from langcodes import tag_is_valid

from slu_port.core.errors import TranslatorError
from slu_port.core.languages import base_language
from slu_port.translators.codes import listed_code, same_language

_MARIAN_TARGET = re.compile(r">>(\w+)<<")
_NLLB_LANGUAGE = re.compile(r"([a-z]{3}_[A-Z][a-z]{3})")


class Prompt(NamedTuple):
    """What surrounds a text: `prefix` is text, and the others are tokens."""

    prefix: str = ""
    source_tokens: tuple[str, ...] = ()
    target_tokens: tuple[str, ...] = ()


class Request(NamedTuple):
    """A loaded model's settings, and the pair that is asked of it."""

    name: str
    config: dict[str, Any]
    tokenizer: Any
    source: str
    target: str


def read_config(name: str, folder: Path) -> dict[str, Any]:
    """The model's `config.json`, if it is of a family that translates."""
    try:
        config = msgspec.json.decode((folder / "config.json").read_bytes(), type=dict)
    except (OSError, msgspec.DecodeError):
        config = {}
    if config.get("model_type") not in _FAMILIES:
        raise TranslatorError(
            f"{name}: no config.json of a Marian (Opus-MT), M2M100, NLLB or T5 model; "
            "`slu-port translators` names some"
        )
    return config


def prompt_for(request: Request) -> Prompt:
    """The prompt for a pair, or an error if the model does not have that pair."""
    return _FAMILIES[request.config["model_type"]](request)


def _t5(request: Request) -> Prompt:
    tasks = request.config.get("task_specific_params") or {}
    task = f"translation_{base_language(request.source)}_to_{base_language(request.target)}"
    if task not in tasks:
        raise _wrong_pair(request, ", ".join(re.findall(r"translation_(\w+)", " ".join(tasks))))
    return Prompt(prefix=tasks[task]["prefix"])


def _marian(request: Request) -> Prompt:
    targets = _language_tokens(request, _MARIAN_TARGET)
    source, target = request.tokenizer.source_lang, request.tokenizer.target_lang
    if not _may_be(source, request.source) or not (targets or _may_be(target, request.target)):
        raise _wrong_pair(request, f"{source} to {target}")
    if not targets:
        return Prompt()
    return Prompt(source_tokens=(targets[listed_code(request.target, targets, request.name)],))


def _may_be(own: str | None, tag: str) -> bool:
    """Marian names one language, several joined by `+`, or a family such as `roa` or `ROMANCE`."""
    from babel import Locale

    languages = Locale("en").languages.keys() - {"mul", "und"}
    return any(
        not tag_is_valid(code) or base_language(code) not in languages or same_language(code, tag)
        for code in (own or "mul").split("+")
    )


def _m2m100(request: Request) -> Prompt:
    tokens = _language_tokens(request, _NLLB_LANGUAGE) or {
        code: f"__{code}__" for code in getattr(request.tokenizer, "lang_code_to_id", ())
    }
    codes = [f"{code}=nso" if code == "ns" else code for code in tokens]
    source = listed_code(request.source, codes, request.name, any_script=True)
    target = listed_code(request.target, codes, request.name)
    return Prompt(source_tokens=(tokens[source],), target_tokens=(tokens[target],))


def _language_tokens(request: Request, pattern: re.Pattern[str]) -> dict[str, str]:
    matches = filter(None, map(pattern.fullmatch, sorted(request.tokenizer.get_vocab())))
    return {match[1]: match[0] for match in matches}


def _wrong_pair(request: Request, pairs: str) -> TranslatorError:
    return TranslatorError(
        f"{request.name}: it translates {pairs.replace('_', ' ') or 'no pair'}, not "
        f"{request.source} to {request.target}; `slu-port translators` lists what can"
    )


# NLLB is an M2M100 network with other language tokens.
_FAMILIES: dict[str, Callable[[Request], Prompt]] = {
    "t5": _t5,
    "marian": _marian,
    "m2m_100": _m2m100,
}
