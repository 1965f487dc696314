"""What was measured on speech: part of `results.json`."""

from collections.abc import Sequence
from statistics import fmean

import msgspec

from slu_port.metrics.scores import Scores

FigureTable = tuple[Sequence[str], Sequence[Sequence[str | float | None]]]
"""Headers and rows, as the command and the report both show them."""


class LmWeights(msgspec.Struct, frozen=True):
    """What is added to a recognizer's score. With both at zero, its first choice stands."""

    language: float = 0.0
    """Times the language model's natural log-probability."""
    word: float = 0.0
    """For each word, or the language model would favour the shortest."""


class Stage(msgspec.Struct, frozen=True):
    """The scores of one way to choose among hypotheses."""

    word_accuracy: float
    scores: Scores


class NoiseCondition(msgspec.Struct, frozen=True):
    """The test recordings at one signal-to-noise ratio, or as they are. Figures are percentages."""

    snr: float | None
    understood: float
    """Recordings with the right intent, and the right value for every labelled slot."""
    extra_slots: float
    """Recordings with a slot that the labels lack."""
    off_topic: float


class SubsetOnSpeech(msgspec.Struct, frozen=True):
    """A best subset's accuracy on the written sentences, and on the transcripts."""

    model: str
    translators: tuple[str, ...]
    measure: str
    text: float | None
    speech: float | None


class SpeechResult(msgspec.Struct, frozen=True, kw_only=True):
    """One recognizer on one test set. The scores need transcripts, and have no noise added."""

    recognizer: str
    synthetic: bool
    voices: tuple[str, ...]
    """The voices that spoke the test set, if it is synthetic."""
    utterances: int
    dev_utterances: int
    """How many the weights were tuned on."""
    weights: LmWeights
    text: Scores | None = None
    """The same model on the same sentences, as written."""
    first: Stage | None = None
    """The recognizer's own first choice. The others' p-values are against it."""
    speech: Stage | None = None
    """The final choice."""
    noise: str | None = None
    """The name of the file that was mixed in."""
    conditions: tuple[NoiseCondition, ...] = ()
    subsets: tuple[SubsetOnSpeech, ...] = ()
    faults: tuple[str, ...] = ()
    """Why each recording that gave no words did not. Such a one counts as an empty transcript."""

    @property
    def title(self) -> str:
        """What was measured, in a line."""
        kind = f"synthetic speech by {', '.join(self.voices)}" if self.synthetic else "speech"
        return f"{self.recognizer}, on {self.utterances:,} utterances of {kind}"

    def tables(self) -> list[FigureTable]:
        """The tables of scores, noise and subsets, where they have figures."""
        heard = "synthetic speech" if self.synthetic else "speech"
        subsets = [(s.model, " + ".join(s.translators), s.text, s.speech) for s in self.subsets]
        by_subset = ["model", "best subset", "text", heard], subsets
        tables = [self._tabulate_stages(), self._tabulate_conditions(), by_subset]
        return [(headers, rows) for headers, rows in tables if rows]

    def _tabulate_stages(self) -> FigureTable:
        inputs = [("written text", None, self.text)] if self.text else []
        stages = {"recognizer's first choice": self.first, "with the language model": self.speech}
        heard = [(name, s.word_accuracy, s.scores) for name, s in stages.items() if s]
        return (
            ["input", "word accuracy", "concept accuracy", "intent accuracy"],
            [(n, w, s.concept_accuracy, s.intent_accuracy) for n, w, s in (*inputs, *heard)],
        )

    def _tabulate_conditions(self) -> FigureTable:
        rows: list[Sequence[str | float]] = []
        noisy = []
        for snr, *figures in map(msgspec.structs.astuple, self.conditions):
            rows.append(("none" if snr is None else f"{self.noise} at {snr:g} dB", *figures))
            noisy += [] if snr is None else [figures]
        if len(noisy) > 1:
            rows.append(("mean in noise", *map(fmean, zip(*noisy, strict=True))))
        return ["added noise", "all values right", "with extra slots", "off topic"], rows
