from pathlib import Path

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from slu_port.cli.port import report
from slu_port.core.utterance import Utterance
from slu_port.metrics.scoring import score
from slu_port.porting.results import ModelResult, UnreviewedResponse
from slu_port.report.page import write_report, write_results
from slu_port.report.runs import read_results
from slu_port.speech.results import LmWeights, SpeechResult, Stage
from tests.browser import chromium_page

RELEASED = Path(__file__).parents[1] / "stored" / "0.2.0"
CUT_OFF = """[...document.querySelectorAll("main *")].filter((part) => {
    const edge = (part.closest(".card") ?? document.body).getBoundingClientRect().right;
    return part.getBoundingClientRect().right > edge + 1;
}).map((part) => part.outerHTML.slice(0, 80))"""


@pytest.fixture(scope="module")
def page():
    with chromium_page() as page:
        yield page


@pytest.fixture
def show(page, tmp_path):
    def show(*runs):
        write_report(runs, tmp_path / "report.html")
        page.set_viewport_size({"width": 1280, "height": 720})
        page.goto((tmp_path / "report.html").as_uri())

    return show


def words(page, selector):
    return " ".join(" ".join(page.locator(selector).all_inner_texts()).split())


def with_intents(run, wrong, partition="test", rows=100):
    """A port of intents alone, which gets its first `wrong` rows wrong."""
    expected = [Utterance(text=f"row {number}", intent="a") for number in range(rows)]
    found = [replace(row, intent="b") for row in expected[:wrong]] + expected[wrong:]
    chosen = ModelResult("crf", run.chosen.translators, **{partition: score(expected, found)})
    others = {"source_models": (), "source_alone": None, "mistakes": None, "searches": ()}
    return replace(run, name="spanish", chosen=chosen, models=(chosen,), **others)


def test_the_first_screen_has_the_score_the_gap_and_the_next_steps(page, show, run):
    show(run)
    answer = words(page, ".answer")
    assert answer.startswith("concept accuracy on test 61.5% 95% interval 38.5% to 84.6%")
    assert "gap to the fr model −38.5 points; it scores 100.0%" in answer
    assert "The fr model is crf" in answer
    assert "of 2 kinds, it was the best on fr dev" in answer
    assert "optimistic" not in answer
    expect(page.locator(".answer > :last-child pre").last).to_be_in_viewport(ratio=1)


def test_it_shows_gains_subsets_contributions_confusions_and_drops(page, show, run):
    show(run)
    gains = words(page, ".gains tbody")
    assert "over 0.0% from the fr rows alone +61.5 +38.5 to +84.6 p = 0.009 a real gain" in gains
    assert gains.endswith("over the best single one +1.5 −1.0 to +4.0 p = 0.250 could be chance")
    assert page.locator(".subsets .loose circle").count() == 6
    assert words(page, ".contributions tbody tr:first-child").endswith("65.0% +18.0 200.0 −90.0")
    assert page.locator(".contributions .bad").all_inner_texts() == ["+10.0"]
    assert "222.2 on test" in words(page, ".facts")
    assert "3 rows of --extra repeat a dev or test row" in words(page, ".facts")
    assert "These words were translated: Orange." in words(page, ".facts")
    assert "city person 1" in words(page, ".confusions")
    assert "lost span 0 1 No example is left of label spa." in words(page, ".dropped")


def test_users_text_stays_text_nothing_is_fetched_and_nothing_needs_a_mouse(page, show, run):
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    show(run)
    assert fetched == [page.url]
    assert page.locator("main script, img, [title], main title").count() == 0
    assert "<script>alert(1)</script>" in words(page, ".errors li:nth-child(2)")
    assert page.locator(".errors .sentence:dir(rtl)").count() == 2
    assert page.get_attribute(".errors mark", "data-label") == "city (role to)"


def test_errors_are_found_by_their_own_words_in_any_script(page, show, run):
    show(run)
    ids = {
        **{"EN MALAGA": "0", "mala": "0", "சென்னைக்கு": "2", "部屋": "3", "في دُبي": "4"},
        **{"lodz": "5", "ŁÓDŹ": "5", "coeur": "6", "l'hotel": "6", "un": "5", "lunes": "5 6"},
        **{"expected": "", "found": "", "room": "3", "date": "3 4 5", "4": "4"},
    }
    for query, expected in ids.items():
        page.fill(".errors input", query)
        assert words(page, ".errors li:visible data") == expected, query


def test_after_back_the_list_fits_the_box(page, show, run):
    show(run)
    page.fill(".errors input", "lodz")
    page.goto("about:blank")
    page.go_back()
    expect(page.locator(".errors input")).to_have_value("lodz")
    expect(page.locator(".errors output")).to_have_text("1 of 7")


def test_a_weak_label_leads_to_the_rows_where_it_is_wrong(page, show, run):
    show(run)
    assert words(page, ".labels .label") == "date place person room city"
    page.click(".labels a:has-text('city')")
    assert words(page, ".errors li:visible data") == "0 1 2 4"
    page.click(".labels a:has-text('date')")
    expect(page.locator(".errors li:visible").first).to_be_in_viewport()
    assert words(page, ".errors li:visible data") == "3 4 5"
    assert words(page, ".errors li:has-text('Łódź') mark.wrong") == "lunes"


def test_no_figure_is_cut_off_at_any_width(page, show, run, unmeasured_run):
    released = map(read_results, (RELEASED / "port", RELEASED / "character-results.json"))
    show(run, run, unmeasured_run, *released)
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    for width in (320, 390, 700, 820, 1280):
        page.set_viewport_size({"width": width, "height": 700})
        assert page.evaluate(CUT_OFF) == [], width
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_with_no_dev_or_test_set_the_gravest_warning_leads(page, show, unmeasured_run):
    show(unmeasured_run)
    assert words(page, ".answer > .grave:first-child").startswith("Not measured on real speakers")
    assert "accuracy" not in words(page, "main")


def test_a_model_that_translates_its_input_names_who_receives_it(page, show, run):
    chosen = replace(run.chosen, model="translate-input", translators=("deepl",), online=True)
    show(replace(run, chosen=chosen, models=(chosen,), translators=run.translators[:1]))
    assert "users say is sent to deepl" in words(page, ".grave")
    assert "deepl receives all that your users say" in words(page, ".answer")
    assert "left out" not in words(page, ".answer")
    assert page.locator("svg").count() == 0  # one translator has nothing to plot


def test_a_port_without_a_translator_says_what_it_lacks(page, show, run):
    chosen = replace(run.chosen, translators=())
    lacking = {"translators": (), "searches": (), "language_model": None, "project": None}
    show(replace(run, chosen=chosen, models=(chosen,), **lacking))
    assert "a language model all need a translator" in words(page, ".caution")
    assert "slu-port translators --from fr --to es" in words(page, ".steps")
    assert page.locator(".gains, .dropped, .perplexity").count() == 0


def test_a_project_lists_what_is_left_to_do_and_its_unreviewed_responses(page, show, run):
    unread = (
        UnreviewedResponse("utter_hi", "Salut", "Hola", "t"),
        UnreviewedResponse("utter_bye", "Bye", "Bye", ""),
    )
    show(replace(run, project=replace(run.project, unreviewed=unread)))
    assert "nobody has reviewed 2 of them" in words(page, ".steps")
    assert words(page, ".project .caution").startswith("Translate the regex </li>")
    page.click(".project summary")
    assert words(page, ".project li") == "utter_hi · t Salut Hola utter_bye · still in fr Bye"


def test_speech_is_shown_beside_written_text_with_what_it_costs(page, show, run):
    heard = Stage(88.0, run.source_alone.test)
    measured = {"utterances": 12, "dev_utterances": 0, "text": run.chosen.test, "speech": heard}
    speech = SpeechResult(
        recognizer="w", synthetic=True, voices=("v",), weights=LmWeights(), **measured
    )
    show(replace(run, speech=(speech,)))
    assert "written text – 61.5% 91.7%" in words(page, ".speech")
    assert "against written text −61.5" in words(page, ".speech")
    assert "people's speech will score differently" in words(page, ".speech")


def test_the_command_says_which_run_is_better_and_whether_by_chance(page, run, tmp_path):
    folders = [tmp_path / name / "spanish" for name in ("old", "new", "near")]
    for folder, wrong in zip(folders, (40, 29, 31), strict=True):
        write_results(with_intents(run, wrong), folder)
    report(folders, tmp_path / "all.html")
    page.goto((tmp_path / "all.html").as_uri())
    verdicts = words(page, ".verdict")
    assert "new/spanish is 2.0 points of intent accuracy ahead of near/spanish, but" in verdicts
    assert "new/spanish is better than old/spanish by 11.0 points of intent accuracy" in verdicts
    assert "71.0% 62.0 to 80.0%" in words(page, ".comparison tbody")


def test_runs_on_other_rows_or_on_dev_are_set_apart_under_other_names(page, show, run):
    others = with_intents(run, 5, "dev"), with_intents(run, 5, rows=99)
    show(with_intents(run, 40), *others, read_results(RELEASED / "port"))
    assert page.locator(".comparison").count() == 4
    assert words(page, "main > .grave").startswith("No two of these runs can be compared")
    assert words(page, ".comparison a").startswith("spanish (1) spanish (2) spanish (3)")
    assert "optimistic" in words(page, ".comparison:has-text('spanish (2)')")
    assert page.locator(".verdict").count() == 0


def test_the_command_never_writes_over_results(tmp_path):
    with pytest.raises(Exception, match=r"name an \.html file"):
        report([tmp_path / "results.json"], tmp_path / "results.json")
