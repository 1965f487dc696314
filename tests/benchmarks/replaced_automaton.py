"""The two-level model as it is usually built: one automaton, by `pynini.replace`.

Back-off is by epsilon arcs. The concept automaton is a bigram, since `replace` copies a word
automaton for each state that it may lead to, and a 4-gram has thousands.
"""

from math import log

import pynini

from slu_port.core.bio import Chunk
from slu_port.core.rows import group_rows, make_given_rows
from slu_port.lang.tokens import Spelling, tokenize
from slu_port.models.two_level import TwoLevelSettings
from slu_port.models.two_level.automata import NULL
from slu_port.models.two_level.learner import IndexedRows
from slu_port.ngram.backoff import KneserNey
from slu_port.ngram.counts import END, MARKS, ROOT, START, UNKNOWN

SETTINGS = TwoLevelSettings(concept_order=2, cues=False, word_classes=False)


class ReplacedAutomaton:
    """Symbols are a word's number plus one; concepts come after the words."""

    def __init__(self, rows):
        tables = IndexedRows.of(
            group_rows(make_given_rows(rows, "es")), SETTINGS, Spelling.of("und")
        ).count([])
        self.concepts = tables.concepts.trie.vocabulary.words
        self.symbols = {word: n + 1 for n, word in enumerate(tables.words.trie.vocabulary.words)}
        self.first_concept = len(self.symbols) + 1
        words, n = KneserNey.estimate(tables.words), len(self.concepts) - len(MARKS)
        root = self.first_concept + len(self.concepts)
        parts = [(root, _acceptor(KneserNey.estimate(tables.concepts), 0, self.first_concept))]
        for concept in range(n):
            own = _acceptor(words, n + concept, 1, any_word=True)
            parts.append((self.first_concept + len(MARKS) + concept, own))
        self.fst = pynini.replace(parts, call_arc_labeling="output").arcsort("ilabel")

    def tag(self, utterance):
        """Composes the sentence with the model, and reads the spans off the best path."""
        tokens, sentence = tokenize(utterance.text), pynini.Fst()
        sentence.add_states(len(tokens) + 1)
        for n, token in enumerate(tokens):
            symbol = self.symbols.get(token.word, UNKNOWN + 1)
            sentence.add_arc(n, pynini.Arc(symbol, symbol, 0, n + 1))
        sentence.set_start(0).set_final(len(tokens))
        path = pynini.shortestpath(pynini.compose(sentence, self.fst, connect=False)).paths()
        chunks, position = [], 0
        for symbol in filter(None, path.olabels()):
            if symbol >= self.first_concept:
                chunks.append(Chunk(position, position, self.concepts[symbol - self.first_concept]))
            else:
                position += 1
                chunks[-1] = chunks[-1]._replace(stop=position)
        found = [c for c in chunks if c.label != NULL and c.stop > c.first]
        return utterance.with_spans(c._replace(label=c.label[1:]).span(tokens) for c in found)


def _acceptor(model, column, first_symbol, any_word=False):
    trie, fst = model.trie, pynini.Fst()
    kept, freed, totals = (
        _cells(table, column) for table in (model.kept, model.freed, model.totals)
    )
    states = {context: fst.add_state() for context in totals}
    chances = {ROOT: 1 / (len(trie.vocabulary) - 1)}

    def add(context, symbol, chance, target):
        while target not in states:
            target = trie.suffixes[target]
        fst.add_arc(states[context], pynini.Arc(symbol, symbol, -log(chance), states[target]))

    for node, count in kept.items():
        context, word = trie.parents[node], trie.last_words[node]
        chances[node] = (count + freed[context] * chances[trie.suffixes[node]]) / totals[context]
        if word == END:
            fst.set_final(states[context], -log(chances[node]))
        else:
            add(context, first_symbol + word, chances[node], node)
    for context in totals.keys() - {ROOT}:
        add(context, 0, freed[context] / totals[context], trie.suffixes[context])
    for word in range(len(trie.vocabulary) if any_word else 0):
        if 1 + word not in kept:
            add(ROOT, first_symbol + word, freed[ROOT] / totals[ROOT] * chances[ROOT], ROOT)
    return fst.set_start(states[1 + START])


def _cells(table, column):
    cells = table[:, [column]].tocoo()
    return dict(zip(cells.row.tolist(), cells.data.tolist(), strict=True))
