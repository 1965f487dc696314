"""The real clients, against loopback servers that answer as each service's documentation says."""

import html
import logging
import threading
import time
import traceback

import deepl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slu_port.core.cache import cache_folder
from slu_port.core.errors import TranslatorError
from slu_port.translators.engine import ResponseBrief
from slu_port.translators.marks import Mark, Marked, from_tagged, to_tagged
from slu_port.translators.online import service
from slu_port.translators.registry import list_translators, open_translator
from slu_port.translators.shield.rules import Shield
from slu_port.translators.shield.translator import Shielded

KEY = "s3cr3t/key+1"
KEY_VARIABLES = ("DEEPL_API_KEY", "MICROSOFT_API_KEY", "LIBRE_API_KEY", "LLM_API_KEY")


def spanish(text):
    return text.replace("to", "a")


def google(call):
    return f'<html><div class="result-container">{html.escape(spanish(call.query["q"]))}</div>'


def mymemory(call, text=None, status=200):
    text = spanish(call.query["q"]) if text is None else text
    return {"responseData": {"translatedText": text}, "responseStatus": status, "matches": []}


def microsoft(call):
    return [{"translations": [{"text": spanish(item["text"]), "to": "es"}]} for item in call.json]


def libre(call):
    return {"translatedText": spanish(call.form["q"])}


def google_cloud(call):
    return {"data": {"translations": [{"translatedText": spanish(q)} for q in call.json["q"]]}}


def deepl_api(call):
    extra = {"detected_source_language": "EN", "billed_characters": 1}
    return {"translations": [{"text": spanish(text), **extra} for text in call.json["text"]]}


SERVICES = {
    "google": google,
    "google-cloud": google_cloud,
    "mymemory": mymemory,
    "microsoft": microsoft,
    "libre": libre,
    "deepl": deepl_api,
}


@pytest.fixture
def connect(serve, monkeypatch):
    for variable in (*KEY_VARIABLES, "GOOGLE_CLOUD_API_KEY", "MYMEMORY_EMAIL"):
        monkeypatch.setenv(variable, KEY)
    monkeypatch.setattr(deepl.http_client, "max_network_retries", 0)

    def open_service(kind, answer=None, source="en", target="es"):
        server = serve(answer or SERVICES[kind])
        return open_translator(f"{kind}:{server.url}", source, target), server.calls

    return open_service


@pytest.mark.parametrize("kind", SERVICES)
def test_every_text_gets_its_own_translation_after_a_notice(connect, kind, caplog):
    caplog.set_level(logging.INFO, "slu_port")
    texts = [f"to {number} & <b>" for number in range(10, 22)]
    translator, _ = connect(kind)
    assert translator.translate([*texts, *texts, "?"]) == [*map(spanish, texts * 2), "?"]
    assert "sending 132 characters in 12 texts to 127.0.0.1" in caplog.text


@pytest.mark.parametrize(
    ("kind", "source", "target", "sent", "codes"),
    [
        ("google", "he", "zh", lambda c: (c.query["sl"], c.query["tl"]), ("iw", "zh-CN")),
        ("mymemory", "en-GB", "de", lambda c: c.query["langpair"], "en-GB|de-DE"),
        ("microsoft", "es-MX", "zh", lambda c: (c.query["from"], c.query["to"]), ("es", "zh-Hans")),
        ("libre", "eng", "ta-IN", lambda c: (c.form["source"], c.form["target"]), ("en", "ta")),
        (
            "deepl",
            "pt-BR",
            "en",
            lambda c: (c.json["source_lang"], c.json["target_lang"]),
            ("PT", "EN-US"),
        ),
    ],
)
def test_each_service_gets_its_own_language_codes(connect, kind, source, target, sent, codes):
    translator, calls = connect(kind, source=source, target=target)
    translator.translate(["to"])
    assert sent(calls[0]) == codes


@pytest.mark.parametrize(
    ("kind", "form", "forms"),
    [
        ("microsoft", lambda call: call.query["textType"], ["plain", "html"]),
        ("deepl", lambda call: call.json.get("tag_handling"), [None, "xml"]),
        ("google-cloud", lambda call: call.json["format"], ["text", "html"]),
    ],
)
def test_only_marked_texts_travel_as_markup_and_the_key_as_a_header(connect, kind, form, forms):
    translator, calls = connect(kind)
    answers = translator.translate_marked(
        [Marked("fly to r&b", (Mark(7, 10, 0),)), Marked("to r&b", ())]
    )
    assert answers == [Marked("fly a r&b", (Mark(6, 9, 0),)), Marked("a r&b", ())]
    assert list(map(form, calls)) == forms
    assert any(KEY in value for value in calls[0].headers.values())
    assert "s3cr3t" not in str(calls[0].query)


def test_deepl_gets_a_root_element_and_a_formality_for_responses_alone(connect):
    translator, calls = connect("deepl")
    translator.translate_marked([Marked("to Oslo", (Mark(3, 7, 0),)), Marked("to Rome", ())])
    for formality in ("formal", "informal"):
        Shielded(translator.route, Shield(), ResponseBrief(formality)).translate(["to Rome"])
    assert [(*call.json["text"], call.json.get("formality")) for call in calls] == [
        ("to Rome", None),
        ('<root>to <span id="0">Oslo</span></root>', None),
        ("to Rome", "prefer_more"),
        ("to Rome", "prefer_less"),
    ]


@pytest.mark.parametrize("pair", [("en", "ta"), ("he", "en"), ("en", "es-MX")])
def test_deepl_carries_no_marks_where_it_handles_no_tags(connect, pair):
    assert not connect("deepl", None, *pair)[0].keeps_marks


@pytest.mark.parametrize(
    ("kind", "sizes"), [("microsoft", [100, 1000]), ("google-cloud", [76, 128])]
)
def test_a_request_holds_as_many_texts_as_the_service_takes(connect, kind, sizes):
    translator, calls = connect(kind)
    translator.translate([f"to {number}" for number in range(1_100)])
    bodies = [call.json["q"] if kind == "google-cloud" else call.json for call in calls]
    assert sorted(set(map(len, bodies))) == sizes


def test_microsofts_refusal_of_a_key_names_the_region(connect, monkeypatch):
    def answer(call):
        return microsoft(call) if call.headers["Ocp-Apim-Subscription-Region"] else (401, "")

    translator, _ = connect("microsoft", answer)
    with pytest.raises(TranslatorError, match="MICROSOFT_REGION"):
        translator.translate(["to"])
    monkeypatch.setenv("MICROSOFT_REGION", "westeurope")
    assert translator.translate(["to"]) == ["a"]


@pytest.mark.parametrize("reply", [(404, ""), (429, ""), "<html>Are you a robot?</html>"])
def test_googles_page_is_not_offered_as_ready_and_its_refusal_names_the_alternatives(
    connect, reply
):
    assert next(o for o in list_translators("en", "es") if o.spec == "google").needs
    with pytest.raises(TranslatorError, match="google-cloud, deepl or microsoft"):
        connect("google", lambda call: reply)[0].translate(["to"])


@pytest.mark.parametrize(
    ("kind", "refusal"),
    [("microsoft", (429, "")), ("google-cloud", (403, "User Rate Limit Exceeded"))],
)
def test_retries_outlast_a_limit_per_minute(connect, monkeypatch, kind, refusal):
    waits = []
    translator, _ = connect(kind, lambda c: refusal if sum(waits) < 90 else SERVICES[kind](c))
    monkeypatch.setattr(service, "FIRST_WAIT_SECONDS", 1.0)
    monkeypatch.setattr(time, "sleep", waits.append)
    assert translator.translate(["to"]) == ["a"]


def test_a_stalled_client_of_deep_translator_is_left_behind(connect, monkeypatch):
    monkeypatch.setattr(service, "TIMEOUT_SECONDS", 0.05)
    monkeypatch.setattr(service, "ATTEMPTS", 1)
    over = threading.Event()
    with pytest.raises(TranslatorError, match="Timeout"):
        connect("mymemory", lambda call: str(over.wait()))[0].translate(["to"])
    over.set()


@pytest.mark.parametrize("kind", ["microsoft", "libre", "deepl", "google-cloud", "llm"])
@pytest.mark.parametrize("status", [403, 500])
def test_a_key_that_the_server_repeats_reaches_no_message(connect, serve, kind, status, caplog):
    caplog.set_level(logging.INFO)
    server = serve(lambda call: (status, {"message": f"bad key {KEY}"}))
    spec = f"llm:m@{server.url}" if kind == "llm" else f"{kind}:{server.url}"
    with pytest.raises(TranslatorError, match=f"HTTP {status}") as raised:
        open_translator(spec, "en", "es").translate(["to"])
    stored = b"".join(path.read_bytes() for path in cache_folder().rglob("*") if path.is_file())
    assert "s3cr3t" not in "".join(traceback.format_exception(raised.value)) + caplog.text
    assert b"s3cr3t" not in stored


@pytest.mark.parametrize(
    "spec", ["deepl:s3cr3t", "libre:http://u:s3cr3t@localhost", "llm:m@http://localhost?k=s3cr3t"]
)
def test_a_key_in_a_spec_is_refused_and_not_repeated(spec):
    with pytest.raises(TranslatorError, match="environment variable") as raised:
        open_translator(spec, "en", "es")
    assert "s3cr3t" not in str(raised.value)


def test_a_missing_key_names_its_variable_and_libre_needs_none(serve):
    with pytest.raises(TranslatorError, match="set DEEPL_API_KEY"):
        open_translator("deepl", "en", "es")
    server = serve(libre)
    assert open_translator(f"libre:{server.url}/", "en", "es").translate(["to"]) == ["a"]
    assert server.calls[0].path == "/translate"
    assert "api_key" not in server.calls[0].form


def test_a_429_and_a_stall_are_retried_and_a_rerun_asks_only_for_what_is_missing(
    connect, monkeypatch
):
    monkeypatch.setattr(service, "TIMEOUT_SECONDS", 0.3)
    monkeypatch.setattr(service, "ATTEMPTS", 2)
    texts, refused, recovered = [f"to {n}" for n in range(1, 11)], [], threading.Event()

    def answer(call):
        if call.form["q"] == "to 4" and not refused:
            refused.append(call)
            return 429, {"error": "Slowdown"}, ("Retry-After", 0)
        if call.form["q"] == "to 6":
            recovered.wait()
        return libre(call)

    translator, calls = connect("libre", answer)
    with pytest.raises(TranslatorError, match="Timeout"):
        translator.translate(texts)
    asked = [call.form["q"] for call in calls]
    assert asked.count("to 6") == 2
    calls.clear()
    recovered.set()
    monkeypatch.setattr(service, "TIMEOUT_SECONDS", 30)
    assert translator.translate(texts) == list(map(spanish, texts))
    assert {call.form["q"] for call in calls} == {"to 6", *(set(texts) - set(asked))}


def test_a_wait_of_hours_is_not_waited_for(connect):
    translator, calls = connect("libre", lambda call: (429, "", ("Retry-After", 7200)))
    with pytest.raises(TranslatorError, match="quota"):
        translator.translate(["to"])
    assert len(calls) == 1


def test_a_quota_notice_is_an_error_and_is_never_cached(connect):
    notices = ["MYMEMORY WARNING: YOU USED ALL AVAILABLE FREE TRANSLATIONS FOR TODAY"]
    translator, _ = connect("mymemory", lambda c: mymemory(c, notices.pop() if notices else None))
    with pytest.raises(TranslatorError, match="quota"):
        translator.translate(["to"])
    assert translator.translate(["to"]) == ["a"]


def test_mymemorys_other_notices_are_no_translations_either(connect):
    translator, _ = connect("mymemory", lambda c: mymemory(c, "INVALID EMAIL PROVIDED", 403))
    with pytest.raises(TranslatorError, match="INVALID EMAIL"):
        translator.translate(["to"])


def test_an_empty_or_untranslated_answer_is_asked_for_again_next_time(connect):
    replies = ["", "fly me to the moon", "llévame a la luna"]
    translator, _ = connect("mymemory", lambda call: mymemory(call, replies.pop(0)))
    answers = [translator.translate(["fly me to the moon"])[0] for _ in range(3)]
    assert answers == [None, None, "llévame a la luna"]


def test_a_text_over_the_limit_goes_in_parts(connect):
    text = " ".join(f"Go to room {number}." for number in range(60))
    translator, calls = connect("mymemory")
    assert translator.translate([text]) == [spanish(text)]
    assert max(len(call.query["q"]) for call in calls) < 500


@pytest.mark.parametrize("kind", SERVICES)
def test_a_page_that_is_not_the_service_is_one_message(connect, kind):
    translator, _ = connect(kind, lambda call: "<html>Welcome to the hotel network</html>")
    with pytest.raises(TranslatorError, match="does not hold a translation"):
        translator.translate(["to"])


def test_text_and_key_do_not_follow_a_redirect(connect, serve):
    elsewhere = serve(microsoft)
    translator, _ = connect("microsoft", lambda call: (307, "", ("Location", elsewhere.url)))
    with pytest.raises(TranslatorError):
        translator.translate(["to"])
    assert elsewhere.calls == []


@pytest.mark.parametrize(
    "tagged", ['a <span id="0">Oslo>/span>', 'a <span id="0">Oslo', "a</span>"]
)
def test_broken_tags_give_no_translation(tagged):
    assert from_tagged(tagged) is None


@given(st.lists(st.sampled_from(["a", "<", "&amp;", "</span>", '<span id="1">']), min_size=1))
def test_the_users_own_markup_stays_text(words):
    sentence = Marked(" ".join(words), (Mark(0, len(words[0]), 0),))
    assert from_tagged(to_tagged(sentence)) == sentence
