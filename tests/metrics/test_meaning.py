import json

import pytest
from msgspec.structs import replace

from slu_port import find_mistakes, paired_test, read_corpus, score, write_corpus
from slu_port.formats.markup import parse_markup
from slu_port.metrics.meaning import compare_meaning

FROM, TO = '{"entity": "city", "role": "from"}', '{"entity": "city", "role": "to"}'


def row(markup, intent="go", **fields):
    return replace(parse_markup(markup), intent=intent, **fields)


@pytest.fixture
def with_slots(tmp_path):
    def read(*slots):
        rows = ({"text": "words", "intent": "go", "slots": each} for each in slots)
        (tmp_path / "slots.jsonl").write_text("\n".join(map(json.dumps, rows)))
        return read_corpus(tmp_path / "slots.jsonl")

    return read


@pytest.mark.parametrize(
    ("slots", "said", "is_right"),
    [
        ({"city": "Málaga"}, "[MALAGA](city)", True),
        ({"city": "London"}, "[Londres](city:London)", True),
        ({"city": "Londres"}, "[Londres](city:London)", True),
        ({"city": "London"}, "[London](name)", False),
        ({"city": ["Rome", "Roma"]}, "[Roma](city)", True),
        ({"city": ["Rome", "Roma"]}, "[Roma](city) [Rome](city)", False),
        ({"with": [["ham", "egg"], ["ham"]]}, "[ham](with) [egg](with)", True),
        ({"with": [["ham"], ["ham"]]}, "[ham](with) [egg](with)", False),
        ({"city#from": "A", "city#to": "B"}, f"[B]{TO} [A]{FROM}", True),
        ({"city#from": "A", "city#to": "B"}, f"[A]{TO} [B]{FROM}", False),
        ({"city": "A"}, f"[A]{TO}", True),
        ({"level": 20.5}, "[20,50](level)", True),
        ({"level": 50.0}, "[50 %](level)", True),
        ({"level": "5"}, "[-5](level)", False),
        ({"level": "1.5"}, "[1,500](level)", False),
        ({"level": 2.5}, "[2.5](level:2)", False),
        ({"level": "1.500"}, "[1.500](level:1500)", True),
        ({"code": "08001"}, "[8001](code)", False),
        ({"minutes": 5}, "[05](minutes)", True),
        ({"blood": "A+"}, "[A-](blood)", False),
        ({"mood": "👍"}, "[👎](mood)", False),
        ({}, "nothing", True),
        ({}, "[Rome](city)", False),
    ],
)
def test_text_and_speech_agree_on_which_requests_are_right(with_slots, slots, said, is_right):
    references, parse = with_slots(slots), row(said)
    assert score(references, [parse], intervals=False).request_accuracy == 100 * is_right
    assert any(compare_meaning(references[0], parse)) != is_right


@pytest.mark.parametrize(
    ("expected", "found", "is_right"),
    [
        (row("to [the Hague](city:Hague)"), row("to the [Hague](city)"), True),
        (row("to [the Hague](city)"), row("to the [Hague](city)"), False),
        (row("[five](count)"), row("[five](count:5)"), True),
        (row("[five](count:5)"), row("[five](count)"), False),
        (row(f"[A]{FROM} [B]{TO}"), row(f"[A]{TO} [B]{FROM}"), False),
        (row("[A](city)"), row("[A](city)", "stay"), False),
        (row("[A](city)", None), row("[A](city)", "stay"), True),
        (row("[A](city)"), row("[A](city)", off_topic=True), False),
    ],
)
def test_a_request_needs_its_intent_values_and_roles_but_not_its_edges(expected, found, is_right):
    assert score([expected], [found], intervals=False).request_accuracy == 100 * is_right


def test_slots_leave_span_scores_undefined_and_still_show_mistakes(with_slots):
    references, parses = with_slots({"city": "A"}, {"city": "B"}), [row("[A](city)")] * 2
    scores = score(references, parses)
    assert (scores.request_accuracy, scores.intent_accuracy) == (50, 100)
    assert set(scores.intervals) == {"request_accuracy", "intent_accuracy"}
    assert (scores.measure, scores.counts.insertions) == ("request_accuracy", 0)
    (mistake,) = find_mistakes(references, parses).rows
    assert mistake.wrong_names == ["label city"]


def test_runs_are_compared_only_on_the_same_slots(with_slots):
    first, other = (score(with_slots({"city": city}), [row("[A](city)")]) for city in "AB")
    assert paired_test(first, first, "request_accuracy").p_value == 1
    assert paired_test(first, other, "request_accuracy") is None


def test_slots_survive_json_lines_and_their_loss_elsewhere_is_told(with_slots, tmp_path):
    corpus = with_slots({"name": ["a", "b"], "city#to": [["c"], ["d"]]}, {})
    assert write_corpus(corpus, tmp_path / "copy.jsonl") == []
    assert read_corpus(tmp_path / "copy.jsonl") == corpus
    assert "slots are not kept" in write_corpus(corpus, tmp_path / "copy.csv")[0]
