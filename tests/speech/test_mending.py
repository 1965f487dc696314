import json

import pytest

import slu_port
from slu_port.core.utterance import Slot, Span, Utterance
from slu_port.lang.tokens import Spelling
from slu_port.speech.evaluation import evaluate
from slu_port.speech.hypotheses import Heard, Hypothesis, Transcript, find_words_at
from slu_port.speech.listener import Listener, Transcriber
from slu_port.speech.manifest import Recording

SAID = "book a room in {} for two nights"


def mended(text, confidences, nearest, known=()):
    """The value of a span that covers the whole text."""
    heard = Hypothesis(text, 0.0, confidences)
    span = Span(0, len(text), "thing", value_confidence=0.9, nearest_value=nearest)
    parse = Transcript(heard, [heard]).mend(
        Utterance(text=text, spans=(span,)), known.__contains__, Spelling.of("en")
    )
    return parse.spans[0].value


@pytest.mark.parametrize(
    ("text", "confidences", "nearest", "is_mended"),
    [
        ("capuccino", (0.3,), "cappuccino", True),
        ("hypotension", (0.7,), "hypertension", False),
        ("severe hypotension", (0.2, 0.7), "severe hypertension", False),
        ("severe hypotension", (0.2, 0.7), "HTN-3", False),
        ("light roasted", (1, 0.9), "light roast", True),
        ("northern Nigeria", (1, 0.7), "northern Niger", False),
        ("Nigeria", (0.9,), "Niger", False),
    ],
)
def test_only_words_that_the_recognizer_doubted_are_mended(text, confidences, nearest, is_mended):
    assert mended(text, confidences, nearest, ["severe"]) == (nearest if is_mended else None)


@pytest.mark.parametrize(
    ("nbest", "value"),
    [
        ([SAID.format("bostin")], None),
        ([SAID.format("bostin"), SAID.format("bostin").replace("two", "to")], None),
        ([SAID.format("bostin"), SAID.format("bustin")], "boston"),
        (
            [
                {"text": SAID.format("bostin"), "confidence": 0.97},
                {"text": SAID.format("boston"), "confidence": 0.15},
            ],
            None,
        ),
    ],
    ids=["alone", "agreed", "disputed", "hardly disputed"],
)
def test_your_own_list_is_mended_only_where_it_shows_doubt(model, tmp_path, nbest, value):
    model.save(tmp_path / "model")
    (tmp_path / "m.jsonl").write_text(json.dumps({"nbest": nbest}))
    ((parse, _),) = slu_port.parse_speech(tmp_path / "model", tmp_path / "m.jsonl")
    city = parse.spans[0]
    assert (city.value, city.nearest_value) == (value, None if value else "boston")
    assert city.value_confidence > 0.8


@pytest.mark.parametrize(("confidence", "understood"), [(0.2, 100), (0.8, 0)])
def test_scores_count_a_value_as_parsing_would_give_it(model, confidence, understood):
    heard = Hypothesis(SAID.format("bostin"), 0.0, (1, 1, 1, 1, confidence, 1, 1, 1))
    meant = Utterance(text="", intent="book", slots=(Slot("city", ("boston",)),))
    said = Recording(meant, Heard((heard,)))
    result, _ = evaluate(Listener(model, Transcriber("whisper", "en")), [], [said])
    assert result.conditions[0].understood == understood


def test_a_mark_between_words_leaves_each_its_confidence():
    (heard,) = Heard.of([Hypothesis("hola¿qué tal", 0.0, (0.9, 0.1, 0.9))], "a.wav").nbest
    assert Transcript(heard, [heard]).sure_words() == {"hola", "tal"}


@pytest.mark.parametrize(
    ("text", "part", "positions"),
    [("vers l'Islande, vite", "Islande", [1]), ("我想去冰岛吧", "冰岛", [3, 4]), ("a, b", ",", [])],
)
def test_a_span_finds_its_words_in_any_script(text, part, positions):
    assert list(find_words_at(text, text.index(part), text.index(part) + len(part))) == positions
