import json

import pytest

from slu_port.core.errors import TranslatorError
from slu_port.translators.protocol import Mark, Marked
from slu_port.translators.registry import open_translator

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
