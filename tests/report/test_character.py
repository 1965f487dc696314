from pathlib import Path

from msgspec.structs import replace

from slu_port.metrics.paired import RowCounts
from slu_port.metrics.resampling import Share
from slu_port.qa.evaluation import QaResults, Selection, evaluate
from slu_port.qa.links import Links, Question, Response
from slu_port.qa.settings import QaSettings
from slu_port.qa.training import train_character
from slu_port.report.advice import list_next_steps
from slu_port.report.page import write_report
from slu_port.report.runs import read_results

MARKUP = "<img src=x>"


def test_questions_and_responses_stay_text(tmp_path):
    responses = Response("a", MARKUP), Response("b", "no")
    links = Links((Question(MARKUP, ("a",)), Question("other", ("b",))), responses)
    character = train_character(links, "en", QaSettings.paper())
    scores = evaluate(character, links.with_questions([Question(f"{MARKUP} again", ("b",))]))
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


def test_unreviewed_responses_lead_a_characters_next_steps():
    results = QaResults(
        target="es",
        settings=QaSettings(),
        selection=Selection(("t",), True),
        command=("links.csv", "--out", "es"),
        unreviewed_responses=3,
        review_sheet="review.xlsx",
    )
    review, dev = list_next_steps(results)
    assert "3 of them" in review.text
    assert "es/review.xlsx" in review.text
    assert dev.command == "slu-port qa port links.csv --out es --dev dev.csv"


def test_two_characters_are_tested_against_each_other(tmp_path):
    released = read_results(Path(__file__).parents[1] / "stored/0.2.0/character-results.json")
    runs = []
    for right in (20, 30):
        rows = RowCounts.of(range(40), {"accuracy": [Share(n < right, 1) for n in range(40)]})
        scores = replace(released.dev, accuracy=2.5 * right, rows=rows)
        runs.append(replace(released, name=f"c{right}", test=scores))
    write_report(runs, tmp_path / "r")
    verdict = "c30</strong> is better than <strong>c20</strong> by 25.0 points of accuracy"
    assert verdict in (tmp_path / "r").read_text("utf-8")
