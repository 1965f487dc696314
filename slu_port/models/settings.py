"""What a user can choose about a model."""

from collections.abc import Mapping
from typing import Any, Literal, get_args

import msgspec

from slu_port.core.errors import SettingsError
from slu_port.models.crf.settings import CrfSettings
from slu_port.models.neural.settings import NeuralSettings
from slu_port.models.two_level.settings import TwoLevelSettings

Kind = Literal["crf", "two-level", "neural"]
KINDS: tuple[Kind, ...] = get_args(Kind)


class ModelSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`kind` says which of `crf`, `two_level` and `neural` applies."""

    kind: str = "crf"
    seed: int = 0
    intents: bool = True
    """Whether to learn intents, where the corpus has them."""
    rejection: bool = True
    """Whether to leave out the doubtful concepts that cost accuracy on dev."""
    crf: CrfSettings = CrfSettings()
    two_level: TwoLevelSettings = TwoLevelSettings()
    neural: NeuralSettings = NeuralSettings()

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise SettingsError(f"{self.kind!r} is not a model; choose from {', '.join(KINDS)}")
        if not 0 <= self.seed < 2**31:
            raise SettingsError(f"the seed {self.seed} is out of range; use 0 to {2**31 - 1}")

    @property
    def own(self) -> CrfSettings | TwoLevelSettings | NeuralSettings:
        """The settings of this kind's tagger."""
        return getattr(self, self.kind.replace("-", "_"))

    @classmethod
    def recorded(cls, fields: Mapping[str, Any]) -> "ModelSettings":
        """Those of a saved folder, less any that this release has no use for."""
        crf = CrfSettings.recorded(fields.get("crf", {}))
        known = NeuralSettings.__struct_fields__
        neural = {name: value for name, value in fields.get("neural", {}).items() if name in known}
        return msgspec.convert({**fields, "crf": crf, "neural": neural}, cls)

    @classmethod
    def paper(cls, kind: str = "crf") -> "ModelSettings":
        """The models of García et al., which have no intents."""
        crf, two_level = CrfSettings.paper(), TwoLevelSettings.paper()
        return cls(kind, intents=False, rejection=False, crf=crf, two_level=two_level)
