"""From settings to a ranker, trained or loaded."""

from slu_port.core.manifest import Files
from slu_port.models.intents import IntentClassifier
from slu_port.qa.divergence import DEFAULT_SMOOTHING, DivergenceRanker, LinkCounts
from slu_port.qa.links import Links
from slu_port.qa.neural import NeuralRanker
from slu_port.qa.ngrams import NgramRanker
from slu_port.qa.protocol import Ranker
from slu_port.qa.settings import QaSettings, RankerKind


def train_ranker(links: Links, language: str, settings: QaSettings) -> Ranker:
    """A ranker of the responses of `links`, whose questions are in `language`."""
    if settings.ranker == RankerKind.NGRAM:
        return NgramRanker.train(links)
    if settings.ranker == RankerKind.NEURAL:
        return NeuralRanker.train(links, settings.encoder)
    counts = LinkCounts.of(links, language, settings)
    return DivergenceRanker(counts, settings.smoothing or DEFAULT_SMOOTHING)


def load_ranker(links: Links, language: str, settings: QaSettings, files: Files) -> Ranker:
    """The inverse of a ranker's `files`."""
    if settings.ranker == RankerKind.NGRAM:
        return NgramRanker(links, IntentClassifier.load(files))
    if settings.ranker == RankerKind.NEURAL:
        return NeuralRanker.load(links, settings.encoder, files)
    return train_ranker(links, language, settings)
