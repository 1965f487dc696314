import json
import re

import pytest
import yaml
from msgspec.structs import replace

from slu_port.core.corpus import Corpus, Resources
from slu_port.core.errors import CorpusError
from slu_port.core.utterance import Span
from slu_port.formats.markup import parse_markup
from slu_port.formats.registry import write_corpus
from slu_port.formats.values import find_closed_labels
from slu_port.reading import read_corpus

NLU = r"""version: "3.1"
nlu:
- intent: no
  examples: |
    - [Lyon](city) please
    - from [LA]{"entity": "city", "role": "from", "group": "1", "value": "Los Angeles"}
    - pay my [Card](account) from the [bank](account)
    - [Bob](name) [or] [la][{"entity": "city"}]
- intent: faq/hours
  metadata:
    sentiment: neutral
  examples:
  - text: |
      when are you open
- synonym: credit
  examples: |
    - card
- lookup: dish
  examples: |
    - soup
- regex: zip
  examples: |
    - \d{5}[a-z](x)
responses:
  utter_faq/hours:
  - text: "From 9: every day"
"""


def written(tmp_path, *markups, resources=None):
    rows = tuple(replace(parse_markup(markup), intent="x") for markup in markups)
    path = tmp_path / "out.yml"
    notes = write_corpus(Corpus(rows, resources=resources or Resources()), path)
    block = yaml.safe_load(path.read_text())["nlu"][0]["examples"]
    return [line.removeprefix("- ") for line in block.splitlines()], notes


def test_roles_groups_and_the_values_of_synonyms_are_read(saved):
    corpus = read_corpus(saved("nlu.yml", NLU))
    assert [row.intent for row in corpus] == ["no"] * 4 + ["faq/hours"]
    assert corpus[1].spans == (Span(5, 7, "city", "Los Angeles", "from", "1"),)
    assert [span.value for span in corpus[2].spans] == ["credit", None]
    assert (corpus[3].text, corpus[3].spans[1].value) == ("Bob [or] la", "Los Angeles")
    assert corpus.place(2).endswith("nlu.yml:7")
    assert find_closed_labels(corpus, corpus.resources) == {"account", "city", "dish"}


def test_lists_metadata_and_responses_survive(saved, tmp_path):
    corpus = read_corpus(saved("nlu.yml", NLU))
    notes = write_corpus(corpus, tmp_path / "out.yml")
    assert read_corpus(tmp_path / "out.yml") == corpus
    document = yaml.safe_load((tmp_path / "out.yml").read_text())
    assert document["responses"] == yaml.safe_load(NLU)["responses"]
    assert document["nlu"][1]["metadata"] == {"sentiment": "neutral"}
    assert notes == ["rasa: the responses in out.yml are copied as they were"]


def test_the_output_follows_rasas_schema_and_entity_syntax(saved, tmp_path):
    """The rules are those of Rasa's schemas/nlu.yml and entities_parser.py."""
    corpus = read_corpus(saved("nlu.yml", NLU))
    odd = corpus[0].with_spans([Span(0, 4, "geo:city", 'a}"b')])
    rows = (*corpus, replace(odd, intent="1e3"))
    write_corpus(Corpus(rows, resources=corpus.resources), tmp_path / "out.yml")
    document = yaml.safe_load((tmp_path / "out.yml").read_text())
    assert document["version"] == "3.1"
    entities = []
    for item in document["nlu"]:
        (kind,) = item.keys() - {"examples", "metadata"}
        assert kind in ("intent", "synonym", "regex", "lookup") and isinstance(item[kind], str)
        assert all(line.startswith("- ") for line in item["examples"].splitlines())
        if kind == "intent":
            for short, full in re.findall(
                r"\[[^\]]+\](?:\(([^:)]+)\)|(\{[^}]+\}))", item["examples"]
            ):
                entities.append(json.loads(full) if full else {"entity": short})
    assert [e["entity"] for e in entities] == [span.label for row in rows for span in row.spans]
    assert all(entity.keys() <= {"entity", "role", "group", "value"} for entity in entities)
    assert entities[-1]["value"] == 'a}"b'


@pytest.mark.parametrize(
    ("markup", "example"),
    [
        ("[Lyon](city) please", "[Lyon](city) please"),
        ("¿a l'[hôtel](p), [Pau](c)?", "¿a l'[hôtel](p), [Pau](c)?"),
        ("[சென்னை](c)க்கு", '[சென்னைக்கு]{"entity": "c", "value": "சென்னை"}'),
        ("pay $[12](n).", 'pay [$12]{"entity": "n", "value": "12"}.'),
        ("at [5 p.m.](t) [?](q)", "at [5 p.m](t). [?](q)"),
        ("ex-[banco](a:bank)", '[ex-banco]{"entity": "a", "value": "bank"}'),
        ("订[后天](date)的房间", "订[后天](date)的房间"),
        (r"\[[Pau](c)", "([Pau](c)"),
        (r"see \[a\](b)", "see (a)(b)"),
    ],
)
def test_spans_cover_whole_rasa_tokens_and_keep_their_values(tmp_path, markup, example):
    assert written(tmp_path, markup)[0] == [example]


def test_a_span_that_loses_its_token_to_another_is_reported(tmp_path):
    examples, notes = written(tmp_path, "[7](hour)[am](part)")
    assert examples == ['[7am]{"entity": "hour", "value": "7"}']
    assert "spans without a token of their own are left out" in notes[0]


def test_a_wording_maps_to_one_value(tmp_path):
    resources = Resources(synonyms={"bench": ("banco", "asiento")})
    markups = ["[banco](a:shoal)", "el [banco](a:bank)", "mi [Banco](a:bank)"]
    examples, notes = written(tmp_path, *markups, resources=resources)
    assert all('"value": "bank"' in example for example in examples)
    assert read_corpus(tmp_path / "out.yml").resources.synonyms == {"bench": ("asiento",)}
    assert notes[0].startswith("rasa: 1 wordings had several values") and "banco" in notes[0]


def test_a_wording_that_two_values_claim_equally_gets_neither(tmp_path):
    examples, _ = written(tmp_path, "[tarde](a:afternoon)", "por la [tarde](a:evening)")
    assert examples == ["[tarde](a)", "por la [tarde](a)"]


def test_versions_of_one_row_are_all_written(tmp_path):
    rows = [replace(parse_markup(text), id="1", intent="x") for text in ("hola", "buenas")]
    write_corpus(rows, tmp_path / "out.yml")
    assert [row.text for row in read_corpus(tmp_path / "out.yml")] == ["hola", "buenas"]


def test_a_project_gives_its_data_and_categorical_slots_but_not_its_tests(saved, tmp_path):
    other = "nlu:\n- intent: other\n  examples: |\n    - hi\n"
    saved("bot/data/nlu.yml", NLU), saved("bot/data/more/b.yaml", other)
    saved("bot/tests/nlu.yml", other), saved("bot/data/stories.yml", "stories: []\n")
    slot = "  who:\n    type: categorical\n    mappings:\n    - entity: name\n"
    saved("bot/domain.yml", f"slots:\n{slot}responses:\n  utter_hi: []\n")
    corpus = read_corpus(tmp_path / "bot")
    assert len(corpus) == 6 and "name" in find_closed_labels(corpus, corpus.resources)
    write_corpus(corpus, tmp_path / "out.yml")
    assert "utter_hi" not in (tmp_path / "out.yml").read_text()


def test_a_label_whose_wordings_repeat_is_closed_and_names_are_not(saved):
    lines = [
        f"    - [{size}](size) for [{n}](name)\n" for n, size in enumerate(["big", "small"] * 3)
    ]
    corpus = read_corpus(saved("a.yml", "nlu:\n- intent: a\n  examples: |\n" + "".join(lines)))
    assert find_closed_labels(corpus, corpus.resources) == {"size"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("nlu:\n- intent: a\n  examples:\n  - [Lyon](city) please\n", ":4: not valid YAML"),
        ("nlu:\n- intent: a\n  exemples: |\n    - hi\n", ":2: .*check the spelling"),
        ("nlu:\n- intent: a\n  examples: |\n    - [a]{oops}\n", ":4: cannot read"),
        ("nlu: []\nnlu: []\n", ":2: nlu is given twice"),
        ("stories: []\n", "no YAML with an `nlu:` section"),
    ],
)
def test_a_faulty_file_is_refused_with_its_line(saved, text, message):
    with pytest.raises(CorpusError, match=message):
        read_corpus(saved("nlu.yml", text))


def test_numbers_and_booleans_come_back_as_they_went_in(saved, tmp_path):
    examples = [
        '[two]{"entity": "n", "value": 2} or [3]{"entity": "n", "group": 1, "value": 3}',
        '[with it]{"entity": "meal", "value": true} in [four]{"entity": "room", "value": "2"}',
    ]
    text = "nlu:\n- intent: a\n  examples: |\n" + "".join(f"    - {e}\n" for e in examples)
    write_corpus(read_corpus(saved("in.yml", text)), tmp_path / "out.yml")
    assert (tmp_path / "out.yml").read_text().endswith(text)


MARKDOWN = """<!-- ## intent:gone
- nothing -->
## intent: fly
* to the [big apple](city)

## synonym:NYC
- big apple
## lookup:city
- Oslo
"""
JSON = {
    "common_examples": [
        {"text": "to the big apple", "intent": "fly"}
        | {"entities": [{"start": 7, "end": 16, "entity": "city", "value": "big apple"}]}
    ],
    "entity_synonyms": [{"value": "NYC", "synonyms": ["big apple"]}],
    "lookup_tables": [{"name": "city", "elements": ["Oslo"]}],
}


@pytest.mark.parametrize(
    ("name", "text"), [("a.md", MARKDOWN), ("a.json", json.dumps({"rasa_nlu_data": JSON}))]
)
def test_markdown_and_json_are_read(saved, name, text):
    corpus = read_corpus(saved(name, text))
    assert [(row.intent, row.text) for row in corpus] == [("fly", "to the big apple")]
    assert corpus[0].spans == (Span(7, 16, "city", "NYC"),)
    assert corpus.resources.lookups == {"city": ("Oslo",)}
