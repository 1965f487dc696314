import numpy as np
import pytest

from slu_port.core.arrays import to_unit_length
from slu_port.values.glosses import GlossVectors
from tests.models.toy import row

VECTORS = {
    **{"red": (1, 0, 0), "crimson": (1, 0.1, 0), "blue": (0, 1, 0), "navy": (0, 1, 0.1)},
    **{"roja": (1, 0, 0.1), "azul": (0, 1, 0.04), "verde": (1, 0, 1), "roja 2": (1, 0, 0)},
    **{"fried hen": (0, 0, 1), "pollo frito": (0.1, 0, 1), "pollo asado": (0, -0.3, 1)},
}
COLOURS = {"red": "red", "crimson": "red", "blue": "blue", "navy": "navy", "fried hen": "hen"}


def embed(texts):
    return to_unit_length(np.array([VECTORS[text] for text in texts], np.float32))


def link(words, skipped=(), names=()):
    glosses = GlossVectors.load(GlossVectors.learn({"colour": COLOURS}, embed).files())
    [linked] = glosses.link([row(f"en [{words}](colour)")], embed, skipped, names)
    return linked.spans[0]


def test_words_that_mean_a_sources_wording_get_its_value():
    assert link("roja").value == "red"


@pytest.mark.parametrize("words", ["verde", "azul", "roja 2"], ids=["far", "two", "number"])
def test_words_in_doubt_get_none(words):
    assert link(words).value is None


def test_a_label_with_a_given_list_is_left_to_that_list():
    assert link("roja", skipped={"colour"}).value is None


def test_a_phrase_must_be_nearer_than_a_word():
    assert link("pollo frito").value == "hen"
    assert (link("pollo asado").value, link("pollo asado").nearest_value) == (None, "hen")


def test_a_name_that_is_like_another_is_only_near_it():
    span = link("roja", names={"colour"})
    assert (span.value, span.nearest_value) == (None, "red")
