"""The weights that make the fewest errors on dev."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from scipy.ndimage import uniform_filter

from slu_port.core.tokens import spoken_words
from slu_port.core.utterance import Utterance
from slu_port.metrics.edits import count_edits
from slu_port.speech.listener import Listener
from slu_port.speech.protocol import Heard
from slu_port.speech.rescoring import Rescorer
from slu_port.speech.results import Weights
from slu_port.speech.understanding import understand

# Wide, because the scores of a user's recognizer may be on any scale.
_LANGUAGE_WEIGHTS = np.geomspace(0.003, 30, 29)
_NATS_PER_WORD = np.arange(-2, 9)
_MEANING_WEIGHTS = (0.0, 0.1, 0.2, 0.5, 1.0, 2.0)


def tune(listener: Listener, references: Sequence[Utterance], heard: Sequence[Heard]) -> Weights:
    """The language model's weights by word errors, then the concept model's by all errors."""
    rescorer, parser = listener.rescorer, listener.parser
    weights = _language_weights(rescorer, references, heard) if rescorer else Weights()
    rescored = listener.rescore(heard, weights)

    def errors(meaning: float) -> int:
        return sum(map(_all_errors, references, understand(parser, rescored, meaning)))

    return replace(weights, meaning=min(_MEANING_WEIGHTS, key=errors))


def _language_weights(
    rescorer: Rescorer, references: Sequence[Utterance], heard: Sequence[Heard]
) -> Weights:
    language, bonus = np.meshgrid(_LANGUAGE_WEIGHTS, _NATS_PER_WORD)
    grid = np.stack([np.ones_like(language), language, language * bonus], axis=-1)
    added = np.zeros_like(language)
    for reference, own in zip(references, heard, strict=True):
        if nbest := own.nbest:
            errors = np.array([_word_errors(reference.text, each.text) for each in nbest])
            added += errors[(grid @ rescorer.features(nbest).T).argmax(axis=-1)] - errors[0]
    # On a small dev set, the middle of a good region is safer than its one best point.
    smoothed = uniform_filter(added, 3, mode="nearest")
    best = np.unravel_index(smoothed.argmin(), smoothed.shape)
    return Weights(*grid[best][1:].round(4).tolist()) if added[best] < 0 else Weights()


def _word_errors(said: str, heard: str) -> int:
    return count_edits(spoken_words(said), spoken_words(heard)).errors


def _all_errors(reference: Utterance, parse: Utterance) -> int:
    """Words count too: a dev set has too few concepts to set a weight alone."""
    labels = ([span.label for span in row.spans] for row in (reference, parse))
    wrong_intent = reference.intent not in (None, parse.intent)
    return count_edits(*labels).errors + wrong_intent + _word_errors(reference.text, parse.text)
