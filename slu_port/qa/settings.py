"""What a user can choose about a character."""

from enum import StrEnum

import msgspec

from slu_port.core.errors import SettingsError

CHARACTER = "character"
"""The kind of a character's saved folder."""


class RankerKind(StrEnum):
    """The rankers. `lm` and `clm` are the paper's, and `neural` adds the encoder to `ngram`."""

    NGRAM = "ngram"
    NEURAL = "neural"
    LM = "lm"
    CLM = "clm"


class Tokenizer(StrEnum):
    """How words are split: in the `standard` way of all slu_port, or in one of the paper's two."""

    STANDARD = "standard"
    SIMPLE = "simple"
    NLTK = "nltk"


class Smoothing(msgspec.Struct, frozen=True):
    """λ, the weight of a text's own words, in the models of questions and of responses."""

    questions: float
    responses: float

    def __post_init__(self) -> None:
        if not (0 < self.questions < 1 and 0 < self.responses < 1):
            raise SettingsError("smoothing must lie between 0 and 1, both excluded; try 0.9")


class QaSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """How a character ranks and when it declines to answer.

    Training fills in what is None, and tunes `smoothing` and `threshold` on dev if there is one.
    """

    ranker: RankerKind | None = None
    """By default `neural` where the encoder can be had, and otherwise `ngram`."""
    tokenizer: Tokenizer = Tokenizer.STANDARD
    stem: bool = False
    smoothing: Smoothing | None = None
    encoder: str | None = None
    threshold: float | None = None
    """A question whose best response scores less is off topic. If given, nothing else judges."""
    fallback: str | None = None
    """What to reply to an off-topic question."""

    def __post_init__(self) -> None:
        chosen = self.stem or self.smoothing or self.tokenizer != Tokenizer.STANDARD
        if chosen and not self.counts_words:
            raise SettingsError(
                f"the {self.ranker or 'default'} ranker has no choice of tokenizer, stemming or "
                "smoothing; use --ranker lm or --ranker clm"
            )

    @property
    def counts_words(self) -> bool:
        """Whether the tokenizer, stemming and smoothing apply."""
        return self.ranker in (RankerKind.LM, RankerKind.CLM)

    @classmethod
    def paper(cls, ranker: RankerKind = RankerKind.LM) -> "QaSettings":
        """Ravi and Artstein's setting: their simple tokenizer, and λ fixed at 0.1."""
        return cls(ranker=ranker, tokenizer=Tokenizer.SIMPLE, smoothing=Smoothing(0.1, 0.1))


DEFAULT_SETTINGS = QaSettings()
