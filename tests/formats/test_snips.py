import json
from dataclasses import replace

import msgspec

from slu_port.formats.markup import parse_markup
from slu_port.formats.reading import read_corpus
from slu_port.formats.writing import write_corpus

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
