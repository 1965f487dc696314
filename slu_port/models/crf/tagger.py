"""The CRF as a tagger of utterances."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence

import msgspec
import numpy as np
from msgspec.structs import replace

from slu_port.core.bio import to_tags
from slu_port.core.manifest import Files
from slu_port.core.rows import Group
from slu_port.core.swapping import ValuePool
from slu_port.core.utterance import Span, Utterance
from slu_port.lang.tokens import Spelling
from slu_port.models.crf import features
from slu_port.models.crf.chain import Chain, Scheme
from slu_port.models.crf.crfsuite import fit_chain
from slu_port.models.crf.settings import CrfSettings, Design
from slu_port.models.examples import distinct_rows, source_rows, target_rows
from slu_port.models.sentences import Sentences
from slu_port.models.trellis import LikelySpan, Trellis, odds
from slu_port.models.weights import Floats, Indices, Keys, Weights, array_file, file_array

_MOST_SWAPS_PER_ROW = 2
_FEW_LABELS = 20  # up to here, one chain over BIO tags is as fast as two, and more accurate


class CrfTagger:
    """A linear-chain CRF. `vocabulary` holds the sorted keys of the training words."""

    def __init__(
        self, settings: CrfSettings, design: Design, chain: Chain, vocabulary: Keys
    ) -> None:
        self._settings, self._design = settings, design
        self._chain, self._vocabulary = chain, vocabulary
        whole_spans = design.least_span is not None and not settings.best_path
        factored = bool(settings.factored)
        self._scheme = Scheme.of(chain, factored=factored, strays=not (factored or whole_spans))
        self._moves = odds(self._scheme.transitions - self._scheme.transitions.max())

    @classmethod
    def train(
        cls, data: Sequence[Group], settings: CrfSettings, *, spelling: Spelling, seed: int
    ) -> "CrfTagger":
        """Learn from the targets, at least one with a word. The sources lend their values."""
        rows = target_rows(data) if settings.keep_duplicates else distinct_rows(data)
        if settings.factored is None:
            labels = {span.label for row in rows for span in row.spans}
            settings = replace(settings, factored=len(labels) > _FEW_LABELS)
        design = Design.new(settings, spelling)
        swapped = _swapped(rows, source_rows(data), settings.value_swaps, seed)
        rows = rows * (settings.copies if settings.word_dropout else 1) + swapped
        texts = [row.text for row in rows]
        tokens = {text: spelling.tokenize(text) for text in set(texts)}
        sentences = Sentences(texts, spelling)
        forms = features.word_forms(sentences, design)
        vocabulary = np.unique(forms[0])
        if settings.word_dropout:
            words = (
                {token.word for row in each.utterances for token in tokens[row.text]}
                for each in data
            )
            features.hide_rare(
                forms, sentences, Counter(word for own in words for word in own), design, seed
            )
        tags = [tag for row in rows for tag in to_tags(tokens[row.text], row.spans)]
        seen = features.token_features(forms, sentences, rows, design)
        return cls(settings, design, fit_chain(sentences, seen, tags, settings, seed), vocabulary)

    @classmethod
    def mean(cls, taggers: Sequence["CrfTagger"]) -> "CrfTagger":
        """The tagger whose weights are the mean of these taggers', which share their settings."""
        chain = Chain.pooled([tagger._chain for tagger in taggers], mean=True)
        vocabulary = np.unique(np.concatenate([tagger._vocabulary for tagger in taggers]))
        return cls(taggers[0]._settings, taggers[0]._design, chain, vocabulary)

    def tag(self, utterances: Sequence[Utterance]) -> list[Utterance]:
        """Copies with spans and their confidences."""
        sentences = Sentences([row.text for row in utterances], self._design.spelling)
        found: list[list[Span]] = [[] for _ in utterances]
        owners, (starts, ends) = sentences.owners.tolist(), sentences.offsets.T.tolist()
        for first, last, concept, sureness in self._spans(sentences, utterances):
            label = self._scheme.tags[concept][2:]
            found[owners[first]].append(Span(starts[first], ends[last], label, confidence=sureness))
        return [replace(row, spans=tuple(own)) for row, own in zip(utterances, found, strict=True)]

    def _spans(self, sentences: Sentences, rows: Sequence[Utterance]) -> Iterable[LikelySpan]:
        """A span's concept is the number of one of its tags."""
        design, scheme = self._design, self._scheme
        forms = features.word_forms(sentences, design)
        features.hide_unknown(forms, self._vocabulary)
        seen = features.token_features(forms, sentences, rows, design)
        strengths = features.strengths(sentences, rows, design)
        emissions = scheme.emissions(self._chain.emissions(seen, strengths))
        if self._settings.best_path:
            trellis = Trellis(emissions, sentences.lengths)
            path = trellis.best_paths(scheme.transitions)
            return self._along(path, trellis.marginals(self._moves), sentences)
        emissions[:, 0] -= design.outside_penalty
        if design.least_span is None:
            chances = Trellis(emissions, sentences.lengths).marginals(self._moves)
            return self._along(chances.argmax(axis=1), chances, sentences)
        emissions[np.ix_(sentences.starts[sentences.lengths > 0], scheme.inner)] = -np.inf
        trellis, begins = Trellis(emissions, sentences.lengths), scheme.begins
        spans = trellis.likely_spans(self._moves, begins, scheme.insides, design.least_span)
        return [span._replace(concept=begins[span.concept]) for span in spans]

    def _along(self, path: Indices, chances: Floats, sentences: Sentences) -> Iterable[LikelySpan]:
        """The spans of each token's chosen tag. A span is as sure as its least sure token."""
        inside = path.nonzero()[0]
        tags = path[inside]
        firsts = self._scheme.opens_span(path, sentences.places)[inside].nonzero()[0]
        lasts = np.append(firsts, len(inside))[1:] - 1
        sureness = np.minimum.reduceat(chances[inside, tags], firsts)
        columns = inside[firsts], inside[lasts], tags[firsts], sureness
        return map(LikelySpan, *(column.tolist() for column in columns))

    def files(self) -> Files:
        """Everything that `load` needs."""
        return {
            **self._chain.states.files(),
            "settings.json": msgspec.json.encode(self._settings),
            "design.json": msgspec.json.encode(self._design),
            "transitions.npy": array_file(self._chain.transitions),
            "vocabulary.npy": array_file(self._vocabulary),
        }

    @classmethod
    def load(cls, files: Files) -> "CrfTagger":
        """The inverse of `files`."""
        settings = CrfSettings.recorded(msgspec.json.decode(files["settings.json"], type=dict))
        design = files.get("design.json")
        return cls(
            settings,
            msgspec.json.decode(design, type=Design) if design else Design.unrecorded(settings),
            Chain(Weights.load(files), file_array(files["transitions.npy"])),
            file_array(files["vocabulary.npy"]),
        )


def _swapped(
    rows: Sequence[Utterance], donors: Sequence[Utterance], limit: int, seed: int
) -> list[Utterance]:
    """Up to `limit` copies of `rows`, with values from `rows` and `donors`."""
    pool, chooser = ValuePool([*rows, *donors], distinct=True), random.Random(seed)
    frames = [row for row in rows if row.spans] * _MOST_SWAPS_PER_ROW
    return [pool.swapped(row, chooser) for row in chooser.sample(frames, min(limit, len(frames)))]
