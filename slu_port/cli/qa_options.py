"""The options that the `qa` commands share, and the settings that they make."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import typer

from slu_port.qa.settings import QaSettings, RankerKind, Smoothing, Tokenizer

LinksFile = Annotated[
    Path, typer.Argument(metavar="LINKS", help="Questions and responses, or a corpus with intents.")
]
CharacterFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A character's folder.")]
Ranker = Annotated[RankerKind | None, typer.Option(help="Default: ngram; with the preset, lm.")]
Preset = Annotated[
    Literal["default", "paper"], typer.Option(help="paper: the method of Ravi and Artstein.")
]
Words = Annotated[Tokenizer | None, typer.Option("--tokenizer", help="For lm and clm.")]
Stem = Annotated[bool, typer.Option("--stem", help="Stem words with Snowball, for lm and clm.")]
Weight = Annotated[
    float | None, typer.Option("--smoothing", help="λ, for lm and clm. Default: tuned on dev.")
]
Encoder = Annotated[
    str | None, typer.Option(metavar="MODEL", help="For neural: a Hugging Face name or a folder.")
]
Threshold = Annotated[
    float | None, typer.Option(help="A lower score is off topic. Default: tuned on dev.")
]
Fallback = Annotated[
    str | None, typer.Option(metavar="TEXT", help="The reply to an off-topic question.")
]


def settings_of(options: Mapping[str, Any]) -> QaSettings:
    """A command's preset, changed by those of its options that are named like a setting."""
    preset = QaSettings.paper() if options["preset"] == "paper" else QaSettings()
    given = {name: options.get(name) for name in QaSettings.__struct_fields__}
    if (weight := given["smoothing"]) is not None:
        given["smoothing"] = Smoothing(weight, weight)
    changes = {name: value for name, value in given.items() if value is not None}
    return msgspec.convert(
        msgspec.to_builtins(msgspec.structs.asdict(preset) | changes), QaSettings
    )
