"""The options that the `qa` commands share, and the settings that they make."""

from collections.abc import Callable, Sequence
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from slu_port.qa.settings import QaSettings, RankerKind, Smoothing, Tokenizer

LinksFile = Annotated[
    Path, typer.Argument(metavar="LINKS", help="Questions and responses, or a corpus with intents.")
]
CharacterFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A character's folder.")]
Preset = Annotated[
    Literal["default", "paper"], typer.Option(help="paper: the lm ranker of Ravi and Artstein.")
]
Ranker = Annotated[
    RankerKind | None, typer.Option(help="Default: neural if its encoder can be had, else ngram.")
]

Command = Callable[..., None]


def with_settings(*left_out: str) -> Callable[[Command], Command]:
    """Give a command the options of `_settings`, but for some, in place of its `settings`."""
    shared = {n: p for n, p in signature(_settings).parameters.items() if n not in left_out}

    def decorate(command: Command) -> Command:
        own = signature(command).parameters

        @wraps(command)
        def run(**given: Any) -> None:
            given["settings"] = _settings(**{name: given[name] for name in shared})
            command(**{name: given[name] for name in own})

        options = [p for name, p in (own | shared).items() if name != "settings"]
        run.__signature__ = Signature(options)  # type: ignore[attr-defined]
        return run

    return decorate


def command_words(context: typer.Context, translators: Sequence[str]) -> tuple[str, ...]:
    """The arguments that repeat this command. Translators go by their names, which hold no keys."""
    words: list[object] = []
    for parameter in context.command.params:
        value, flag = context.params[str(parameter.name)], parameter.opts[0]
        if parameter.name == "translators" and value and translators:
            value = translators
        if value != parameter.default:
            for each in value if isinstance(value, list | tuple) else [value]:
                words += [each] if flag[0] != "-" else [flag] if each is True else [flag, each]
    return tuple(map(str, words))


def _settings(
    ranker: Ranker = None,
    preset: Preset = "default",
    tokenizer: Annotated[Tokenizer | None, typer.Option(help="For lm and clm.")] = None,
    stem: Annotated[
        bool, typer.Option("--stem", help="Stem words with Snowball, for lm and clm.")
    ] = False,
    smoothing: Annotated[
        float | None, typer.Option(help="λ, for lm and clm. Default: tuned on dev.")
    ] = None,
    encoder: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="For neural: a Hugging Face name or a folder."),
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(help="A lower score is off topic. Default: learned.")
    ] = None,
    fallback: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The reply to an off-topic question.")
    ] = None,
) -> QaSettings:
    base = QaSettings.paper() if preset == "paper" else QaSettings()
    return QaSettings(
        ranker=ranker or base.ranker,
        tokenizer=tokenizer or base.tokenizer,
        stem=stem,
        smoothing=base.smoothing if smoothing is None else Smoothing(smoothing, smoothing),
        encoder=encoder,
        threshold=threshold,
        fallback=fallback,
    )
