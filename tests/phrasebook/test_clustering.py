from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slu_port.lang.tokens import Spelling
from slu_port.phrasebook.clustering import (
    Dependencies,
    PhrasebookSettings,
    cluster,
    make_fine_thesaurus,
)
from slu_port.phrasebook.phrases import find_keywords
from tests.phrasebook.stand_in import parse

SHARES = Dependencies(
    {
        "beer": {"want": 1.0},
        "wine": {"want": 0.5, "like": 0.5},
        "coffee": {"want": 1.0},
        "petrol": {"check": 1.0},
        "red": {"paint": 1.0},
        "blue": {"feel": 1.0},
    }
)
THESAURUS = {
    **dict.fromkeys(("beer", "wine", "petrol", "tea"), ("liquid",)),
    **dict.fromkeys(("red", "blue", "green"), ("colour",)),
    "coffee": ("colour", "liquid"),
}


def test_r_is_a_share_of_occurrences_and_similarity_a_product_of_sums():
    texts = ["want beer", "want beer", "like beer", "beer", "want wine", "check wine"]
    counted = Dependencies.count(find_keywords(words, Spelling.of("en")) for words in parse(texts))
    assert counted.shares["beer"] == {"want": 0.5, "like": 0.25}
    assert counted.similarity("beer", "wine") == 0.5 * 0.5


@given(
    st.lists(st.dictionaries(st.sampled_from("abcd"), st.floats(0.1, 1), min_size=1), min_size=1)
)
def test_the_matrix_agrees_with_the_formula(rows):
    words = [str(n) for n in range(len(rows))]
    dependencies = Dependencies(dict(zip(words, rows, strict=True)))
    matrix = dependencies.similarities(words).toarray()
    assert not matrix.diagonal().any()
    for i, j in permutations(range(len(rows)), 2):
        assert matrix[i, j] == pytest.approx(dependencies.similarity(words[i], words[j]))


def test_each_split_has_its_reason():
    colour, liquid = cluster(THESAURUS, SHARES, PhrasebookSettings())
    assert (colour.dissolved, liquid.dissolved) == (True, False)
    assert liquid.average == pytest.approx((1 + 0.5 + 0.5) / 6)
    reasons = {
        (c.name, m.word): m.split[:11] for c in (colour, liquid) for m in c.members if m.split
    }
    assert reasons == {
        ("colour", "red"): "condition 1",
        ("colour", "blue"): "condition 1",
        ("colour", "coffee"): "belongs in ",
        ("liquid", "petrol"): "condition 2",
    }


def test_a_word_ends_in_one_class_and_unseen_words_join_only_surviving_ones():
    fine = make_fine_thesaurus(THESAURUS, cluster(THESAURUS, SHARES, PhrasebookSettings()))
    assert fine == dict.fromkeys(("beer", "wine", "coffee", "tea"), ("liquid",))
