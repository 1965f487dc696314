"""What a user can choose about the CRF."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, get_args

import msgspec

from slu_port.lang.tokens import Spelling

Trainer = Literal["pa", "ap", "lbfgs"]


class CrfSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`trainer` is CRFsuite's name for it: `pa` is passive-aggressive, `ap` the perceptron."""

    trainer: Trainer = "pa"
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

    @classmethod
    def recorded(cls, fields: Mapping[str, Any]) -> "CrfSettings":
        """Those of a saved folder. Its trainer may be gone, and parsing needs none."""
        trainer = fields["trainer"] if fields.get("trainer") in get_args(Trainer) else "pa"
        return msgspec.convert({**fields, "trainer": trainer}, cls)

    @classmethod
    def paper(cls) -> "CrfSettings":
        """The model of García et al."""
        return cls(
            trainer="ap",
            epochs=10,
            keep_duplicates=True,
            best_path=True,
            rich_features=False,
            factored=False,
            word_dropout=False,
            copies=1,
            value_swaps=0,
            averaged_search=False,
        )


INTENT = "intent"
_WINDOW = ("@-2", "@-1", "@0", "@1", "@2")


class Design(msgspec.Struct, frozen=True, cache_hash=True, forbid_unknown_fields=True):
    """All that a CRF's answers depend on besides its weights and settings.

    A form is the word as `written`, or folded: the whole `word`, or its `start`, `end` or `shape`.
    A template is one or two of the intent and of the forms at an offset from the token.
    """

    spelling: Spelling
    forms: tuple[str, ...]
    templates: tuple[str, ...]
    intent_trust_power: float
    outside_penalty: float
    """Unfamiliar text looks unlabelled. Doubtful spans are best left to the threshold."""
    least_span: float | None = None
    """Whole spans are found down to this probability; with None, each token's likeliest tag."""

    @classmethod
    def new(cls, settings: CrfSettings, spelling: Spelling) -> "Design":
        """What training uses now."""
        return msgspec.structs.replace(cls.unrecorded(settings), spelling=spelling, least_span=0.15)

    @classmethod
    def unrecorded(cls, settings: CrfSettings) -> "Design":
        """What a folder that records none was made with. This never changes."""
        if not settings.rich_features:
            return cls(Spelling(), ("written",), tuple(f"written{at}" for at in _WINDOW), 0.5, 0.3)
        parts = ("start:5", "start:3", "end:3", "end:2", "shape:5")
        templates = (
            *(f"word{at}" for at in _WINDOW),
            *(f"{part}@0" for part in parts),
            *("start:5@-1", "start:5@1", "word@-1 word@0", "word@1 word@0"),
            *("intent word@0", "intent", "start:5@-1 intent", "start:5@1 intent"),
            *("word@-2 word@-1", "word@1 word@2"),
        )
        return cls(Spelling(), ("word", *parts), templates, 0.5, 0.3)
