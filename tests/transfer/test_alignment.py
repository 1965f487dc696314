from itertools import pairwise, permutations, product

import msgspec
import numpy as np
import pytest

from slu_port.transfer.alignment import (
    MAX_WORDS,
    Lexicon,
    Priors,
    _rate_moves,
    align,
    align_with,
    learn_lexicon,
    rate_likeness,
    run_forward_backward,
)

WORDS = {"cat": "mimi", "dog": "wuwu", "bird": "tsel", "sees": "oko", "big": "haz", "now": "ul"}
BACKWARDS = [(s, [WORDS[word] for word in reversed(s)]) for s in permutations(WORDS, 3)][::3]


def confident(links):
    return tuple(zip(*(links.forward + links.backward > 1).nonzero(), strict=True))


def test_links_are_found_in_another_word_order():
    assert {confident(links) for links in align(BACKWARDS)} == {((0, 2), (1, 1), (2, 0))}


def test_a_saved_lexicon_aligns_a_new_sentence_on_its_own():
    lexicon = msgspec.json.decode(msgspec.json.encode(learn_lexicon(BACKWARDS)), type=Lexicon)
    assert {word: max(links, key=links.get) for word, links in lexicon.links.items()} == WORDS
    [links] = align_with(lexicon, [(["dog", "now"], ["ul", "wuwu"])])
    assert confident(links) == ((0, 1), (1, 0))


def test_empty_and_overlong_sentences_get_no_links():
    links = align([([], ["a"]), (["a"] * (MAX_WORDS + 1), ["a"])])
    assert [each.forward.shape for each in links] == [(0, 1), (MAX_WORDS + 1, 1)]
    assert not any(confident(each) for each in links)
    assert align([]) == []


def test_the_chances_of_links_equal_those_from_enumerating_every_path():
    states, words = 3, 3
    random = np.random.default_rng(0)
    emitted, unlinked = random.random((1, states, words)), random.random((1, words))
    jumps = Priors().weigh_jumps()
    moves = _rate_moves(states, jumps)[1]
    expected, total = np.zeros((states, words)), 0
    for path, linked in product(
        product(range(states), repeat=words), product((0, 1), repeat=words)
    ):
        chance = moves[0, path[0]] * moves[path[-1] + 1, -1]
        for (before, state), link in zip(pairwise(path), linked[1:], strict=True):
            chance *= moves[before + 1, state] if link else before == state
        for word, (state, link) in enumerate(zip(path, linked, strict=True)):
            chance *= 0.8 * emitted[0, state, word] if link else 0.2 * unlinked[0, word]
        total += chance
        expected[path, range(words)] += chance * np.array(linked)
    assert run_forward_backward(emitted, unlinked, jumps, 0.2)[0][0] == pytest.approx(
        expected / total
    )


@pytest.mark.parametrize(
    ("word", "alike", "unlike"),
    [("london", "லண்டன்", "டிக்கெட்"), ("204", "२०४", "205"), ("temperature", "temperatura", "tarde")],
)
def test_words_are_alike_across_scripts_and_numbers_only_when_equal(word, alike, unlike):
    high, low = rate_likeness([word, word], [alike, unlike])
    assert high > 0.4
    assert low < 0.1
