import json
import threading
import time

import pytest

from slu_port.core.errors import TranslatorError
from slu_port.core.utterance import Utterance
from slu_port.translators.marks import Mark, Marked
from slu_port.translators.online import service
from slu_port.translators.registry import open_translator, open_translators
from slu_port.translators.shield.rules import Shield

OSLO, ROME = (Marked(f"fly to {city}", (Mark(7, 11, 0),)) for city in ("oslo", "rome"))


@pytest.fixture
def chat(serve):
    """A server whose model turns the asked JSON object into its reply."""

    def start(model):
        def answer(call):
            content = model(json.loads(call.json["messages"][-1]["content"]))
            return {"choices": [{"message": {"role": "assistant", "content": content}}]}

        server = serve(answer)
        return open_translator(f"llm:qwen3:8b@{server.url}", "en", "es"), server.calls

    return start


def spanish(texts):
    return json.dumps({key: text.replace("fly to", "Vuela a") + "." for key, text in texts.items()})


def test_a_batch_is_one_request_that_names_the_model_and_languages(chat):
    translator, calls = chat(lambda texts: f"<think>{{}}</think>```json\n{spanish(texts)}\n```")
    assert translator.translate_marked([OSLO, ROME]) == [
        Marked(f"vuela a {city}", (Mark(8, 12, 0),)) for city in ("oslo", "rome")
    ]
    [call] = calls
    assert (call.path, call.json["model"]) == ("/v1/chat/completions", "qwen3:8b")
    assert "from English (en) into Spanish (es)" in call.json["messages"][0]["content"]


def test_a_batch_that_comes_back_short_is_asked_for_one_by_one(chat):
    translator, calls = chat(lambda texts: spanish({"1": list(texts.values())[-1]}))
    assert translator.translate([OSLO.text, ROME.text]) == ["vuela a oslo", "vuela a rome"]
    assert len(calls) == 3


@pytest.mark.parametrize(
    "reply",
    ['{"1": "vuela a oslo"}', '{"1": "a <span id=\\"5\\">oslo</span>"}', '{"1": 4}', "Sorry", None],
)
def test_a_reply_without_the_right_tags_is_no_translation(chat, reply):
    translator, _ = chat(lambda texts: reply)
    assert translator.translate_marked([OSLO]) == [None]


def test_the_openai_key_goes_to_no_other_server(chat, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai")
    translator, calls = chat(spanish)
    translator.translate([OSLO.text])
    assert "Authorization" not in calls[0].headers


def test_a_spec_without_an_address_shows_an_example():
    with pytest.raises(TranslatorError, match="llm:qwen3@http"):
        open_translator("llm:qwen3", "en", "es")


def completion(call, **choice):
    content = spanish(json.loads(call.json["messages"][-1]["content"]))
    return {"choices": [{"message": {"content": content}} | choice]}


def opened(server, target="es"):
    return open_translator(f"llm:m@{server.url}", "en", target)


@pytest.mark.parametrize(
    ("refused", "sent"),
    [
        (set(), {"temperature", "max_tokens", "response_format"}),
        ({"response_format"}, {"temperature", "max_tokens"}),
        ({"max_tokens", "temperature"}, {"max_completion_tokens"}),
        ({"max_tokens", "max_completion_tokens", "temperature"}, set()),
    ],
)
def test_a_temperature_and_a_limit_are_sent_unless_the_server_refuses_them(serve, refused, sent):
    server = serve(lambda call: (400, "no") if refused & call.json.keys() else completion(call))
    assert opened(server).translate([OSLO.text]) == ["vuela a oslo"]
    server.calls.clear()
    opened(server).translate([ROME.text])
    [call] = server.calls
    assert call.json.keys() - {"model", "messages"} == sent
    assert call.json.get("temperature", 0) == 0


def test_a_text_that_a_filter_refuses_is_dropped_but_a_refusal_of_all_is_an_error(serve):
    server = serve(lambda call: (400, "filtered") if b"rome" in call.body else completion(call))
    assert opened(server).translate([ROME.text, OSLO.text]) == [None, "vuela a oslo"]
    server.answer = lambda call: (400, "no credit left")
    with pytest.raises(TranslatorError, match="no credit left"):
        opened(server).translate(["fly to bern"])


def test_a_choice_may_lack_its_message_or_hold_a_list(serve):
    parts = [{"type": "thinking", "thinking": []}, {"type": "text", "text": '{"1": "vuela"}'}]
    replies = [{"choices": [{"finish_reason": "content_filter"}]}, {"choices": []}]
    replies.append({"choices": [{"message": {"content": parts}}]})
    translator = opened(serve(lambda call: replies.pop(0)))
    assert [translator.translate(["fly"])[0] for _ in range(3)] == [None, None, "vuela"]


def test_a_model_that_reasons_gets_room_for_it(serve):
    cut_short = {"message": {"content": ""}, "finish_reason": "length"}
    server = serve(lambda c: completion(c, **(cut_short if c.json["max_tokens"] < 999 else {})))
    assert opened(server).translate([OSLO.text]) == ["vuela a oslo"]


def test_requests_do_not_queue_against_the_timeout_on_a_server_with_one_slot(serve, monkeypatch):
    monkeypatch.setattr(service, "TIMEOUT_SECONDS", 0.06)  # ten times this, for a chat model
    slot, waited = threading.Lock(), []

    def answer(call):
        waited.append(slot.locked())
        with slot:
            time.sleep(0.08)
        return completion(call)

    assert None not in opened(serve(answer)).translate([f"fly to {n}" for n in range(70)])
    assert not any(waited)


def test_the_model_is_told_the_intent_the_terms_in_its_texts_and_the_variety(serve):
    rows = [Utterance(text=OSLO.text, intent="book_flight")]
    shield = Shield.learn(rows, "en", "es-MX", ["oslo"], {"fly": "vuela", "car": "carro"})
    opened(server := serve(completion), "es-MX").with_shield(shield).translate([OSLO.text])
    told = server.calls[0].json["messages"][0]["content"]
    assert "Spanish, Mexico (es-MX)" in told
    assert '{"oslo":"oslo","fly":"vuela"}' in told
    assert '{"1":"book_flight"}' in told


def test_each_phrasing_is_a_translator_that_its_name_opens_again(serve):
    spec = f"llm:m@{(server := serve(completion)).url}"
    translators = open_translators([f"{spec},phrasings=3"], "en", "es")
    assert [t.name for t in translators] == [spec, f"{spec},phrasing=2", f"{spec},phrasing=3"]
    for translator in (*translators, open_translator(translators[1].name, "en", "es")):
        translator.translate([OSLO.text])
    assert len({c.json["messages"][0]["content"] for c in server.calls}) == len(server.calls) == 3
