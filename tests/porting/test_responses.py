"""What users will read, through whole ports. The services are stand-ins on this machine."""

import json
from types import SimpleNamespace

import numpy as np
import openpyxl
import pytest
import yaml

import slu_port
from slu_port.core.errors import SettingsError
from slu_port.core.rows import Origin, Row
from slu_port.core.utterance import Utterance
from slu_port.lang.tokens import tokenize
from slu_port.transfer.responses import Responding
from slu_port.translators.engine import Context, ResponseBrief
from tests.translators.conftest import serve  # noqa: F401

NLU = """version: "3.1"
nlu:
- intent: order
  examples: |
    - hi, I need a lamp in [hawaii](state)
    - hi, send a table to [oklahoma](state)
- intent: deny
  examples: |
    - no
    - not now
- synonym: HI
  examples: |
    - hawaii
"""
SUMMARY = "Here is your order.\n\n- Delivery Type: {delivery}"
RESPONSES = {
    "utter_confirm": {
        "buttons": [{"title": "Home"}, {"title": "Next"}],
        "text": "Charge ${amount}?",
    },
    "utter_summary": {"text": SUMMARY},
    "utter_limit": {"text": "The limit is 1,500 until 03/04/2027."},
}
SPANISH = {
    "Home": "Inicio",
    "Next": "Sí, siguiente",
    "Charge ${amount}?": "¿Cobro {amount} $?",
    SUMMARY: "Aquí está tu pedido.\n\n- Tipo de entrega: {delivery}",
    "The limit is 1,500 until 03/04/2027.": "El límite es 1,500 hasta el 03/04/2027.",
}


@pytest.fixture
def port(tmp_path):
    def run(translators, responses=RESPONSES, target="es", **options):
        (tmp_path / "bot/data").mkdir(parents=True, exist_ok=True)
        (tmp_path / "bot/data/nlu.yml").write_text(NLU)
        domain = {"responses": {name: [each] for name, each in responses.items()}}
        (tmp_path / "bot/domain.yml").write_text(yaml.dump(domain, sort_keys=False))
        options |= {
            "models": ["crf"],
            "transfer": {"embeddings": False, **options.get("transfer", {})},
        }
        out = tmp_path / "out"
        results = slu_port.port(
            tmp_path / "bot",
            source="en",
            target=target,
            translators=translators,
            out=out,
            **options,
        )
        written = yaml.safe_load((out / "project/domain.yml").read_text())["responses"]
        return {name: each[0] for name, each in written.items()}, results

    return run


@pytest.fixture
def llm(serve):  # noqa: F811
    """A chat model that knows SPANISH. `notes` holds its instructions for each text."""

    def answer(call):
        system, user = (message["content"] for message in call.json["messages"])
        asked = json.loads(user)
        model.notes |= dict.fromkeys(asked.values(), system)
        said = {key: model.knows.get(text, f"vale {text}") for key, text in asked.items()}
        return {"choices": [{"message": {"content": json.dumps(said)}}]}

    model = SimpleNamespace(spec=f"llm:m@{serve(answer).url}", notes={}, knows=dict(SPANISH))
    return model


def correct(tmp_path, corrections):
    book = openpyxl.load_workbook(tmp_path / "out/review.xlsx")
    header, *rows = book.worksheets[0].rows
    columns = {cell.value: number for number, cell in enumerate(header)}
    for row in rows:
        row[columns["correction"]].value = corrections.get(row[columns["source"]].value)
    book.save(tmp_path / "out/review.xlsx")


def test_the_best_kind_words_the_responses_and_its_text_stays_as_written(port, llm):
    said, results = port(["apertium:eng-spa", llm.spec])
    assert said["utter_confirm"] == {
        "buttons": [{"title": "Inicio"}, {"title": "Sí, siguiente"}],
        "text": "¿Cobro {amount} $?",
    }
    assert said["utter_summary"]["text"] == SPANISH[SUMMARY]
    assert said["utter_limit"]["text"] == "El límite es 1.500 hasta el 04/03/2027."
    assert "day and month, in these responses: utter_limit" in "\n".join(results.project.to_do)


def test_a_language_model_is_told_each_responses_place_and_the_teams_wishes(port, llm, tmp_path):
    (tmp_path / "style.md").write_text("Never say vosotros.")
    port([llm.spec], formality="formal", style=tmp_path / "style.md")
    notes = llm.notes["Home"]
    button = '"name":"utter_confirm","speaker":"the user, by pressing this button",'
    button += '"message":"Charge ${amount}?","buttons":["Home","Next"]'
    assert all(part in notes for part in (button, "formally", "Never say vosotros."))
    assert "unrelated" not in notes
    assert "formally" not in llm.notes["not now"]


def test_new_responses_are_sent_with_approved_wordings_and_old_ones_are_not_sent_again(
    port, llm, tmp_path
):
    port([llm.spec])
    correct(tmp_path, {"Charge ${amount}?": "¿Le cobro {amount} €?"})
    llm.notes.clear()
    said, _ = port([llm.spec], RESPONSES | {"utter_new": {"text": "Charge it again?"}})
    assert said["utter_confirm"]["text"] == "¿Le cobro {amount} €?"
    assert list(llm.notes) == ["Charge it again?"]
    assert "¿Le cobro {amount} €?" in llm.notes["Charge it again?"]


def test_the_same_words_in_another_place_are_asked_for_again(port, llm):
    port([llm.spec])
    llm.knows["Home"] = "Casa"
    assert port([llm.spec], {"utter_place": {"text": "Home"}})[0]["utter_place"]["text"] == "Casa"


def test_changed_digits_are_asked_for_again_behind_a_stand_in(port, llm):
    llm.knows |= {"Pay 1500 now.": "Paga 1050 ya.", "Pay zq1 now.": "Paga zq1 ya."}
    said, _ = port([llm.spec], {"utter_pay": {"text": "Pay 1500 now."}})
    assert said["utter_pay"]["text"] == "Paga 1500 ya."


def test_wrapped_sentences_go_whole_and_markup_keeps_its_words(port, llm):
    wrapped = "I am sorry, but I could not find the order\nthat you asked about."
    llm.knows |= {
        wrapped.replace("\n", " "): "No lo encuentro.",
        "See **this** one": "Mira esto ****",
    }
    said, _ = port(
        [llm.spec], {"utter_a": {"text": wrapped}, "utter_b": {"text": "See **this** one"}}
    )
    assert [each["text"] for each in said.values()] == ["No lo encuentro.", "vale See **this** one"]


def test_a_chain_of_rule_based_translators_words_no_response(port):
    said, results = port(["apertium:eng-cat+cat-spa"], formality="formal")
    assert said == RESPONSES
    assert (
        'utter_confirm "Charge ${amount}?", utter_summary, utter_limit' in results.project.to_do[0]
    )
    assert [text.split(",")[0] for text in results.warnings] == [
        "--formality has no effect",
        "The responses are not translated",
    ]


def test_apertium_gives_plurals_and_marks_and_holds_back_what_it_does_not_know(port, tmp_path):
    texts = (
        "Do you want a lamp, a cable or a table?",
        "{n, plural, one {one lamp} other {# lamps}}",
        "Can you rephrase?",
    )
    said, _ = port(["apertium:eng-spa"], {f"utter_{n}": {"text": t} for n, t in enumerate(texts)})
    assert [each["text"] for each in said.values()] == [
        "¿Quieres una lámpara, un cable o una mesa?",
        "{n, plural, one {una lámpara} many {# lámparas} other {# lámparas}}",
        "Can you rephrase?",
    ]
    cells = openpyxl.load_workbook(tmp_path / "out/review.xlsx").worksheets[0][2]
    assert 'not in use: the translator does not know "rephrase"' in [cell.value for cell in cells]


def test_a_filled_in_export_keeps_lines_and_plurals_and_has_its_digits_checked(port, cli, tmp_path):
    plural = "{n, plural, one {a lamp} other {# lamps}}"
    responses = RESPONSES | {"utter_found": {"text": plural}}
    port(["apertium:eng-spa"], responses)
    cli(
        "translate",
        tmp_path / "bot",
        "--from=en",
        "--to=es",
        "--export",
        table := tmp_path / "t.tsv",
    )
    wordings = dict(zip(SUMMARY.split("\n"), SPANISH[SUMMARY].split("\n"), strict=True)) | {
        plural: "{n, plural, one {una lámpara} other {# lámparas}}",
        "Charge ${amount}?": "¿Cobro {amount} €?",
        "The limit is 1,500 until 03/04/2027.": "El límite es 1.050 hasta el 04/03/2027.",
    }
    sources = [line.strip("'\t") for line in table.read_text().splitlines()[1:]]
    table.write_text("".join(f"{s}\t{wordings.get(s, f'vale {s}')}\n" for s in sources))
    said, _ = port([f"file:{table}"], responses)
    assert [each["text"] for each in said.values()] == [
        "¿Cobro {amount} €?",
        SPANISH[SUMMARY],
        RESPONSES["utter_limit"]["text"],
        wordings[plural],
    ]


def test_a_slow_translator_is_given_a_sample_and_every_response(port, llm):
    said, results = port([llm.spec], transfer={"sample": 2})
    assert results.translators[0].counts.by_intent.keys() == {"order", "deny"}
    assert any("was given 2 of the 4 examples" in note for note in results.warnings)
    assert said["utter_summary"]["text"] == SPANISH[SUMMARY]


def test_an_unknown_formality_is_refused(port):
    with pytest.raises(SettingsError, match="choose formal or informal"):
        port(["apertium:eng-spa"], formality="polite")


class Encoder:
    """Takes all words and sentences to be alike, but those with one odd word."""

    is_default = True

    def sentences(self, texts):
        return np.eye(2)[[int("cremallera" in text) for text in texts]]

    def words(self, texts):
        tokens = map(tokenize, texts)
        return [
            SimpleNamespace(tokens=own, vectors=np.eye(2)[[int(t.word == "encima") for t in own]])
            for own in tokens
        ]


def test_one_wrong_sentence_or_word_takes_a_responses_trust():
    texts = ["Hello. What is your zip code?", "Great, carry on!", "Hello."]
    rows = [
        Row(u, "en", Origin.SOURCE, u, kind="response") for u in (Utterance(text=t) for t in texts)
    ]
    responding = Responding(
        "en", "es", ResponseBrief(contexts=dict.fromkeys(texts, Context())), "(?!)", Encoder()
    )
    said = responding.translate(rows, [slu_port.open_translator("apertium:eng-spa", "en", "es")])
    assert [(row.fault and row.fault[:14], row.trust < 0.1) for row in said] == [
        *[("far in meaning", True)] * 2,
        (None, False),
    ]
