"""The conditional random field, and its settings. CRFsuite trains it, and NumPy decodes it."""

from typing import Annotated, Literal

import msgspec

Algorithm = Literal["pa", "ap", "lbfgs"]


class CrfSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`trainer` is CRFsuite's name for it: `pa` is passive-aggressive, `ap` the perceptron."""

    trainer: Algorithm = "pa"
    epochs: Annotated[int, msgspec.Meta(ge=1)] = 2
    keep_duplicates: bool = False
    """Whether a row counts twice when two translators agree on it."""
    best_path: bool = False
    """Whether to decode by Viterbi's algorithm, instead of taking the likeliest spans."""
    rich_features: bool = True
    """Parts of words, word pairs and the intent, besides the words in a window of two."""
    factored: bool | None = None
    """One CRF for labels and one for edges, not one over BIO tags; by default, for many labels."""
    word_dropout: bool = True
    """Whether training hides rare words, to learn what to do with unknown ones."""
    copies: Annotated[int, msgspec.Meta(ge=1)] = 2
    """With word dropout, how many copies of the rows an epoch has. Each hides other words."""
    value_swaps: Annotated[int, msgspec.Meta(ge=0)] = 20_000
    """The most rows to add in which values are swapped for others of their label."""
    averaged_search: bool = True
    """Whether the search averages one model for each translator, instead of training on unions."""
