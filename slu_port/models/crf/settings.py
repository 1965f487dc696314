"""What a user can choose about the CRF."""

from typing import Annotated, Literal

import msgspec

Trainer = Literal["pa", "ap", "lbfgs", "l2sgd", "arow"]


class CrfSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`trainer` is CRFsuite's name for it: `pa` is passive-aggressive, `ap` the perceptron."""

    method: Literal["default", "paper"] = "default"
    """The paper's sees words in a window of two, keeps duplicates and takes the best path."""
    trainer: Trainer = "pa"
    epochs: Annotated[int, msgspec.Meta(ge=1)] = 6

    @classmethod
    def paper(cls) -> "CrfSettings":
        """The model of García et al."""
        return cls(method="paper", trainer="ap", epochs=10)
