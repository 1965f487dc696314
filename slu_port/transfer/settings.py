"""How labels are carried across, and what becomes of each label's values."""

from typing import Literal

import msgspec

Method = Literal["auto", "segments", "markers", "projection"]


class TransferSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """Values are translated unless their label is in `keep` or `replace`."""

    method: Method = "auto"
    """`auto` picks for each translator, and falls back for each utterance."""
    keep: tuple[str, ...] = ()
    """Labels whose values stay as written, such as song titles."""
    replace: dict[str, tuple[str, ...]] = {}
    """For each of these labels, the local values that take the place of the source's."""
    embeddings: bool = True
    """Whether projection uses multilingual embeddings when the neural extra is installed."""

    @classmethod
    def paper(cls) -> "TransferSettings":
        """García et al.: every segment is translated on its own."""
        return cls(method="segments")
