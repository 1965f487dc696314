"""The weights that make the fewest errors on dev."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.ndimage import uniform_filter

from slu_port.core.utterance import Utterance
from slu_port.lang.tokens import spoken_words
from slu_port.metrics.edits import count_edits
from slu_port.speech.confidence import Transcript
from slu_port.speech.listener import Listener
from slu_port.speech.manifest import Recording
from slu_port.speech.meaning import compare
from slu_port.speech.protocol import Heard
from slu_port.speech.results import Weights

# Wide, because the scores of a user's recognizer may be on any scale.
_LANGUAGE_WEIGHTS = np.geomspace(0.003, 30, 29)
_NATS_PER_WORD = np.arange(-2, 9)


def tune(listener: Listener, dev: Sequence[Recording], heard: Sequence[Heard]) -> Weights:
    """The listener's own weights stay unless others make fewer errors."""
    usual = listener.weights_for(dev[0])
    if not listener.transcriber.arpa:
        return usual
    pairs = product(_LANGUAGE_WEIGHTS, _NATS_PER_WORD)
    grid = [Weights(round(float(a), 4), round(float(a * b), 4)) for a, b in pairs]
    choices = [*grid, usual, Weights()]
    errors = np.zeros(len(choices))
    for recording, own in zip(dev, heard, strict=True):
        if own.nbest:
            parses = listener.parse([Transcript(each, own.nbest) for each in own.nbest])
            counts = np.array([_errors(recording, parse) for parse in parses])
            errors += counts[listener.transcriber.guide.best(own.nbest, choices)]
    # On a small dev set, the middle of a good region is safer than its one best point.
    region = errors[: len(grid)].reshape(len(_LANGUAGE_WEIGHTS), -1)
    middle = int(uniform_filter(region, 3, mode="nearest").argmin())
    return choices[min((-2, -1, middle), key=errors.__getitem__)]


def _errors(recording: Recording, parse: Utterance) -> int:
    """Words count too, where they are known: a dev set has too few slots to set weights alone."""
    said, heard = spoken_words(recording.reference.text), spoken_words(parse.text)
    return sum(compare(recording, parse)) + (count_edits(said, heard).errors if said else 0)
