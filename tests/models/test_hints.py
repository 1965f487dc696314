import dataclasses
import json

import numpy as np
import pytest

import slu_port
from slu_port.core.corpus import Resources
from slu_port.core.errors import SettingsError
from slu_port.core.utterance import Span, Utterance
from slu_port.models.hints import add_hints, settle_on_entries
from slu_port.models.learner import make_learner
from slu_port.models.neural import NeuralSettings
from slu_port.models.neural.learner import NeuralLearner
from slu_port.values.lists import Match
from tests.models.toy import ROWS, concepts, row, trained

LONG_NAME = "villanueva de la serena"
LEARNERS = {
    "crf": make_learner("crf"),
    "neural": NeuralLearner("neural", NeuralSettings(epochs=40, learning_rate=0.03)),
}


def values(model, text):
    [parsed] = model.parse([text])
    return [(parsed.surface(span), span.value) for span in parsed.spans]


@pytest.fixture(scope="module", params=LEARNERS)
def model(request):
    return trained(ROWS, LEARNERS[request.param])


def test_a_given_entry_is_found_whole_with_its_value(model):
    listed = model.with_lists({"city": {LONG_NAME: "VVS"}})
    assert values(listed, f"quiero un hotel en {LONG_NAME}") == [(LONG_NAME, "VVS")]
    assert (LONG_NAME, "VVS") not in values(model, f"quiero un hotel en {LONG_NAME}")


def test_an_entry_is_found_where_the_model_alone_finds_nothing(model):
    text = f"gracias {LONG_NAME} y hasta luego"
    assert values(model, text) == []
    assert values(model.with_lists({"city": {LONG_NAME: "VVS"}}), text) == [(LONG_NAME, "VVS")]


def test_a_short_entry_does_not_overrule_a_plain_word(model):
    listed = model.with_lists({"city": {"un": "Un", "lugo": "Lugo"}})
    assert values(listed, "quiero un hotel en lugo") == [("lugo", "Lugo")]


def test_an_entry_that_is_only_a_part_of_a_number_gives_no_value():
    listed = trained(ROWS).with_lists({"city": {"distrito 2": "D2"}})
    assert values(listed, "un hotel en distrito 2") == [("distrito 2", "D2")]
    assert values(listed, "un hotel en distrito 2,5") == [("distrito 2,5", None)]


def test_a_name_is_not_the_plural_of_a_listed_one(model):
    listed = model.with_lists({"city": {"Marco": "M"}})
    assert values(listed, "quiero un hotel en Marco") == [("Marco", "M")]
    assert ("Marcos", "M") not in values(listed, "quiero un hotel en Marcos")


def contacts(language):
    names = "Anna", "Peter", "Eva Lind", "Otto Kranz"
    rows = [row(f"{verb} [{name}](who)", "call") for name in names for verb in ("call", "ring")]
    model = slu_port.train(rows, language="en", model="crf")
    return dataclasses.replace(model, language=language)


@pytest.mark.parametrize(
    ("language", "entry", "said", "value"),
    [
        ("de", "Andrea", "Andreas", None),
        ("de", "Berg", "Bergmann", None),
        ("es", "Carlo", "carlos", None),
        ("es", "Ana", "Ana María", None),
        ("es", "Daniel", "María", None),
        ("pl", "Kraków", "Krakowa", "Kraków"),
    ],
)
def test_a_name_is_an_entry_only_in_its_own_cases(language, entry, said, value):
    listed = contacts(language).with_lists({"who": {entry: entry}})
    assert values(listed, f"call {said}") == [(said, value)]


def test_lists_for_a_label_that_the_model_lacks_are_refused(model):
    with pytest.raises(SettingsError, match=r"'town'.*city, nights"):
        model.with_lists({"town": {"lugo": "lugo"}})


@pytest.mark.parametrize("kind", ["crf", "two-level"])
@pytest.mark.parametrize("text", ["", "?", "adiós"])
def test_hints_never_come_back_as_spans(kind, text):
    listed = trained(ROWS, make_learner(kind)).with_lists({"city": {"lugo": "Lugo"}})
    assert values(listed, text) == []


def test_a_lookup_table_is_saved_and_a_synonym_in_it_gives_its_value(tmp_path):
    lists = Resources(synonyms={"Seville": ("sevilla",)}, lookups={"city": ("sevilla", LONG_NAME)})
    trained(ROWS, resources=lists).save(tmp_path / "model")
    model = slu_port.load_model(tmp_path / "model")
    assert values(model, "quiero un hotel en Sevilla") == [("Sevilla", "Seville")]
    assert values(model, f"quiero un hotel en {LONG_NAME}") == [(LONG_NAME, LONG_NAME)]


@pytest.mark.parametrize(
    ("annotated", "wanted"), [("AB-12", ["cd-34", "ef-56"]), ("vuelo AB-12", ["cd-34 y ef-56"])]
)
def test_a_span_is_cut_to_a_regex_only_if_that_describes_whole_spans(annotated, wanted):
    regexes = Resources(regexes={"code": (r"[A-Z]{2}-\d\d",)})
    model = trained([*ROWS, row(f"mira [{annotated}](code)", "check")], resources=regexes)
    text, listing = "cd-34 y ef-56", model.concepts.listing
    spans = listing.cut_to_shape(Span(0, len(text), "code"), listing.find(text))
    assert [text[span.start : span.end] for span in spans] == wanted


def test_train_keeps_a_projects_regexes(tmp_path):
    corpus = slu_port.Corpus(tuple(ROWS), resources=Resources(regexes={"city": (r"\w+burgo",)}))
    slu_port.train(corpus, language="es", model="crf", out=tmp_path / "model")
    [parsed] = slu_port.load_model(tmp_path / "model").parse(["gracias sanpetersburgo"])
    assert concepts(parsed) == [("sanpetersburgo", "city")]


def test_a_span_widens_to_its_entry_and_never_narrows():
    entry = Match(4, 13, "drink", "cocoa")
    assert settle_on_entries([Span(4, 8, "drink")], [entry]) == [(Span(4, 13, "drink"), entry)]
    assert settle_on_entries([Span(0, 13, "drink")], [entry]) == [(Span(0, 13, "drink"), None)]


def test_a_hint_lifts_only_its_own_tokens_in_its_own_row():
    hinted = Utterance(text="a b c", spans=(Span(2, 5, "x", confidence=4),))
    offsets, emissions = np.array([(0, 1), (0, 1), (2, 3), (4, 5)]), np.zeros((4, 3))
    add_hints(emissions, [Utterance(text="a"), hinted], np.array([1, 3]), offsets, {"x": (1, 2)})
    assert emissions.tolist() == [[0, 0, 0], [0, 0, 0], [0, 2, 0], [0, 0, 2]]


def test_parse_takes_lists_and_leaves_the_folder_as_it_was(cli, saved, tmp_path):
    trained(ROWS).save(folder := tmp_path / "model")
    lists = saved("lists.yml", "city:\n  A Coruña: [la coruña]\n")
    text = "quiero un hotel en La Coruña"
    with_lists, without = (
        json.loads(cli("parse", folder, *options, stdin=text).stdout)["spans"]
        for options in (["--lists", lists], [])
    )
    assert [span["value"] for span in with_lists] == ["A Coruña"]
    assert "A Coruña" not in [span.get("value") for span in without]
