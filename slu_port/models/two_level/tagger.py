"""Finding concepts as the best path through both levels, with pynini.

A copy of each word automaton at every arc of the concept automaton would take gigabytes. So each
sentence gets a lattice of only the states that its words make likely. Two Viterbi passes find
those, with each concept's typical cost in place of the concept automaton.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from scipy.sparse import csr_array

from slu_port.core.arrays import Ints, decode_array, encode_array
from slu_port.core.bio import Chunk, Token
from slu_port.core.extras import require
from slu_port.core.manifest import Files, nested, unnested
from slu_port.core.utterance import Span, Utterance
from slu_port.models.two_level import TwoLevelSettings
from slu_port.models.two_level.automata import (
    Arcs,
    ConceptAutomaton,
    Costs,
    Fst,
    TwoLevelDesign,
    WordCosts,
    WordModels,
    build_automata,
)
from slu_port.ngram.counts import NgramCounts, Trie, Vocabulary

_STATES_PER_BATCH = 1_000_000
_PARTS = ("data", "indices", "indptr")


class LevelCounts(NamedTuple):
    """The n-gram counts of both levels, with a column for each automaton.

    `concepts` has one for all rows, then one for each intent. `words` has each concept's cues,
    each concept's own words, all unlabelled words, then each intent's unlabelled words.
    """

    intents: tuple[str, ...]
    concepts: NgramCounts
    words: NgramCounts


class _Header(msgspec.Struct, frozen=True):
    settings: TwoLevelSettings
    intents: tuple[str, ...]
    design: TwoLevelDesign = TwoLevelDesign()


class _LevelHeader(msgspec.Struct, frozen=True):
    words: tuple[str, ...]
    order: int
    columns: int


class TwoLevelTagger:
    """Finds the best path through a concept automaton whose states are word automata."""

    def __init__(
        self, counts: LevelCounts, settings: TwoLevelSettings, design: TwoLevelDesign
    ) -> None:
        require_pynini()
        self._counts, self._settings, self._design = counts, settings, design
        self._concepts = ConceptAutomaton.estimate(counts.concepts, design.prior_count)
        self._words = WordModels.estimate(counts.words, self._concepts.labels, settings, design)
        sizes = counts.concepts.table.sum(axis=0)
        self._groups: Mapping[str | None, int] = {
            intent: group for group, intent in enumerate(counts.intents, 1) if sizes[group]
        }

    @classmethod
    def load(cls, files: Files) -> "TwoLevelTagger":
        """The inverse of `files`. Only counts are stored, since estimating from them is quick."""
        model = msgspec.json.decode(files["model.json"], type=_Header)
        concepts, words = (_unpack_level(unnested(name, files)) for name in ("concepts", "words"))
        return cls(LevelCounts(model.intents, concepts, words), model.settings, model.design)

    def files(self) -> Files:
        """Everything that `load` needs."""
        header = _Header(self._settings, self._counts.intents, self._design)
        return {
            "model.json": msgspec.json.encode(header),
            **nested("concepts", _pack_level(self._counts.concepts)),
            **nested("words", _pack_level(self._counts.words)),
        }

    def tag(self, utterances: Sequence[Utterance]) -> list[Utterance]:
        """Copy the rows with spans and their confidences."""
        tokens = [self._design.spelling.tokenize(row.text) for row in utterances]
        tagged = list(utterances)
        for batch in self._split_batches(tokens):
            groups = np.array([self._groups.get(utterances[at].intent, 0) for at in batch])
            found = self._find_spans([tokens[at] for at in batch], groups)
            for at, spans in zip(batch, found, strict=True):
                tagged[at] = replace(tagged[at], spans=spans)
        return tagged

    def _split_batches(self, sentences: Sequence[list[Token]]) -> Iterator[list[int]]:
        """Give the positions of sentences of one length, few enough to bound the memory."""
        by_length = defaultdict(list)
        for position, tokens in enumerate(sentences):
            by_length[len(tokens)].append(position)
        states_per_word = self._settings.word_order * self._counts.words.table.shape[1]
        for length, positions in by_length.items():
            size = max(1, _STATES_PER_BATCH // ((length + 1) * states_per_word))
            yield from (positions[at : at + size] for at in range(0, len(positions), size))

    def _find_spans(self, batch: Sequence[list[Token]], groups: Ints) -> Iterator[tuple[Span, ...]]:
        costs = self._words.measure_costs(
            [tuple([token.word for token in own]) for own in batch], groups
        )
        detours = _find_detours(costs, self._concepts.typical_costs[groups])
        fsts = _build_lattices(costs, detours < self._settings.beam, groups)
        first_label = int(self._concepts.labels[0] is None)
        return map(
            self._decode,
            batch,
            fsts,
            _measure_confidences(detours, first_label, self._design.sharpness),
        )

    def _decode(self, tokens: list[Token], lattice: Fst, sureness: Costs) -> tuple[Span, ...]:
        import pynini

        composed = pynini.compose(lattice, self._concepts.fst, connect=False)
        path = pynini.shortestpath(composed).paths()
        edges, (_, *concepts) = [*filter(None, path.ilabels())], filter(None, path.olabels())
        spans = []
        for first, stop, concept in zip(edges[::2], edges[1::2], concepts, strict=True):
            if (label := self._concepts.labels[concept - 1]) is not None:
                confidence = float(sureness[first - 1 : stop - 1, concept - 1].max())
                spans.append(Chunk(first - 1, stop - 1, label).span(tokens, confidence))
        return tuple(spans)


def require_pynini() -> None:
    """Refuse to go on without pynini, which has wheels for few platforms."""
    require("pynini", purpose="The two-level model")


def _find_detours(costs: WordCosts, typical: Costs) -> Costs:
    """For each state, find how much dearer than the best path the best path through it is."""
    detours, best = _pass_forward(costs, typical)
    detours += _pass_backward(costs, typical)
    detours -= best[:, None]
    return detours


def _measure_confidences(detours: Costs, first_label: int, sharpness: float) -> Costs:
    """Measure how each concept compares with the others, by sentence, position and concept."""
    n = detours.shape[-1] // 2
    by_word = detours.min(axis=1).swapaxes(0, 1)
    chances = np.exp(-sharpness * by_word[..., n:])
    unlabelled = np.exp(-sharpness * by_word[..., : n + first_label].min(axis=-1))
    return chances / (chances[..., first_label:].sum(axis=-1) + unlabelled)[..., None]


def _pass_forward(costs: WordCosts, typical: Costs) -> tuple[Costs, Costs]:
    """Find the cost up to and including each state's word, and of each whole sentence."""
    n = len(costs.no_cue)
    forward = np.empty_like(costs.reading)
    between = np.zeros(len(typical), np.float32)
    cued = np.full_like(typical, np.inf)
    previous = np.full(forward.shape[1:], np.inf, np.float32)
    for here, reading, closing in zip(forward, costs.reading, costs.closing, strict=True):
        here[0, :, :n] = entering = between[:, None] + typical
        here[0, :, n:] = np.minimum(entering + costs.no_cue, cued)
        here[1:] = previous[:-1]
        np.minimum(here[-1], previous[-1], out=here[-1])
        here += reading
        closed = (here + closing).min(axis=0)
        previous, cued, between = here, closed[:, :n], closed[:, n:].min(axis=1)
    return forward, between


def _pass_backward(costs: WordCosts, typical: Costs) -> Costs:
    """Find the cost after each state's word."""
    n = len(costs.no_cue)
    backward = costs.closing.copy()
    between = np.zeros(len(typical), np.float32)
    onward = np.full(backward.shape[1:], np.inf, np.float32)
    for here, reading in zip(backward[::-1], costs.reading[::-1], strict=True):
        here[..., :n] += onward[0, :, n:]
        here[..., n:] += between[:, None]
        np.minimum(here[:-1], onward[1:], out=here[:-1])
        np.minimum(here[-1], onward[-1], out=here[-1])
        onward = here + reading
        entering = np.minimum(onward[0, :, :n], onward[0, :, n:] + costs.no_cue)
        between = (entering + typical).min(axis=1)
    return backward


def _build_lattices(costs: WordCosts, alive: NDArray[np.bool_], groups: Ints) -> Iterator[Fst]:
    """Build each sentence's `alive` states into a transducer to the concept automaton's symbols.

    A path's first output is its group. Its inputs are where each concept's own words start and
    stop, plus one.
    """
    length, depths, n_sentences, width = alive.shape
    cells = np.unravel_index(np.flatnonzero(alive), alive.shape)
    position, depth, sentence, automaton = cells
    state, bounds = _number_states(sentence, n_sentences, length)
    state_at = np.zeros((length + 1, depths, n_sentences, width), np.int32)
    state_at[cells] = state
    is_own, concept = np.divmod(automaton, width // 2)
    gap_before = bounds[sentence] + 1 + position
    deeper = state_at[position + 1, np.minimum(depth + 1, depths - 1), sentence, automaton]
    own_words = state_at[position + 1, 0, sentence, concept + width // 2]
    after = np.where(is_own, gap_before + 1, own_words)
    reading = costs.reading[cells]
    entering = np.where(is_own, costs.no_cue[concept], 0)
    arcs = [
        Arcs(bounds[:-1], bounds[:-1] + 1, np.zeros(n_sentences, np.float32), 0, groups + 1),
        Arcs(gap_before, state, entering, is_own * (position + 1), concept + 1).where(depth == 0),
        Arcs(state, deeper.astype(np.int64), reading).where(deeper > 0),
        Arcs(state, after, reading + costs.closing[cells], position + 2).where(after > 0),
    ]
    finals = np.full(bounds[-1], np.inf, np.float32)
    finals[bounds[:-1] + 1 + length] = 0
    return build_automata(arcs, finals, bounds)


def _number_states(sentence: Ints, n_sentences: int, length: int) -> tuple[Ints, Ints]:
    """Number each sentence's states: a start, one at each gap between words, then the live ones."""
    fixed = length + 2
    state = np.empty_like(sentence)
    state[np.argsort(sentence, kind="stable")] = np.arange(len(sentence))
    sizes = np.bincount(sentence, minlength=n_sentences) + fixed
    return state + (sentence + 1) * fixed, np.r_[0, np.cumsum(sizes)]


def _pack_level(counts: NgramCounts) -> Files:
    level = _LevelHeader(counts.trie.vocabulary.words, counts.trie.order, counts.table.shape[1])
    return {
        "level.json": msgspec.json.encode(level),
        "keys.npy": encode_array(counts.trie.keys),
        **{f"{part}.npy": encode_array(getattr(counts.table, part)) for part in _PARTS},
    }


def _unpack_level(files: Files) -> NgramCounts:
    level = msgspec.json.decode(files["level.json"], type=_LevelHeader)
    trie = Trie(Vocabulary(level.words), decode_array(files["keys.npy"]), level.order)
    parts = tuple(decode_array(files[f"{part}.npy"]) for part in _PARTS)
    table = csr_array(parts, (len(trie), level.columns))
    table.check_format()
    return NgramCounts(trie, table)
