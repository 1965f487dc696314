import msgspec

from slu_port.formats.markup import parse_markup
from slu_port.metrics.mistakes import Confusion, Mistakes, find_mistakes


def rows(*lines):
    return [msgspec.structs.replace(parse_markup(text), intent=intent) for intent, text in lines]


REFERENCES = rows(
    ("book", "[Lyon](city)"),
    ("book", "[Nice](city)"),
    ("book", "on [Monday](date)"),
    ("book", "for [two](nights)"),
    ("greet", "hello"),
    ("greet", "hi"),
)
HYPOTHESES = rows(
    ("book", "[Lyon](person)"),
    ("book", "[Nice](person)"),
    ("book", "[on Monday](date)"),
    ("cancel", "for two"),
    ("greet", "[hello](city)"),
    ("greet", "hi"),
)


def test_each_kind_of_confusion_is_counted_commonest_first():
    mistakes = find_mistakes(REFERENCES, HYPOTHESES)
    assert mistakes.concepts == (
        Confusion("city", "person", 2),
        Confusion("date", "date", 1),
        Confusion("nights", None, 1),
        Confusion(None, "city", 1),
    )
    assert mistakes.intents == (Confusion("book", "cancel", 1),)


def test_the_total_counts_rows_past_the_limit_and_all_survives_json(monkeypatch):
    monkeypatch.setattr("slu_port.metrics.mistakes.MAX_ROWS", 2)
    mistakes = find_mistakes(REFERENCES, HYPOTHESES)
    assert ([own.reference.text for own in mistakes.rows], mistakes.total) == (["Lyon", "Nice"], 5)
    assert msgspec.json.decode(msgspec.json.encode(mistakes), type=Mistakes) == mistakes


def test_a_system_without_intents_makes_no_intent_mistakes():
    assert find_mistakes(REFERENCES[:1], rows((None, "[Lyon](city)"))).total == 0
