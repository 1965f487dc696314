import pytest
from fastapi.testclient import TestClient

from slu_port.core.utterance import Span, Utterance
from slu_port.server.app import create_app
from slu_port.server.rasa import find_dimensions
from slu_port.server.services import make_parser_service
from slu_port.values.duckling import DIMENSIONS
from slu_port.values.quantities import Quantities


@pytest.fixture
def parse(client):
    def parse(text):
        request = {"text": text, "message_id": "1", "token": None}
        return client.post("/model/parse", json=request).json()

    return parse


def ranking(answer):
    assert answer["intent"] == answer["intent_ranking"][0]
    return [(intent["name"], intent["confidence"]) for intent in answer["intent_ranking"]]


def test_entities_and_the_whole_ranking_have_rasas_names(parse):
    answer = parse("al banco")
    entity = {"entity": "payee", "start": 3, "end": 8, "value": "bank", "role": "to"}
    assert answer["entities"] == [entity | {"confidence_entity": 0.5, "extractor": "slu_port"}]
    assert (answer["text"], ranking(answer)) == ("al banco", [("pay", 0.75), ("faq", 0.25)])


def test_a_retrieval_intent_gathers_its_responses_and_selects_one(parse):
    answer = parse("cómo te llamas")
    selector = answer["response_selector"]
    assert ranking(answer) == [("faq", 0.625), ("pay", 0.375)]
    assert (selector["all_retrieval_intents"], selector["default"]) == (["faq"], selector["faq"])
    assert selector["faq"]["response"]["utter_action"] == "utter_faq/ask_name"
    assert selector["faq"]["ranking"] == [
        {"intent_response_key": "faq/ask_name", "confidence": 0.6},
        {"intent_response_key": "faq/fees", "confidence": 0.4},
    ]


def test_off_topic_input_falls_back_with_the_guesses_after_it(parse):
    assert ranking(parse("banco de Peru")) == [("nlu_fallback", 1), ("pay", 0.75), ("faq", 0.25)]


def test_without_fallback_rasa_gets_the_guess_and_other_clients_still_get_the_flag(parser):
    request = {"text": "banco de Peru"}
    with TestClient(create_app([make_parser_service(parser, fallback=False)])) as client:
        assert ranking(client.post("/model/parse", json=request).json())[0] == ("pay", 0.75)
        assert client.post("/parse", json=request).json()["off_topic"]


@pytest.mark.parametrize(
    ("text", "intent", "entities"),
    [
        ("/restart", ("restart", 1), []),
        ('/greet{"a": 1}', ("greet", 1), [("a", 1)]),
        (' /pay@0.5 {"to": ["x", true]} now', ("pay", 0.5), [("to", "x"), ("to", True)]),
        ('/greet{"a": }', ("greet", 1), []),
        ("/greet{" + '"a":{' * 1_500 + "}", ("greet", 1), []),
        ("/faq/fees", ("faq", 1), []),
        ("/ es el banco", ("pay", 0.75), [("payee", "bank")]),
    ],
    ids=range(7),
)
def test_a_buttons_payload_passes_through(parse, text, intent, entities):
    answer = parse(text)
    assert ranking(answer)[0] == intent
    assert [(entity["entity"], entity["value"]) for entity in answer["entities"]] == entities


def test_an_empty_message_has_no_intent(parse):
    assert parse(" ")["intent"] == {"name": None, "confidence": 0}


def test_the_projects_dimensions_come_first_and_in_ducklings_shape(parser, request):
    parser.quantities = Quantities("es", dimensions=("amount-of-money", "number"))
    answer = request.getfixturevalue("parse")("al banco veinte euros")
    assert [entity["entity"] for entity in answer["entities"]] == ["amount-of-money", "payee"]
    assert answer["entities"][0] == {
        "entity": "amount-of-money",
        "start": 9,
        "end": 21,
        "text": "veinte euros",
        "value": 20,
        "confidence": 1,
        "additional_info": {"value": 20, "type": "value", "unit": "EUR"},
        "extractor": "DucklingEntityExtractor",
    }


def test_a_dimension_keeps_the_role_and_group_of_the_entity_that_it_replaces(parser, request):
    spans = Span(3, 6, "number", role="from", group="1"), Span(9, 13, "number", role="to")
    parser.parse = lambda _: [Utterance(text="de dos a tres o 4", spans=spans)]
    parser.quantities = Quantities("es", dimensions=("number",))
    entities = request.getfixturevalue("parse")("de dos a tres o 4")["entities"]
    assert [{k: e[k] for k in e.keys() & {"value", "role", "group"}} for e in entities] == [
        {"value": 2, "role": "from", "group": "1"},
        {"value": 3, "role": "to"},
        {"value": 4},
    ]


@pytest.mark.parametrize(
    ("text", "addresses"),
    [
        ("请发到ana@example.com谢谢", ["ana@example.com"]),
        ("ana@example.com으로 보내", ["ana@example.com"]),
        ("请看www.example.com/a谢谢", ["www.example.com/a"]),
        ("mailto:ana@example.com, not a.b@home", ["ana@example.com"]),
    ],
)
def test_an_address_has_a_domain_and_leaves_out_the_words_that_touch_it(text, addresses):
    found = find_dimensions(text, Quantities("zh", dimensions=("email", "url")))
    assert [entity.value for entity in found] == addresses


@pytest.mark.parametrize(
    ("text", "dimension", "details"),
    [
        ("soy ana.2@example.com.", "email", {"value": "ana.2@example.com"}),
        ("https://example.com/wiki/東京", "url", {"value": "https://example.com/wiki/東京"}),
        ("en https://www.example.com/a.", "url", {"domain": "example.com"}),
        ("llama al +34 600 123 456", "phone-number", {"value": "+34600123456"}),
        ("es el 08001", "number", {"value": "08001"}),
        ("es el 05", "number", {"value": 5}),
        ("el tercero", "ordinal", {"value": 3}),
        ("una hora y media", "duration", {"minute": 90, "value": 90, "unit": "minute"}),
        ("el 3 de julio de 2030", "time", {"value": "2030-07-03T00:00:00.000+02:00"}),
        ("qué gasté el mes pasado", "time", {"grain": "month"}),
    ],
)
def test_each_dimension_is_found_anywhere_in_the_text(text, dimension, details):
    quantities = Quantities("es", dimensions=DIMENSIONS, timezone="Europe/Madrid")
    (entity,) = find_dimensions(text, quantities)
    assert entity.entity == dimension and entity.additional_info.items() >= details.items()
