"""What a port found: the content of `results.json`, and all that the report shows."""

import textwrap

import msgspec

from slu_port.metrics.mistakes import Mistakes
from slu_port.metrics.paired import Difference
from slu_port.metrics.scores import Scores
from slu_port.search.subsets import SearchResult
from slu_port.speech.results import SpeechResult
from slu_port.transfer.outcomes import Counts

RESULTS_VERSION = 2
_MOST_PRINTED_CHARS = 1000


class DroppedRow(msgspec.Struct, frozen=True):
    """A source utterance that a translator did not carry over."""

    id: str | int | None
    text: str
    reason: str


class TranslatorResult(msgspec.Struct, frozen=True):
    """What a translator carried over. BLEU and chrF need dev's rows in the source language too."""

    name: str
    counts: Counts
    dropped: tuple[DroppedRow, ...]
    bleu: float | None = None
    chrf: float | None = None


class BestOfSize(msgspec.Struct, frozen=True):
    """The search's score for the subset that dev chose among those of its size."""

    translators: tuple[str, ...]
    dev: float
    test: float | None = None


class ModelSearch(msgspec.Struct, frozen=True):
    """One kind of model's subset search, by `measure` on dev."""

    model: str
    search: SearchResult
    best_by_size: tuple[BestOfSize, ...]
    measure: str = "concept_accuracy"
    used: tuple[str, ...] = ()
    """The best subset if dev shows that it beats all the translators together; else all."""
    ensemble_on_dev: Difference | None = None
    ensemble_on_test: Difference | None = None
    """What `used` gains over the best single translator, in the search's own models."""


class Searches(msgspec.Struct, frozen=True):
    """The searches of one port. Without a dev set there are none."""

    models: tuple[ModelSearch, ...]
    language_model: SearchResult | None


class LanguageModelResult(msgspec.Struct, frozen=True):
    """The model in `lm.arpa`. `search` holds the dev perplexity of each subset."""

    translators: tuple[str, ...]
    order: int
    search: SearchResult | None = None
    dev_perplexity: float | None = None
    test_perplexity: float | None = None


class ModelResult(msgspec.Struct, frozen=True):
    """One finished model. Dev took part in choosing it, so only test is a fair measure."""

    model: str
    translators: tuple[str, ...] = ()
    dev: Scores | None = None
    test: Scores | None = None
    online: bool = False
    """Whether it sends its input to a server."""


class Sizes(msgspec.Struct, frozen=True):
    """Utterances in each set."""

    train: int
    ported: int
    dev: int = 0
    test: int = 0


class ReviewResult(msgspec.Struct, frozen=True):
    """The sheet of what is left to review, and how many of its texts are new or changed."""

    sheet: str | None
    new: int = 0
    changed: int = 0
    gone: int = 0
    """How many reviewed texts the source no longer has."""


class UnreviewedResponse(msgspec.Struct, frozen=True):
    """A text that users will read. `translator` is empty where it is still in the old language."""

    name: str
    source: str
    translation: str
    translator: str


class ProjectResult(msgspec.Struct, frozen=True, kw_only=True):
    """What was written to `project/`, and what its owner has yet to do."""

    platform: str
    source_examples: int
    examples: int
    left_out: dict[str, int]
    """The source examples that have no version in the project, by reason."""
    values: int
    responses: int
    unreviewed: tuple[UnreviewedResponse, ...]
    to_do: tuple[str, ...]
    """What is still bound to the old language, and the copied files that may hold secrets."""
    left_behind: tuple[str, ...] = ()
    """Every file that was not copied. A name that ends in a slash is a whole folder."""

    def summary(self) -> list[str]:
        """Sentences for the user."""
        lines = [
            f"Examples in project/: {self.examples:,}, for {self.source_examples:,} in the source. "
            f"Listed values: {self.values:,}. Responses: {self.responses:,}."
        ]
        if reasons := [f"{count:,} {reason}" for reason, count in self.left_out.items()]:
            lines.append(f"Source examples left out of it: {', '.join(reasons)}.")
        if self.unreviewed:
            lines.append(
                f"Unreviewed responses, which users will read: {len(self.unreviewed):,}. "
                "They come first in the review sheet."
            )
        left = [f"Not copied: {', '.join(self.left_behind)}"] if self.left_behind else []
        more = " and more, which the report lists"
        return lines + [
            textwrap.shorten(line, _MOST_PRINTED_CHARS, placeholder=more, break_on_hyphens=False)
            + "."
            for line in (*left, *self.to_do)
        ]


class Results(msgspec.Struct, frozen=True, kw_only=True):
    """Everything measured in one port."""

    format_version: int = RESULTS_VERSION
    name: str
    source: str
    target: str
    preset: str
    measure: str = "concept_accuracy"
    """The score on dev that chose the model."""
    sizes: Sizes
    chosen: ModelResult
    """The model in `model/`."""
    models: tuple[ModelResult, ...]
    """Every candidate, the chosen one among them."""
    source_models: tuple[ModelResult, ...] = ()
    """Source-language models, on the source-language dev and test sets."""
    source_alone: ModelResult | None = None
    """The neural model trained on no translation, on the new language's dev and test sets."""
    translators: tuple[TranslatorResult, ...]
    """Empty in a port by the encoder alone."""
    searches: tuple[ModelSearch, ...] = ()
    language_model: LanguageModelResult | None
    mistakes: Mistakes | None = None
    """The chosen model's: on dev if there is one, so that reading them leaves test unseen."""
    project: ProjectResult | None = None
    review: ReviewResult | None = None
    command: tuple[str, ...] = ()
    """The words after `slu-port port` that repeat this run; none if it was given objects."""
    missed: dict[str, str] = {}
    """The default kinds of model that could not be trained, each with the reason and remedy."""
    held_out: dict[str, int] = {}
    """By input, how many rows were left out of training because dev or test has them."""
    translated_names: tuple[str, ...] = ()
    """Frequent name-like words that were translated: candidates for `--keep-word`."""
    dev_sheet: str | None = None
    """The name of the sheet in which a speaker can write a dev set, if there is one."""
    warnings: tuple[str, ...] = ()
    """What made the result worse than it could be."""
    notes: tuple[str, ...] = ()
    speech: tuple[SpeechResult, ...] = ()
    """One for each recognizer, added by `speech evaluate`."""

    @property
    def source_model(self) -> ModelResult | None:
        """The source-language model to compare with: the best, so that no gap is flattered."""

        def accuracy(entry: ModelResult) -> float:
            scores = entry.dev or entry.test
            return getattr(scores, scores.measure) if scores else 0

        return max(self.source_models, key=accuracy, default=None)
