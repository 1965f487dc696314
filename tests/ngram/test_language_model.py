import re
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slu_port.core.errors import CorpusError, MissingDependencyError, SettingsError
from slu_port.formats.markup import parse_markup
from slu_port.ngram.language_model import build_language_model, measure_perplexity, tokenize_lines
from slu_port.ngram.settings import LmSettings
from tests.ngram.conftest import SPELLING

kenlm = pytest.importorskip("kenlm")


def words_of(path):
    section = path.read_text(encoding="utf-8").split("\\1-grams:\n")[1].split("\n\n")[0]
    return {line.split("\t")[1] for line in section.splitlines()} - {"<s>"}


def size_of(path):
    return sum(map(int, re.findall(r"ngram \d=(\d+)", path.read_text(encoding="utf-8"))))


def assert_normalised(path, lines):
    """After every start of these lines, by kenlm, over the whole vocabulary."""
    model, words, unused = kenlm.Model(str(path)), words_of(path), kenlm.State()
    for sentence in tokenize_lines(lines, SPELLING):
        state = kenlm.State()
        model.BeginSentenceWrite(state)
        for said in (*sentence, "</s>"):
            total = sum(10 ** model.BaseScore(state, word, unused) for word in words)
            assert total == pytest.approx(1, abs=1e-4)
            state, before = kenlm.State(), state
            model.BaseScore(before, said, state)


def perplexity(path, lines):
    return measure_perplexity(path, lines).value


@pytest.mark.parametrize("method", ["union", "interpolate"])
@pytest.mark.parametrize("order", [2, 3, 6])
def test_two_words_five_times_give_a_normalised_model(build, method, order):
    path = build({"text": ["two nights"] * 5}, order, method, dev=["two days"])
    assert_normalised(path, ["two nights", "nights nights two days"])


LINES = st.lists(
    st.lists(st.sampled_from("abcd"), min_size=1, max_size=5).map(" ".join), max_size=5
)


@settings(max_examples=20)
@given(LINES.filter(bool), LINES, LINES, st.integers(2, 4), st.none() | st.integers(7, 20))
def test_any_small_texts_give_a_normalised_model(build, first, second, dev, order, size):
    path = build({"first": first, "second": second}, order, max_ngrams=size, dev=dev or None)
    assert_normalised(path, [*first, *dev, "d c b a x"])


def test_everything_mixed_and_pruned_is_one_normalised_model(build, hotel):
    train = hotel["train"]
    path = build(
        {"one": train[:150], "two": train[100:250]},
        max_ngrams=3000,
        dev=hotel["dev"],
        annotated=[parse_markup("à [Lyon](city)"), parse_markup("pour [Nice](city) merci")],
        general={"more": train[250:350]},
        general_arpa=build({"other": train[350:450]}, 4),
    )
    assert size_of(path) == 3000
    assert_normalised(path, hotel["test"][:5])


def test_interpolation_beats_the_union_on_text_that_neither_saw(build, hotel):
    texts = {"one": hotel["train"][:400], "two": hotel["train"][200:]}
    union, mixed = build(texts, method="union"), build(texts, dev=hotel["dev"])
    assert words_of(union) == words_of(mixed)
    assert perplexity(mixed, hotel["test"]) < 0.95 * perplexity(union, hotel["test"])


def test_without_dev_the_texts_own_lines_tune_a_better_model_than_the_union(build, hotel):
    texts = {"one": hotel["train"], "two": hotel["train"]}
    tuned, union = build(texts), build({"one": hotel["train"]}, method="union")
    assert perplexity(tuned, hotel["test"]) < 0.98 * perplexity(union, hotel["test"])
    assert_normalised(tuned, hotel["test"][:3])


def test_dev_weighs_a_fitting_text_above_a_foreign_one(hotel):
    general = {"fitting": hotel["train"][50:], "foreign": ["the weather is fine"] * 50}
    model = build_language_model(
        {"text": hotel["train"][:50]}, settings=LmSettings(), dev=hotel["dev"], general=general
    )
    assert model.weights["general text fitting"] > 0.5
    assert model.weights["general text foreign"] < 0.02


def test_dev_adds_no_word_and_the_same_inputs_give_the_same_file(build):
    first, second = (build({"text": ["a b", "b c"]}, dev=["a secret"]) for _ in range(2))
    assert "secret" not in words_of(first)
    assert first.read_bytes() == second.read_bytes()


@pytest.mark.parametrize("with_dev", [False, True])
def test_a_general_model_helps_as_its_text_does(build, hotel, with_dev):
    texts, more = {"text": hotel["train"][:60]}, hotel["train"][60:]
    options = {"dev": hotel["dev"] if with_dev else None, "vocabulary": hotel["train"]}
    alone = perplexity(build(texts, **options), hotel["test"])
    by_text = perplexity(build(texts, general={"more": more}, **options), hotel["test"])
    model = build({"": more}, method="union")
    by_model = perplexity(build(texts, general_arpa=model, **options), hotel["test"])
    assert by_text < 0.7 * alone
    assert by_model == pytest.approx(by_text, rel=0.02)


def test_a_slot_value_may_stand_wherever_its_concept_did(build):
    rows = (parse_markup("fly to [Oslo](city)"), parse_markup("weather in [Lima](city)"))
    slots = {"annotated": rows * 2, "listed": {"city": ("San Sebastián",)}}
    text = build({"text": [row.text for row in rows]}, **slots).read_text("utf-8")
    assert re.search(r"\t(to|in) san sebastián\n", text)


def test_pruning_costs_more_the_further_it_goes(build, hotel):
    texts = {"text": hotel["train"]}
    paths = [build(texts, max_ngrams=size) for size in (10**6, 4000, 1500)]
    whole, half, least = (perplexity(path, hotel["dev"]) for path in paths)
    assert whole == pytest.approx(perplexity(build(texts), hotel["dev"]))
    assert whole < half < least


def test_pruning_keeps_the_frequent_phrase_and_drops_the_rare_one(build):
    texts = {"text": ["two nights"] * 20 + ["one room", "room two one"]}
    written = build(texts, order=2, max_ngrams=10).read_text()
    assert "two nights" in written
    assert "one room" not in written


def test_a_fixed_vocabulary_is_exactly_the_models(build):
    path = build({"text": ["a b c", "c d"]}, dev=["a c d"], vocabulary=["<s>", "A", "c", "z"])
    assert words_of(path) == {"a", "c", "z", "</s>", "<unk>"}
    assert_normalised(path, ["a b c z"])


def test_words_are_as_a_recognizer_writes_them_and_unknown_ones_are_counted(build):
    path = build({"text": ["What’s <s> ON?", "", "¿?", "சென்னைக்கு டிக்கெட்"]})
    assert words_of(path) == {"what's", "s", "on", "சென்னைக்கு", "டிக்கெட்", "</s>", "<unk>"}
    found = measure_perplexity(path, ["what's new, on earth"])
    assert (found.words, found.unknown_words) == (4, 2)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"texts": {"a.txt": ["", "?"]}}, CorpusError, "a.txt: no words"),
        ({"dev": ["..."]}, CorpusError, "dev text has no words"),
        ({"general": {"g.txt": []}}, CorpusError, "g.txt: this general text has no words"),
        ({"vocabulary": [""]}, CorpusError, "vocabulary has no words"),
        ({"order": 1}, SettingsError, "use 2 to 6"),
        ({"method": "best"}, SettingsError, "choose from interpolate, union"),
        ({"max_ngrams": 0}, SettingsError, "cannot hold the 5 words"),
        ({"method": "union", "general": {"g": ["a"]}}, SettingsError, "takes no general text"),
    ],
)
def test_an_impossible_request_names_its_cause(build, options, error, message):
    with pytest.raises(error, match=message):
        build(**{"texts": {"text": ["a b"]}, **options})


def test_without_kenlm_only_measuring_a_file_is_unavailable(build, monkeypatch):
    monkeypatch.setitem(sys.modules, "kenlm", None)
    path = build({"text": ["a b"]}, dev=["a"])
    with pytest.raises(MissingDependencyError, match="needs kenlm"):
        measure_perplexity(path, ["a"])
