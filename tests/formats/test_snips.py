import json
from dataclasses import replace

import msgspec
import pytest

from slu_port.core.errors import CorpusError
from slu_port.formats.markup import parse_markup
from slu_port.formats.registry import write_corpus
from slu_port.reading import read_corpus

SETTINGS = {"use_synonyms": True, "automatically_extensible": False, "matching_strictness": 0.8}
ROOMS = [{"value": "kitchen", "synonyms": ["galley"]}, {"value": "garden", "synonyms": []}]
CHUNKS = [
    {"text": "light the "},
    {"text": "Galley", "entity": "room", "slot_name": "where"},
    {"text": " "},
    {"text": "now", "entity": "snips/datetime", "slot_name": "when"},
]
DATASET = {
    "language": "en",
    "intents": {"on": {"utterances": [{"data": CHUNKS}, {"data": [{"text": "lights"}]}]}},
    "entities": {"room": {"data": ROOMS, **SETTINGS}, "snips/datetime": {}},
}


def test_slots_are_labels_and_listed_entities_are_closed(saved):
    text = json.dumps(DATASET, indent=1)
    corpus = read_corpus(saved("a.json", text))
    assert [(s.label, s.value) for s in corpus[0].spans] == [("where", "kitchen"), ("when", None)]
    assert (corpus.language, corpus.resources.closed_labels) == ("en", {"where"})
    line = int(corpus.place(1).rpartition(":")[2])
    assert "lights" in text.split("\n")[line + 2]


def test_a_data_set_is_written_again_as_it_was(saved, tmp_path):
    assert (
        write_corpus(read_corpus(saved("a.json", json.dumps(DATASET))), tmp_path / "b.json") == []
    )
    assert json.loads((tmp_path / "b.json").read_text()) == DATASET


def test_translated_wordings_resolve_to_the_source_values(saved, tmp_path):
    source = read_corpus(saved("a.json", json.dumps(DATASET)))
    row = msgspec.structs.replace(parse_markup("luz en la [cocina](where:kitchen)"), intent="on")
    lists = {"synonyms": {"garden": ("jardín",)}, "lookups": {"where": ("cocina", "jardín")}}
    resources = replace(source.resources, **lists)
    ported = replace(source, utterances=(row,), language="es-MX", resources=resources)
    write_corpus(ported, tmp_path / "b.json")
    dataset = json.loads((tmp_path / "b.json").read_text())
    assert dataset["language"] == "es"
    assert dataset["entities"]["room"]["data"] == [
        {"value": "kitchen", "synonyms": ["cocina"]},
        {"value": "garden", "synonyms": ["jardín"]},
    ]


YAML_INTENT = """# flights
---
type: intent
name: fly
slots:
  - {name: to, entity: city}
utterances:
  - yes
  - to [to](NYC) from [from:city](Pau)
  - to [to] for [n:snips/number]
"""
YAML_ENTITY = "type: entity\nname: city\nvalues:\n  - Lyon\n  - [New York, NYC]\n"


@pytest.mark.parametrize("in_one_file", [True, False])
def test_yaml_is_read_with_its_values_and_its_empty_slots_filled(saved, tmp_path, in_one_file):
    path = saved("fly.yaml", YAML_INTENT + f"---\n{YAML_ENTITY}" * in_one_file)
    if not in_one_file:
        path = saved("entities/city.yaml", YAML_ENTITY).parent.parent
    corpus = read_corpus(path)
    assert corpus.texts == ["yes", "to NYC from Pau", "to Lyon for 2"]
    assert [(s.label, s.value) for s in corpus[1].spans] == [("to", "New York"), ("from", None)]
    assert corpus.place(2).endswith("fly.yaml:10")
    write_corpus(corpus, tmp_path / "out.json")
    assert list(read_corpus(tmp_path / "out.json"))[:1] == [corpus[0]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("  - to [city]", "no words are known"),
        ("  - to [a](b", "broken slot"),
        ("utts: []", "check"),
    ],
)
def test_yaml_that_cannot_be_read_is_named_by_its_line(saved, line, message):
    with pytest.raises(CorpusError, match=rf"a\.yaml:\d: .*{message}"):
        read_corpus(saved("a.yaml", f"type: intent\nname: a\nutterances:\n{line}\n"))


def test_the_benchmarks_files_are_read_alone_or_as_a_folder(saved, tmp_path):
    def save(name, intent, words):
        rows = {intent: [{"data": [{"text": "play "}, {"text": words, "entity": "song"}]}]}
        text = json.dumps(rows, ensure_ascii=False, indent=1)
        return saved(f"{intent}/{name}", text.encode(errors="surrogatepass"))

    save("train_Play.json", "Play", "few")
    save("validate_Play.json", "Play", "held out")
    save("train_Sing.json", "Sing", "this")
    (row,) = read_corpus(save("train_Play_full.json", "Play", "\ud83c\udf55"))
    assert (row.intent, row.surface(row.spans[0]), row.spans[0].label) == ("Play", "🍕", "song")
    assert read_corpus(tmp_path, role="train").texts == ["play 🍕", "play this"]
    assert read_corpus(tmp_path, role="dev").texts == ["play held out"]
