from pathlib import Path

import pytest
from playwright.sync_api import expect

from slu_port.server.services import load_service, make_parser_service
from tests.browser import chromium_page


@pytest.fixture(scope="module")
def browser_page():
    with chromium_page() as page:
        yield page


@pytest.fixture
def page(browser_page, serving, service, parser):
    """A Spanish model, a French one and an English character."""
    character = load_service(Path(__file__).parents[1] / "qa" / "saved-v1")
    with serving(service, make_parser_service(type(parser)("fr")), character) as port:
        browser_page.goto(f"http://127.0.0.1:{port}")
        expect(browser_page.locator("option")).to_have_count(3)
        yield browser_page
        parser.released.set()


def send(page, text):
    page.fill("#text", text)
    page.press("#text", "Enter")


def expect_problem(page, words):
    expect(page.locator("#problem")).to_contain_text(words)
    expect(page.locator("#answer")).to_be_hidden()
    expect(page.locator("#status")).to_be_empty()


def test_an_answer_shows_roles_values_other_intents_and_off_topic(page):
    send(page, "😀 <script>alert(1)</script> <img src=x onerror=alert(2)> banco")
    expect(page.locator("mark")).to_have_text("bancopayee (role to) = bank · 50%")
    expect(page.locator("#verdict")).to_have_text("pay 75%")
    expect(page.locator("#others")).to_have_text("Other likely intents: faq/fees 25%")
    expect(page.locator("#off-topic")).to_be_hidden()
    assert page.locator("#answer script, #answer img").count() == 0
    send(page, "Peru")
    expect(page.locator("#off-topic")).to_contain_text("Off topic")
    page.select_option("select", label="en · character")
    expect(page.locator("#answer")).to_be_hidden()
    send(page, "your name")
    expect(page.locator("#sentence")).to_have_text("Orla.")
    expect(page.locator("#off-topic")).to_be_hidden()


def test_a_nearest_value_is_shown_as_a_guess(page):
    send(page, "bando")
    expect(page.locator("mark")).to_have_text("bandopayee (no value; it resembles bank)")


def test_what_cannot_be_answered_gets_a_plain_sentence_and_no_old_answer(page):
    problems = {
        "": "Type a sentence first.",
        " \u200b": "Type a sentence first.",
        "a" * 10_500: "That is 10,500 characters, and the limit is 10,000.",
        "fail": "the translator is down",
    }
    for text, words in problems.items():
        send(page, "banco")
        expect(page.locator("#answer")).to_be_visible()
        send(page, text)
        expect_problem(page, words)


def test_a_file_and_the_microphone_reach_the_recognizer(page, recognizer, wav):
    page.set_input_files("#file", wav)
    expect(page.locator("mark")).to_contain_text("banco")
    page.set_input_files("#file", __file__)
    expect_problem(page, "damaged, or not audio")
    page.click("#record")
    expect(page.locator("#status")).to_contain_text("Recording")
    page.wait_for_timeout(1_200)  # the stand-in microphone beeps once a second
    page.click("text=Stop and send")
    expect(page.locator("mark")).to_be_visible()
    assert recognizer.seconds[0] == 0.5 < recognizer.seconds[1]
    page.select_option("select", label="en · character")
    expect(page.locator("#voice")).to_be_hidden()


def test_a_hanging_server_shows_as_waiting_and_then_as_a_message(page, parser):
    send(page, "banco")
    expect(page.locator("#answer")).to_be_visible()
    page.evaluate("AbortSignal.timeout = () => (window.clock = new AbortController()).signal; 0")
    send(page, "wait")
    assert parser.waiting.wait(20)
    expect(page.locator("#status")).to_contain_text("Waiting")
    expect(page.locator("#answer")).to_be_hidden()
    page.evaluate("clock.abort()")
    expect_problem(page, "did not answer in 10 seconds")


def test_a_failed_start_a_stop_and_another_model_are_explained(browser_page, serving, parser):
    page = browser_page
    with serving(make_parser_service(parser)) as port:
        page.route("**/health", lambda route: route.fulfill(status=500), times=1)
        page.goto(f"http://127.0.0.1:{port}")
        expect_problem(page, "status 500")
        send(page, "banco")
        expect(page.locator("mark")).to_be_visible()
    page.click("#send")
    expect_problem(page, "Check that it is running")
    with serving(make_parser_service(type(parser)("fr")), port=port):
        page.click("#send")
        expect_problem(page, "no longer has the model es · stand-in. Send again to ask fr")
        expect(page.locator("#text")).to_have_value("banco")
        page.click("#send")
        expect(page.locator("#sentence")).to_have_attribute("lang", "fr")
