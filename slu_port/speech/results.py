"""What was measured on speech: part of `results.json`."""

import msgspec

from slu_port.metrics.scores import Scores


class Weights(msgspec.Struct, frozen=True):
    """What is added to a recognizer's score. With all at zero, its first choice stands."""

    language: float = 0.0
    """Times the language model's natural log-probability."""
    word: float = 0.0
    """For each word, or the language model would favour the shortest."""
    meaning: float = 0.0
    """Times the concept model's log-score."""


def usual_weights(recognizer: str) -> Weights:
    """What serves without a dev set. Only Whisper's scores are on a known scale and lack an LM."""
    return Weights(language=0.1) if recognizer.startswith("whisper") else Weights()


class Stage(msgspec.Struct, frozen=True):
    """The scores of one way to choose among hypotheses."""

    word_accuracy: float
    scores: Scores


class SubsetOnSpeech(msgspec.Struct, frozen=True):
    """A best subset's accuracy on the written sentences, and on the rescored transcripts."""

    model: str
    translators: tuple[str, ...]
    measure: str
    text: float | None
    speech: float | None


class SpeechResult(msgspec.Struct, frozen=True, kw_only=True):
    """One recognizer on one test set. The p-values of the scores are against `first`."""

    recognizer: str
    synthetic: bool
    voices: tuple[str, ...]
    """The voices that spoke the test set, if it is synthetic."""
    utterances: int
    dev_utterances: int
    """How many the weights were tuned on."""
    weights: Weights
    text: Scores
    """The same model on the same sentences, as written."""
    first: Stage
    """The recognizer's own first choice."""
    rescored: Stage
    """The first choice once the language model is added."""
    speech: Stage
    """The final choice, once the concept model is added too."""
    subsets: tuple[SubsetOnSpeech, ...] = ()
    faults: tuple[str, ...] = ()
    """Why each recording that gave no words did not. Such a one counts as an empty transcript."""

    def stages(self) -> dict[str, Stage]:
        """The three choices, by the titles that tables give them."""
        return {
            "first choice": self.first,
            "rescored by the language model": self.rescored,
            "reranked by the concept model": self.speech,
        }
