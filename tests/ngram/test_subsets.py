import pickle

import pytest

from slu_port.ngram.language_model import make_subset_scorer, measure_perplexity
from slu_port.ngram.settings import LmSettings


@pytest.mark.parametrize("method", ["union", "interpolate"])
def test_a_model_cannot_win_by_knowing_fewer_words(hotel, method):
    texts = {"tiny": ["bonjour"], "empty": [], "hotel": hotel["train"][:100]}
    score = make_subset_scorer(texts, ["je voudrais une suite"], LmSettings(method=method))
    assert score(("hotel",)) < min(score(("tiny",)), score(("empty",)))


def test_a_useful_text_improves_the_mixture(hotel):
    texts = {"one": hotel["train"][:300], "two": hotel["train"][300:]}
    score = make_subset_scorer(texts, hotel["dev"], LmSettings())
    assert score(("one", "two")) < score(("one",))


@pytest.mark.parametrize("names", [("one",), ("one", "two"), ("two", "three")])
def test_a_unions_score_is_what_kenlm_measures_on_its_file(build, hotel, names):
    pytest.importorskip("kenlm")
    train = hotel["train"]
    texts = {"one": train[:300], "two": train[200:500], "three": train[450:]}
    score = pickle.loads(pickle.dumps(make_subset_scorer(texts, hotel["dev"], LmSettings.paper())))
    measured = measure_perplexity(build(texts, method="union", chosen=names), hotel["dev"])
    assert score(names) == pytest.approx(measured.value, rel=1e-5)
