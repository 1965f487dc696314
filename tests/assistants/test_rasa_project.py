import zipfile

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from slu_port.assistants.platforms import open_project
from slu_port.core.errors import CorpusError
from slu_port.core.utterance import Utterance
from slu_port.formats.yaml_nodes import YamlEditor
from slu_port.porting.project import drop_unchanged_names, list_project_items, translate_project
from slu_port.porting.table import choose_drafts
from slu_port.reading import read_corpus
from slu_port.review.items import Verdict
from slu_port.translators.engine import ResponseBrief
from slu_port.translators.registry import open_translator

NLU = """\
version: "3.1"  # a comment
nlu:
  - intent: greet
    examples: |
      # formal
      - hello
      - good hello

  # colours
  - intent: inform
    examples: |
      - my colour is [red](colour)
      - [crimson](colour) please
      - [two]{"entity": "n", "value": 2} rooms
  - synonym: red
    examples: |
      - crimson
  - lookup: colour
    examples: |
      - red
      - blue
"""
DOMAIN = """\
responses:
  utter_ask: &ask
  - text: 'Which colour, {name}?'   # asked first
    buttons:
    - {title: Red, payload: '/inform{"colour": "red"}'}
    - title: Yes
      payload: yes please
  - channel: slack
    custom:
      blocks:
      - type: menu
        text: {type: mrkdwn, text: Open the menu}
  utter_again: *ask
  utter_long:
  - text: |
      Hello!
        - open [the menu](http://example.com/menu?open)

    image: http://example.com/red.png
  - text: >
      The price
      is good
    condition:
    - {type: slot, name: colour, value: red}
  - text: Hello
    condition:
    - {type: slot, name: language, value: en}
  - text: No tengo ninguna respuesta para esa pregunta, the menu lo siento mucho.
actions:
- action_pay
"""
HELLO = "nlu:\n- intent: greet\n  examples: |\n    - hello\n    - good hello\n"


def test_only_the_words_of_the_training_data_change(project, port):
    ported = port(project({"data/nlu.yml": NLU}))
    assert ported.text("data/nlu.yml") == (
        NLU.replace("good hello", "bueno hola")
        .replace("hello", "hola")
        .replace(
            "my colour is [red](colour)", 'mi color es [rojo]{"entity": "colour", "value": "red"}'
        )
        .replace("[crimson](colour) please", '[carmesí]{"entity": "colour", "value": "red"} porfa')
        .replace("[two]", "[dos]")
        .replace("rooms", "habitaciones")
        .replace("- crimson", "- rojo\n      - carmesí")
        .replace("- red\n      - blue", "- rojo\n      - azul")
        + "  - synonym: blue\n    examples: |\n      - azul\n"
    )


def test_responses_change_and_payloads_conditions_and_layout_do_not(project, port):
    ported = port(project({"data/nlu.yml": HELLO, "domain/responses.yml": DOMAIN}))
    assert ported.text("domain/responses.yml") == (
        DOMAIN.replace("Which colour,", "¿Qué color,")
        .replace("Red,", "Rojo,")
        .replace("Yes", "Sí")
        .replace("Open the menu", "Abrir el carta")
        .replace("Hello!", "¡Hola!")
        .replace("open [the menu]", "abrir [el carta]")
        .replace(">\n      The price\n      is good", '"El precio es bueno\\n"')
    )
    assert "Buttons send words, not an /intent, in: utter_ask" in ported.to_do
    assert "Variations for one language are unchanged in: utter_long" in ported.to_do
    assert "action_pay" in ported.to_do
    assert ported.result.unreviewed[0].translation == "¿Qué color, {name}?"


def test_each_example_stays_in_its_file_with_its_metadata(project, port):
    listed = "nlu:\n- intent: faq/price\n  examples:\n  - text: |\n      the price\n    metadata:\n"
    listed += "      mood: good\n  - text: what is the price\nresponses:\n  utter_faq/price:\n"
    listed += "  - text: Two cups."
    files = {"data/a.yml": HELLO.replace("\n", "\r\n"), "data/more/b.yaml": listed}
    ported = port(project(files), rewrites=[Utterance(text="buenas", intent="greet")])
    assert ported.text("data/a.yml").split("\r\n")[3:6] == [
        f"    - {text}" for text in ("hola", "buenas", "bueno hola")
    ]
    assert yaml.safe_load(ported.text("data/more/b.yaml")) == {
        "nlu": [
            {
                "intent": "faq/price",
                "examples": [
                    {"text": "el precio\n", "metadata": {"mood": "good"}},
                    {"text": "qué es el precio"},
                ],
            }
        ],
        "responses": {"utter_faq/price": [{"text": "Dos tazas."}]},
    }


def test_stories_stay_but_for_the_words_of_end_to_end_steps(project, port):
    rules = "rules:\n- rule: hello  \n  steps:\n  - intent: greet\n  - action: utter_hello\n"
    story = "stories:\n- story: hello\n  steps:\n  - user: |\n      my [red](colour) lamp\n"
    story += "    intent: inform\n  - bot: Thanks\n  - user: /hello\n"
    files = {"data/nlu.yml": HELLO, "data/rules.yml": rules, "tests/test_stories.yml": story}
    ported = port(project(files | {"tests/nlu.yml": HELLO}))
    assert ported.text("data/rules.yml") == rules
    assert ported.text("tests/test_stories.yml") == story.replace(
        "my [red](colour) lamp", "mi [rojo](colour) lámpara"
    ).replace("Thanks", "Gracias")
    assert ported.text("tests/nlu.yml") == HELLO and "tests/nlu.yml" in ported.to_do


def test_what_is_bound_to_the_old_language_is_named(project, port):
    config = "language: en # ISO\npipeline:\n- name: SpacyNLP\n  model: en_core_web_md\n"
    config += "- name: DucklingEntityExtractor\n  locale: en_GB\n- name: Counts\n  OOV_token: oov\n"
    more = "- regex: yes\n  examples: |\n    - ^yes$\n"
    more += "- intent: out_of_scope/non_english\n  examples: |\n    - hola\n    - guten Tag on\n"
    ported = port(project({"config.yml": config, "data/nlu.yml": HELLO + more}), "es-MX")
    assert ported.text("config.yml") == config.replace("en #", "es #").replace("en_GB", "es_MX")
    assert ported.text("data/nlu.yml").endswith(more.replace("    - hola\n", ""))  # now greet's
    for named in ("SpacyNLP (en_core_web_md)", "unchanged: yes", "out_of_scope/non_english"):
        assert named in ported.to_do


def test_what_is_asked_of_duckling_is_kept_or_else_named(project, port):
    config = "pipeline:\n- name: DucklingEntityExtractor\n  timezone: Europe/Madrid\n"
    config += "  dimensions: [time, distance]\n"
    domain = "slots:\n  guests:\n    type: float\n"
    path = project({"config.yml": config, "domain.yml": domain, "data/nlu.yml": HELLO})
    resources = read_corpus(path).resources
    assert (resources.dimensions, resources.timezone) == (("time",), "Europe/Madrid")
    assert resources.kinds == {"guests": "number", "time": "time"}
    assert "dimensions: distance" in port(path).to_do


@pytest.mark.parametrize(
    ("intent", "source", "is_kept"),
    [
        ("non_english", "en-GB", True),
        ("chitchat/NotEnglish", "en", True),
        ("non-polish", "pl", True),
        ("unsupported_language", "pl", True),
        ("out_of_scope_non_english", "en", True),
        ("order_non_italian_wine", "it", False),
        ("films_non_english", "en", False),
        ("non_italian", "en", False),
        ("ask_other_languages", "en", False),
        ("note", "en", False),
    ],
)
def test_only_an_intent_named_for_not_being_the_source_language_is_kept(
    project, intent, source, is_kept
):
    assert open_project(project({"data/nlu.yml": HELLO}), source, "es").is_kept(intent) == is_kept


def test_a_config_without_a_language_gets_one(project, port):
    ported = port(project({"config.yml": "# ours\npipeline:\n", "data/nlu.yml": HELLO}), "ja")
    assert yaml.safe_load(ported.text("config.yml")) == {"language": "ja", "pipeline": None}
    assert "WhitespaceTokenizer" in ported.to_do


def test_markdown_data_is_written_as_yaml(project, port):
    ported = port(project({"data/nlu.md": "## intent:greet\n- hello\n- bye\n", "domain.yml": ""}))
    assert ported.names == {"data/nlu.yml", "domain.yml"}
    assert [row.text for row in read_corpus(ported.folder / "project")] == ["hola", "adiós"]


def test_a_zipped_folder_is_the_same_project(project, tmp_path):
    root = project({"data/nlu.yml": NLU, "domain.yml": DOMAIN})
    with zipfile.ZipFile(tmp_path / "bot.zip", "w") as archive:
        for name in ("data/nlu.yml", "domain.yml"):
            archive.write(root / name, f"bot-main/{name}")
    zipped, plain = (open_project(path, "en", "es") for path in (tmp_path / "bot.zip", root))
    assert (zipped.corpus, zipped.texts) == (plain.corpus, plain.texts)


def test_a_lone_file_is_a_project_only_if_it_has_responses(project, port):
    root = project({"a.yml": HELLO, "b.yml": HELLO + "responses:\n  utter_a:\n  - text: Bye\n"})
    assert open_project(root / "a.yml", "en", "es") is None
    assert port(root / "b.yml").text("b.yml").endswith("text: Adiós\n")


def test_a_folder_of_several_projects_is_refused(project):
    root = project({"en/data/nlu.yml": HELLO, "fr/data/nlu.yml": HELLO})
    with pytest.raises(CorpusError, match=r"several projects \(en/, fr/\)"):
        open_project(root, "en", "es")


def test_a_reviewers_words_are_written_and_the_rest_is_listed(project, port):
    class Review:
        def verdict(self, item):
            said = {"Bye": ("Hasta luego", "Chao: no"), "crimson": ("granate",), "blue": ()}
            rows = said.get(item.source.text)
            return (
                None
                if rows is None
                else Verdict("corrected", [Utterance(text=t) for t in rows], "")
            )

    domain = "responses:\n  utter_bye:\n  - text: Bye\n  utter_hello:\n  - text: Hello\n"
    ported = port(project({"data/nlu.yml": NLU, "domain.yml": domain}), review=Review())
    assert yaml.safe_load(ported.text("domain.yml"))["responses"]["utter_bye"] == [
        {"text": "Hasta luego"},
        {"text": "Chao: no"},
    ]
    assert [response.name for response in ported.result.unreviewed] == ["utter_hello"]
    resources = read_corpus(ported.folder / "project").resources
    assert resources.synonyms == {"red": ("granate", "rojo")}
    assert resources.lookups == {"colour": ("rojo",)}


@pytest.mark.parametrize(("names", "reviewed"), [(2, 3), (60, 1)])
def test_a_long_list_of_names_that_stay_is_not_sent_for_review(project, words, names, reviewed):
    lookup = "- lookup: a\n  examples: |\n    - teal\n"
    lookup += "".join(f"    - Oslo {number}\n" for number in range(names))
    opened = open_project(project({"data/nlu.yml": HELLO + lookup}), "en", "es")
    table = translate_project(opened, [open_translator(words, "en", "es")], ResponseBrief())
    drafts = choose_drafts(list_project_items(opened), table, ["words"], "es")
    assert len(drop_unchanged_names(drafts)) == reviewed


def test_a_translator_that_loses_a_placeholder_is_passed_over(project, port, words):
    class Careless:
        name, is_table = "careless", False

        def translate(self, texts):
            return [None if text == "Good" else "Buenas" for text in texts]

    domain = "responses:\n  utter_a:\n  - text: Good {name}\n  - text: Hello\n"
    root = project({"data/nlu.yml": HELLO, "domain.yml": domain})
    unreviewed = port(root, translators=[Careless(), words]).result.unreviewed
    assert [(each.translation, each.translator) for each in unreviewed] == [
        ("Bueno {name}", "words"),
        ("Buenas", "careless"),
    ]
    assert "still in the old language: utter_a" in port(root, translators=[Careless()]).to_do


@pytest.mark.parametrize(
    ("settings", "values"),
    [({"keep": ("colour",)}, ("red", "blue")), ({"replace": {"colour": ("añil",)}}, ("añil",))],
)
def test_a_kept_or_replaced_label_has_that_list(project, port, settings, values):
    ported = port(project({"data/nlu.yml": NLU}), **settings)
    assert read_corpus(ported.folder / "project").resources.lookups == {"colour": values}


@given(
    st.text("a :#-'\"\n{}[],?&*|>%1é\t\x85😀\\", min_size=1)
    | st.sampled_from(["No", "null", "1e3"]),
    st.sampled_from(["x", "'x'", '"x"', "&a x", "x\n    y", ">-\n    x", "|-\n    x", "{k: x}"]),
)
def test_any_text_can_take_the_place_of_any_scalar(text, scalar):
    file = YamlEditor(f"a:\n  b: {scalar}\n\n  # kept\n  c: 1\n", "")
    node = file.top["a"].fields()["b"]
    edited = file.apply(
        filter(None, [file.set_text(node if node.is_text else node.fields()["k"], text)])
    )
    read = yaml.safe_load(edited)["a"]
    assert read["c"] == 1 and "\n\n  # kept\n" in edited
    value = read["b"] if node.is_text else read["b"]["k"]
    assert value == (text.rstrip("\n") if value != text and "|" in scalar else text)
