"""Finding concepts with a linear-chain CRF.

Each token has one feature for each template. With many labels, a BIO tag's score is the sum of two
chains', one over labels and one over span edges. CRFsuite's cost grows with the square of the tag
count, so those cost a quarter of one chain, and what the second learns serves all labels.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from slu_port.core.arrays import Floats, Ints, decode_array, encode_array
from slu_port.core.bio import OUTSIDE
from slu_port.core.manifest import Files, read_recorded
from slu_port.core.utterance import Span, Utterance
from slu_port.lang.tokens import Spelling
from slu_port.models.crf import CrfSettings
from slu_port.models.features import Keys, Sentences, Weights, conjoin, find_keys, key_of, keys_of
from slu_port.models.hints import add_hints
from slu_port.models.trellis import LikelySpan, Trellis, to_odds

UNKNOWN = 1
"""The key of a word that training did not show."""
_INTENT = "intent"
_WINDOW = ("@-2", "@-1", "@0", "@1", "@2")


class CrfDesign(msgspec.Struct, frozen=True, cache_hash=True, forbid_unknown_fields=True):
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
    def unrecorded(cls, settings: CrfSettings) -> "CrfDesign":
        """Give the design that a folder which records none was made with. This never changes."""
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


class _Plan(NamedTuple):
    """Templates as rows of a table that holds each form at each offset, and then the intent."""

    offsets: list[int]
    firsts: Ints
    pairs: Ints
    seconds: Ints
    with_intent: Ints


@lru_cache
def _make_plan(design: CrfDesign) -> _Plan:
    templates = [template.split() for template in design.templates]
    offsets = sorted({int(part.split("@")[1]) for own in templates for part in own if "@" in part})
    table = [*(f"{form}@{offset}" for form in design.forms for offset in offsets), _INTENT]
    return _Plan(
        offsets,
        np.array([table.index(own[0]) for own in templates]),
        np.flatnonzero([len(own) == 2 for own in templates]),
        np.array([table.index(own[1]) for own in templates if len(own) == 2], np.intp),
        np.flatnonzero([_INTENT in own for own in templates]),
    )


def hash_forms(sentences: Sentences, design: CrfDesign) -> Keys:
    """Hash each form of each token, as forms by tokens. The first form is the whole word."""
    by_word = [_hash_word(word, design.forms, design.spelling) for word in sentences.vocabulary]
    return np.array(by_word, np.uint64).reshape(-1, len(design.forms)).T[:, sentences.word_ids]


@lru_cache(maxsize=1 << 16)
def _hash_word(written: str, forms: tuple[str, ...], spelling: Spelling) -> tuple[int, ...]:
    word = spelling.fold(written)

    def write_form(name: str) -> str:
        match name.partition(":"):
            case "written", _, _:
                return written
            case "start", _, chars:
                return word[: int(chars)]
            case "end", _, chars:
                return word[-int(chars) :]
            case "shape", _, digits:
                return "0" * len(word[: int(digits)]) if word.isdigit() else "?a"[word.isalpha()]
        return word

    return tuple(key_of(write_form(name)) for name in forms)


def hash_features(
    forms: Keys, sentences: Sentences, rows: Sequence[Utterance], design: CrfDesign
) -> Keys:
    """Hash each token's features, as tokens by templates."""
    plan = _make_plan(design)
    around = sentences.around(forms, plan.offsets)
    intents = keys_of(row.intent or "" for row in rows)[None, sentences.owners]
    table = np.concatenate([*around, intents])
    values = table[plan.firsts]
    values[plan.pairs] = conjoin(values[plan.pairs], table[plan.seconds])
    return conjoin(values.T, np.arange(len(values), dtype=np.uint64))


def _weigh_features(sentences: Sentences, rows: Sequence[Utterance], design: CrfDesign) -> Floats:
    """Weigh each feature. Training knew the true intent, so a doubtful one counts less."""
    counts = np.ones((len(sentences.owners), len(design.templates)), np.float32)
    trust = np.array([row.intent_confidence or 1.0 for row in rows]) ** design.intent_trust_power
    counts[:, _make_plan(design).with_intent] = trust[sentences.owners, None]
    return counts


@dataclass(frozen=True, eq=False)
class Chain:
    """Weights of features for each tag, and of each tag (row) followed by another (column)."""

    states: Weights
    transitions: Floats

    def score(self, features: Keys, strengths: Floats) -> Floats:
        """Score tokens by tags, from features and their strengths given as tokens by templates."""
        keys, key_ids = np.unique(features, return_inverse=True)
        known, rows = self.states.find_rows(keys)
        lines = np.full(len(keys), len(known))  # unknown features share a last, empty line
        lines[known] = np.arange(len(known))
        table = self.states.expand_rows(rows)
        return np.einsum("tf,tfl->tl", strengths, table.take(lines[key_ids], axis=0))


class Factor(NamedTuple):
    """A coarser view of BIO tags, and its share of their score."""

    view: Callable[[str], str]
    share: float


WHOLE = (Factor(str, 1.0),)
FACTORED = (
    Factor(lambda tag: f"label {tag[2:]}", 0.7),
    Factor(lambda tag: f"edge {tag[0]}", 0.3),
)


class Scheme(NamedTuple):
    """The BIO tags of a chain; the first is `OUTSIDE`."""

    tags: list[str]
    columns: Ints
    """Factors by BIO tags: which of the chain's own tags add up to each."""
    transitions: Floats
    continues: NDArray[np.bool]
    """Whether a tag (column) carries on the span of the tag before it (row)."""
    inner: Ints
    begins: Ints
    insides: Ints
    """The `I-` tags; the `B-` tags; and the `I-` tag of each of those, or -1."""

    @classmethod
    def of(cls, chain: Chain, *, factored: bool, strays: bool) -> "Scheme":
        """Find the BIO tags that the chain's own make up. With `strays`, `I-` follows any tag."""
        own = chain.states.labels
        if factored:
            labels = [tag[6:] for tag in own if tag.startswith("label ") and tag[6:]]
            edges = [edge for edge in "BI" if f"edge {edge}" in own]
            tags = [OUTSIDE, *(f"{edge}-{label}" for edge in edges for label in labels)]
        else:
            tags = [OUTSIDE, *(tag for tag in own if tag != OUTSIDE)]
        factors = FACTORED if factored else WHOLE
        columns = np.array([chain.states.find_columns(map(view, tags)) for view, _ in factors])
        transitions = chain.transitions[columns[:, :, None], columns[:, None, :]].sum(axis=0)
        label_ids = np.unique([tag[2:] for tag in tags], return_inverse=True)[1]
        same_label, inner = label_ids[:, None] == label_ids, np.array([t[0] == "I" for t in tags])
        if not strays:
            transitions[inner & ~same_label] = -np.inf
        numbers = {tag: number for number, tag in enumerate(tags)}
        begins = np.flatnonzero([tag[0] == "B" for tag in tags])
        insides = np.array([numbers.get(f"I{tags[at][1:]}", -1) for at in begins], np.intp)
        continues = inner & same_label
        return cls(tags, columns, transitions, continues, inner.nonzero()[0], begins, insides)

    def list_concept_tags(self) -> dict[str, tuple[int, int]]:
        """List the tags that begin and go on with each concept. One word's has only the first."""
        pairs = zip(self.begins.tolist(), self.insides.tolist(), strict=True)
        return {self.tags[b][2:]: (b, b if inside < 0 else inside) for b, inside in pairs}

    def add_factors(self, own: Floats) -> Floats:
        """Score the BIO tags, by adding up the scores of the chain's own tags."""
        first, *rest = (own.take(columns, axis=1) for columns in self.columns)
        return sum(rest, first)

    def find_openings(self, path: Ints, places: Ints) -> NDArray[np.bool]:
        """Find the tokens that carry on no span. As in conlleval, a stray `I-` opens one."""
        opens = places == 0
        opens[1:] |= ~self.continues[path[:-1], path[1:]]
        return opens


class CrfTagger:
    """A linear-chain CRF. `vocabulary` holds the sorted keys of the training words."""

    def __init__(
        self, settings: CrfSettings, design: CrfDesign, chain: Chain, vocabulary: Keys
    ) -> None:
        self.settings, self.design = settings, design
        self.chain, self.vocabulary = chain, vocabulary
        whole_spans = design.least_span is not None and not settings.best_path
        factored = bool(settings.factored)
        self._scheme = Scheme.of(chain, factored=factored, strays=not (factored or whole_spans))
        self._moves = to_odds(self._scheme.transitions - self._scheme.transitions.max())
        self._concept_tags = self._scheme.list_concept_tags()

    def tag(self, utterances: Sequence[Utterance]) -> list[Utterance]:
        """Copy the rows with spans and their confidences."""
        sentences = Sentences([row.text for row in utterances], self.design.spelling)
        found: list[list[Span]] = [[] for _ in utterances]
        owners, (starts, ends) = sentences.owners.tolist(), sentences.offsets.T.tolist()
        for first, last, concept, sureness in self._find_spans(sentences, utterances):
            label = self._scheme.tags[concept][2:]
            found[owners[first]].append(Span(starts[first], ends[last], label, confidence=sureness))
        return [replace(row, spans=tuple(own)) for row, own in zip(utterances, found, strict=True)]

    def _find_spans(self, sentences: Sentences, rows: Sequence[Utterance]) -> Iterable[LikelySpan]:
        """Find all the sentences' spans. A span's concept is the number of one of its tags."""
        design, scheme = self.design, self._scheme
        forms = hash_forms(sentences, design)
        forms[0, ~find_keys(self.vocabulary, forms[0])[1]] = UNKNOWN
        seen = hash_features(forms, sentences, rows, design)
        strengths = _weigh_features(sentences, rows, design)
        emissions = scheme.add_factors(self.chain.score(seen, strengths))
        add_hints(emissions, rows, sentences.lengths, sentences.offsets, self._concept_tags)
        if self.settings.best_path:
            trellis = Trellis(emissions, sentences.lengths)
            path = trellis.find_best_paths(scheme.transitions)
            return self._follow_path(path, trellis.find_marginals(self._moves), sentences)
        emissions[:, 0] -= design.outside_penalty
        if design.least_span is None:
            chances = Trellis(emissions, sentences.lengths).find_marginals(self._moves)
            return self._follow_path(chances.argmax(axis=1), chances, sentences)
        emissions[np.ix_(sentences.starts[sentences.lengths > 0], scheme.inner)] = -np.inf
        trellis, begins = Trellis(emissions, sentences.lengths), scheme.begins
        spans = trellis.find_likely_spans(self._moves, begins, scheme.insides, design.least_span)
        return [span._replace(concept=begins[span.concept]) for span in spans]

    def _follow_path(
        self, path: Ints, chances: Floats, sentences: Sentences
    ) -> Iterable[LikelySpan]:
        """Read the spans off each token's tag. A span is as sure as its least sure token."""
        inside = path.nonzero()[0]
        tags = path[inside]
        firsts = self._scheme.find_openings(path, sentences.places)[inside].nonzero()[0]
        lasts = np.append(firsts, len(inside))[1:] - 1
        sureness = np.minimum.reduceat(chances[inside, tags], firsts)
        columns = inside[firsts], inside[lasts], tags[firsts], sureness
        return map(LikelySpan, *(column.tolist() for column in columns))

    def files(self) -> Files:
        """Everything that `load` needs."""
        return {
            **self.chain.states.files(),
            "settings.json": msgspec.json.encode(self.settings),
            "design.json": msgspec.json.encode(self.design),
            "transitions.npy": encode_array(self.chain.transitions),
            "vocabulary.npy": encode_array(self.vocabulary),
        }

    @classmethod
    def load(cls, files: Files) -> "CrfTagger":
        """The inverse of `files`."""
        settings = read_recorded(
            CrfSettings, msgspec.json.decode(files["settings.json"], type=dict)
        )
        design = files.get("design.json")
        return cls(
            settings,
            msgspec.json.decode(design, type=CrfDesign)
            if design
            else CrfDesign.unrecorded(settings),
            Chain(Weights.load(files), decode_array(files["transitions.npy"])),
            decode_array(files["vocabulary.npy"]),
        )
