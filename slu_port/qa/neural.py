"""The n-gram ranker, helped by multilingual sentence embeddings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slu_port.core.manifest import Files, nested, unnested
from slu_port.core.progress import track
from slu_port.models.intents import IntentClassifier
from slu_port.models.neural.embeddings import Embedder
from slu_port.models.weights import Floats, array_file, file_array
from slu_port.qa.links import Links
from slu_port.qa.ngrams import NgramRanker
from slu_port.qa.unigrams import incidence

_MAX_ANCHORS = 3_000
_RIDGE = 0.1
_JITTER = 1e-6  # two questions can have the same embedding
_EMBEDDING_WEIGHT = 4.0
_ROWS_AT_ONCE = 2_000


@dataclass(frozen=True, eq=False)
class NeuralRanker:
    """Kernel ridge regression from a question's embedding to its responses, added to margins.

    The kernel is taken against a sample of the training questions, the anchors (Nyström's
    method), so training is linear in the number of questions and the model's size is bounded.
    """

    ngrams: NgramRanker
    embedder: Embedder
    anchors: Floats
    weights: Floats
    """Anchors by responses."""

    @classmethod
    def train(cls, links: Links, encoder: str) -> "NeuralRanker":
        """`encoder` is a Hugging Face name or a folder. It is not fine-tuned."""
        # Embeddings cross languages by themselves, and learn no more from machine translations.
        originals = links.with_questions(q for q in links.questions if not q.by_machine)
        embedded = originals if originals.questions else links
        embedder, texts = Embedder(encoder), embedded.texts
        batches = [slice(row, row + _ROWS_AT_ONCE) for row in range(0, len(texts), _ROWS_AT_ONCE)]
        vectors = np.vstack([embedder.sentences(texts[b]) for b in track(batches, "Embedding")])
        anchors = vectors[np.random.default_rng(0).permutation(len(vectors))[:_MAX_ANCHORS]]
        targets = incidence(embedded.response_numbers(), len(links.responses))
        gram = _RIDGE * _kernel(anchors, anchors) + _JITTER * np.eye(len(anchors))
        moments = np.zeros((len(anchors), len(links.responses)))
        for batch in batches:
            features = _kernel(vectors[batch], anchors)
            gram += features.T @ features
            moments += features.T @ targets[batch]
        weights = np.linalg.solve(gram, moments).astype(np.float32)
        return cls(NgramRanker.train(links), embedder, anchors, weights)

    def scores(self, texts: Sequence[str]) -> Floats:
        """Questions by responses."""
        features = _kernel(self.embedder.sentences(texts), self.anchors)
        return self.ngrams.scores(texts) + _EMBEDDING_WEIGHT * features @ self.weights

    def knows(self, text: str) -> bool:
        """The embedding of any string is near something, so only the n-grams can tell."""
        return self.ngrams.knows(text)

    def files(self) -> Files:
        """All but the encoder, which the settings name."""
        own = {"anchors.npy": array_file(self.anchors), "weights.npy": array_file(self.weights)}
        return own | nested("ngrams", self.ngrams.files())

    @classmethod
    def load(cls, links: Links, encoder: str, files: Files) -> "NeuralRanker":
        """The inverse of `files`."""
        ngrams = NgramRanker(links, IntentClassifier.load(unnested("ngrams", files)))
        anchors, weights = file_array(files["anchors.npy"]), file_array(files["weights.npy"])
        return cls(ngrams, Embedder(encoder), anchors, weights)


def _kernel(vectors: Floats, anchors: Floats) -> Floats:
    """A Gaussian kernel, given that the vectors have length one."""
    return np.exp((vectors @ anchors.T).astype(np.float64) - 1)
