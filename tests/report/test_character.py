from slu_port.qa.evaluation import evaluate
from slu_port.qa.links import Links, Question, Response
from slu_port.qa.results import QaResults, Selection
from slu_port.qa.settings import QaSettings
from slu_port.qa.training import train_character
from slu_port.report.page import write_report

MARKUP = "<img src=x>"


def test_questions_and_responses_stay_text(tmp_path):
    responses = Response("a", MARKUP), Response("b", "no")
    links = Links((Question(MARKUP, ("a",)), Question("other", ("b",))), responses)
    character = train_character(links, "en", QaSettings.paper())
    scores = evaluate(character, links.with_questions([Question(MARKUP, ("b",))]))
    write_report([QaResults(target="en", settings=character.settings, dev=scores)], tmp_path / "r")
    page = (tmp_path / "r").read_text("utf-8")
    assert (page.count(MARKUP), page.count("&lt;img src=x&gt;")) == (0, 2)
    assert "optimistic" in page


def test_a_port_without_dev_or_test_says_that_it_is_not_measured(tmp_path):
    results = QaResults(
        target="es",
        settings=QaSettings(),
        dropped={"t": ["Why?"]},
        selection=Selection(("t",), True),
    )
    write_report([results], tmp_path / "r")
    assert all(words in (tmp_path / "r").read_text("utf-8") for words in ("Not measured", "Why?"))
