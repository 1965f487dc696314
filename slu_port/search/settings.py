"""How a subset search runs. The result is the same for any `jobs` and `scheduler`."""

from typing import Annotated, Literal

import msgspec

Strategy = Literal["auto", "exhaustive", "greedy"]


class SearchSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The `[search]` table of a recipe."""

    strategy: Strategy = "auto"
    """`auto` is exhaustive up to six translators, and greedy beyond."""
    jobs: Annotated[int, msgspec.Meta(ge=1)] | None = None
    """Worker processes; one for each core by default."""
    scheduler: str | None = None
    """The address of a Dask scheduler, whose workers then do the work."""
