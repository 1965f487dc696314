import msgspec
import pytest
from msgspec.structs import replace

from slu_port.core.utterance import Utterance
from slu_port.metrics.scoring import score
from slu_port.report.page import write_report
from tests.browser import chromium_page


@pytest.fixture(scope="module")
def page():
    with chromium_page() as page:
        yield page


@pytest.fixture
def show(page, tmp_path):
    def show(*runs):
        write_report(runs, tmp_path / "report.html")
        page.goto((tmp_path / "report.html").as_uri())

    return show


def words(page, selector):
    return " ".join(page.locator(selector).first.inner_text().split())


def test_it_leads_with_the_test_score_its_interval_and_the_gap(page, show, run):
    show(run)
    answer = words(page, ".answer")
    assert answer.startswith("concept accuracy on test 60.0 95% interval 30.0 to 90.0")
    assert "gap to the fr model −40.0" in answer
    assert "apertium:fr-es" in answer
    assert "optimistic" not in answer


def test_it_shows_subsets_contributions_labels_confusions_and_drops(page, show, run):
    show(run)
    assert page.locator(".subsets .loose circle").count() == 6
    assert words(page, ".contributions tbody tr").endswith("21.5 48.2 65.0 +18.0 200.0 −90.0")
    assert page.locator(".contributions .bad").all_inner_texts() == ["+10.0"]
    assert "222.2 on test" in words(page, ".perplexity")
    assert words(page, ".labels tbody tr").startswith("city 66.7")
    assert "city person 1" in words(page, ".confusions")
    assert "lost span 0 1 No example is left of label spa." in words(page, ".dropped")


def test_users_text_stays_text_and_nothing_is_fetched(page, show, run):
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    show(run)
    assert fetched == [page.url]
    assert page.locator("main script, img").count() == 0
    assert "<script>alert(1)</script>" in words(page, ".errors li:nth-child(2)")


@pytest.mark.parametrize(
    ("query", "marked"),
    [("EN MALAGA", "Málaga"), ("சென்னைக்கு", "சென்னை"), ("room", "明日"), ("في دبي", "دبي")],
)
def test_errors_are_found_by_words_or_label_in_any_script(page, show, run, query, marked):
    show(run)
    page.fill(".errors input", query)
    assert words(page, ".errors output") == "1 of 5"
    assert words(page, ".errors li:visible mark") == marked


def test_right_to_left_text_runs_right_to_left(page, show, run):
    show(run)
    assert page.locator(".errors .sentence:dir(rtl)").count() == 2


def test_it_follows_the_colour_scheme_and_fits_a_phone(page, show, run):
    show(run)
    colours = set()
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        colours.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(colours) == 2
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_with_no_dev_or_test_set_there_is_no_score(page, show, unmeasured_run):
    show(unmeasured_run)
    assert words(page, ".answer").startswith("This model is not measured on real speakers")
    assert "accuracy" not in words(page, "main")


def test_a_score_on_dev_is_called_optimistic_and_falls_back_to_intents(page, show, run):
    rows = [Utterance(text="hola", intent="greet")]
    show(replace(run, chosen=replace(run.chosen, dev=score(rows, rows), test=None)))
    assert words(page, ".answer").startswith("intent accuracy on dev 100.0")
    assert "optimistic" in words(page, ".answer")


def test_the_command_compares_several_runs(page, cli, run, unmeasured_run, tmp_path):
    (tmp_path / "results.json").write_bytes(msgspec.json.encode(run))
    (tmp_path / "other.json").write_bytes(msgspec.json.encode(unmeasured_run))
    done = cli("report", tmp_path, tmp_path / "other.json", "--out", tmp_path / "both.html")
    assert done.returncode == 0
    page.goto((tmp_path / "both.html").as_uri())
    assert "10 test rows 60.0" in words(page, ".comparison tbody tr")
    assert "not measured" in words(page, ".comparison tbody tr:last-child")
    assert page.locator("article").count() == 2


def test_the_command_never_writes_over_results(cli, tmp_path):
    done = cli("report", "results.json", "--out", "results.json", cwd=tmp_path)
    assert "name an .html file" in done.stderr
