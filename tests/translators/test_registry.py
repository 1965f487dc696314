import json

import pytest

from slu_port.core.errors import SettingsError, TranslatorError
from slu_port.translators.marks import Mark, Marked
from slu_port.translators.registry import (
    open_translator,
    open_translators,
    parse_spec,
)


class Suffixing:
    def __init__(self, suffix):
        self.suffix = suffix

    def translate(self, texts):
        return (text + self.suffix for text in texts)


def test_objects_with_only_translate_work_and_never_share_output():
    first, second = open_translators([Suffixing("o"), Suffixing("a")], "fr", "es")
    assert (first.translate(["gat"]), second.translate(["gat"])) == (["gato"], ["gata"])
    assert (first.name, second.name) == ("Suffixing", "Suffixing#2")
    assert first.version != second.version
    assert not first.keeps_marks


def test_an_object_that_marks_gives_a_marking_translator_whose_marks_are_checked():
    class Marking(Suffixing):
        def translate_marked(self, sentences):
            return [Marked("gato", (Mark(0, 4, 0),)), Marked("perro", (Mark(0, 99, 0),))]

    sentences = [Marked(text, (Mark(0, 4, 0),)) for text in ("chat", "chien")]
    answers = open_translator(Marking("o"), "fr", "es").translate_marked(sentences)
    assert answers == [Marked("gato", (Mark(0, 4, 0),)), None]


@pytest.mark.parametrize("reply", [["one"], "ab", None, [1, 2]])
def test_an_object_that_loses_count_is_an_error(shouting, reply):
    broken = shouting()
    broken.translate = lambda texts: reply
    with pytest.raises(TranslatorError, match="one str or None for each"):
        open_translator(broken, "fr", "es").translate(["a", "b"])


def test_an_open_translator_is_reused_only_for_its_own_pair():
    opened = open_translator(Suffixing("o"), "fr", "es")
    assert open_translator(opened, "fr-FR", "spa") is opened
    with pytest.raises(SettingsError, match="opened for fr to es"):
        open_translator(opened, "es", "fr")


def test_digits_and_punctuation_pass_through_without_asking(shouting):
    texts = ["", "?", "204", "7:30"]
    assert open_translator(backend := shouting(), "fr", "es").translate(texts) == texts
    assert backend.asked == []


def test_a_pivot_joins_back_ends_and_is_online_if_any_is(serve, tmp_path):
    server = serve(lambda call: {"translatedText": f"{call.form['source']} {call.form['q']}"})
    (tmp_path / "t.tsv").write_text("chat\tcat\n")
    pivot = open_translator(f"file:{tmp_path}/t.tsv+en+libre:{server.url}", "fr", "es")
    assert pivot.translate(["chat"]) == ["en cat"]
    assert pivot.online


@pytest.mark.parametrize(
    ("spec", "legs"),
    [
        ("apertium:fra-cat+cat-eng+google", ["fr>ca", "ca>en", "en>es"]),
        ("hf:a/b+apertium:cat-spa", ["fr>ca", "ca>es"]),
        ("deepl+pt-BR+google", ["fr>pt-BR", "pt-BR>es"]),
        ("file:c++.tsv", ["fr>es"]),
    ],
)
def test_the_language_between_back_ends_is_named_or_implied(spec, legs):
    assert [f"{leg.source}>{leg.target}" for leg in parse_spec(spec, "fr", "es")] == legs


@pytest.mark.parametrize(
    ("specs", "message"),
    [
        (["gogle"], "not a translator; write apertium:MODE"),
        (["file:"], "not a translator"),
        (["deepl+google"], "language between them"),
        (["google", "google"], "named twice"),
        (["llm:m@http://localhost:9/v1,temperature=1"], "unknown option temperature; its one"),
        (["llm:m@http://localhost:9/v1,phrasings=2,formal"], "unknown option"),
        (["deepl,formality=more"], "unknown option formality; it takes none"),
        (["hf:a/b,beam=4+en+google"], "unknown option beam"),
    ],
)
def test_a_wrong_spec_says_how_to_write_it(specs, message):
    with pytest.raises(SettingsError, match=message):
        open_translators(specs, "fr", "es")


def test_a_pair_with_nothing_installed_gets_a_command_and_licences(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    printed = cli("translators", "--from", "en", "--to", "ta").stdout
    assert "--from en --to ta --translator hf:Helsinki-NLP/opus-mt-en-dra" in printed
    assert "non-commercial" in printed
    lines = cli("translators", "--from", "en", "--to", "ta", "--json").stdout.splitlines()
    assert not any(json.loads(line)["default"] for line in lines)
